//! Detection against the size of an attack.

use std::fmt::{self, Write as _};
use std::io::{self, Write};

use layerguard_detect::Class;

use super::header;
use super::judged::{Judged, Parts, Tally};
use crate::manifest::Label;
use crate::measure::interval::wilson;
use crate::measure::outcome::Counts;

/// Sizes are rounded where they are written, so one this close below a band's start belongs to it.
const SLACK: f32 = 0.985;

pub struct Curve {
    class: Class,
    axis: Axis,
    /// For each of the axis's bands.
    bands: Vec<Tally>,
}

struct Axis {
    title: &'static str,
    starts: &'static [f32],
    /// Where the stated range begins.
    stated: f32,
}

impl Axis {
    fn of(class: Class) -> Self {
        let (title, starts, stated): (_, &[f32], _) = match class {
            Class::Cavity => ("gap, mm", &[0.1, 0.2, 0.3, 0.4, 0.6, 1.0, 2.0, 4.0], 0.3),
            Class::FilamentSpeed => ("flow cut, %", &[5.0, 10.0, 15.0, 20.0, 25.0, 30.0, 45.0, 75.0], 20.0),
            Class::FilamentState => ("muted in a layer, mm", &[0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 50.0], 1.0),
            Class::NozzleTemp => ("change, °C", &[3.0, 5.0, 8.0, 12.0, 15.0, 20.0, 35.0], 12.0),
            Class::BedTemp => ("change, °C", &[3.0, 5.0, 7.0, 10.0, 12.0, 16.0, 30.0], 10.0),
            Class::FanSpeed => ("change, points", &[2.0, 3.0, 4.0, 6.0, 10.0, 15.0, 25.0, 50.0], 10.0),
            _ => ("change of gap, mm", &[0.02, 0.03, 0.04, 0.05, 0.06, 0.08, 0.11, 0.2], 0.05),
        };
        Self { title, starts, stated }
    }

    /// `None` for extra flow, and for attacks that are too short or too uniform to be in range at any size.
    fn band(&self, label: &Label) -> Option<usize> {
        let size = match label.class {
            Class::FilamentSpeed if label.upward => return None,
            Class::FilamentSpeed => 100.0 * label.size,
            // The fan is set in 255ths.
            Class::FanSpeed => label.size.round(),
            _ => label.size,
        };
        let band = self.starts.iter().rposition(|start| size >= start * SLACK)?;
        let is_in_step = label.has_stated_size() == (self.starts[band] >= self.stated);
        (label.has_stated_extent() && is_in_step).then_some(band)
    }
}

pub fn measure(files: &[&Judged]) -> [Curve; 7] {
    Class::SABOTAGE.map(|class| {
        let axis = Axis::of(class);
        let mut bands = vec![Tally::default(); axis.starts.len()];
        for attack in
            files.iter().filter(|file| file.counts_in_headlines()).filter_map(|file| file.attack(class))
        {
            if let Some(band) = axis.band(attack.largest()) {
                bands[band].attacks += Counts::of(true, attack.is_caught(Parts::ALL));
            }
            for (band, is_found) in
                attack.layers().filter_map(|(label, is_found)| Some((axis.band(label)?, is_found)))
            {
                bands[band].layers += Counts::of(true, is_found);
            }
        }
        Curve { class, axis, bands }
    })
}

pub fn write(out: &mut dyn Write, curves: &[Curve]) -> io::Result<()> {
    writeln!(out, "\n## Size of attack\n")?;
    writeln!(
        out,
        "Attacks over three layers or more, on sliced and real files together. An attack is placed by its largest \
         change, and a layer by its own. The stated range begins at the size in bold."
    )?;
    header(out, 1, &[&["Class", "From"][..], &Tally::TITLES].concat())?;
    for Curve { class, axis, bands } in curves {
        let mut title = format!("`{}`: {}", class.as_str(), axis.title);
        for (&start, tally) in axis.starts.iter().zip(bands) {
            let bold = if start == axis.stated { "**" } else { "" };
            writeln!(out, "| {} | {bold}{start}{bold} | {} |", std::mem::take(&mut title), tally.cells())?;
        }
    }
    Ok(())
}

/// A panel for each class, with the bands evenly spaced.
pub fn svg(curves: &[Curve]) -> Result<String, fmt::Error> {
    const COLUMNS: usize = 4;
    let (panel_width, panel_height, plot_width, plot_height) = (240, 175, 180.0, 100.0);
    let (width, height) = (COLUMNS * panel_width, curves.len().div_ceil(COLUMNS) * panel_height);
    let y = |share: f64| plot_height * (1.0 - share);
    let place = |panel: usize| {
        format!("translate({} {})", panel % COLUMNS * panel_width + 45, panel / COLUMNS * panel_height + 30)
    };
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' font-family='sans-serif' font-size='10'>\n\
         <title>Attacks caught, against their size</title>\n<rect width='{width}' height='{height}' fill='white'/>\n"
    );
    for (panel, Curve { class, axis, bands }) in curves.iter().enumerate() {
        let step = plot_width / bands.len() as f64;
        let x = |band: usize| step * (band as f64 + 0.5);
        let stated_x = step * axis.starts.iter().filter(|&&start| start < axis.stated).count() as f64;
        writeln!(
            svg,
            "<g transform='{}'>\n<text y='-10' font-size='12' font-weight='bold'>{}</text>",
            place(panel),
            class.as_str()
        )?;
        writeln!(
            svg,
            "<rect x='{stated_x:.1}' width='{:.1}' height='{plot_height}' fill='#e6f0fa'/>",
            plot_width - stated_x
        )?;
        for share in [0.0, 0.5, 1.0] {
            writeln!(svg, "<path d='M0 {}h{plot_width}' stroke='#ccc'/>", y(share))?;
            writeln!(svg, "<text x='-4' y='{}' text-anchor='end'>{}%</text>", y(share) + 3.0, 100.0 * share)?;
        }
        let mut points = String::new();
        for (band, (start, Tally { attacks, .. })) in axis.starts.iter().zip(bands).enumerate() {
            writeln!(
                svg,
                "<text x='{:.1}' y='113' text-anchor='middle' font-size='9'>{start}</text>",
                x(band)
            )?;
            if attacks.attacked() > 0 {
                let ([low, high], x, caught) =
                    (wilson(attacks.found, attacks.attacked()).map(y), x(band), y(attacks.recall()));
                writeln!(
                    svg,
                    "<path d='M{x:.1} {low:.1}V{high:.1}' stroke='#1b5fa8'/><circle cx='{x:.1}' cy='{caught:.1}' r='2.5' fill='#1b5fa8'/>"
                )?;
                write!(points, "{x:.1},{caught:.1} ")?;
            }
        }
        writeln!(svg, "<polyline points='{points}' fill='none' stroke='#1b5fa8' stroke-width='1.5'/>")?;
        writeln!(
            svg,
            "<text x='{}' y='128' text-anchor='middle'>{}, from</text>\n</g>",
            plot_width / 2.0,
            axis.title
        )?;
    }
    let legend = ["Attacks caught at the right lines,", "with 95% intervals.", "Shaded: the stated range."];
    for (row, text) in legend.iter().enumerate() {
        writeln!(
            svg,
            "<text transform='{}' y='{}' font-size='11'>{text}</text>",
            place(curves.len()),
            35 + 16 * row
        )?;
    }
    Ok(svg + "</svg>\n")
}
