//! Prints the figures of `docs/emissions.md`. Every one is simulated.
//!
//!     cargo run -p layerguard-emissions --example evaluate [PRINTERS [FIRST_SEED]]
//!
//! The decoder was tuned on seeds below 100.

mod hour;
mod trial;

use self::trial::{FRAMES, Figure, Figures};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let mut numbers = std::env::args().skip(1).map(|number| number.parse::<u64>());
    let (printers, first) = (numbers.next().unwrap_or(Ok(12))?, numbers.next().unwrap_or(Ok(1200))?);
    let run = |seed: u64| {
        eprintln!("simulating printer {seed}");
        trial::run(seed)
    };
    let trials: Vec<Figures> = (first..first + printers).map(run).collect::<Result<_>>()?;

    println!(
        "SIMULATED, on {printers} printers from seed {first}. A seed's remainder by 3 picks from {FRAMES:?}."
    );
    for (row, (name, _)) in trials.first().into_iter().flatten().enumerate() {
        println!("{name:<52}{}", summary(trials.iter().map(|figures| figures[row].1)));
    }
    hour::time(first)
}

/// The median or the count, and then each printer's figure.
fn summary(figures: impl ExactSizeIterator<Item = Figure>) -> String {
    let (count, mut each) = (figures.len(), String::new());
    let (mut percents, mut held) = (Vec::new(), 0);
    for figure in figures {
        each += &match figure {
            Figure::Percent(Some(percent)) => {
                percents.push(percent);
                format!("{percent:6.1}")
            }
            Figure::Percent(None) => format!("{:>6}", "-"),
            Figure::Check(holds) => {
                held += usize::from(holds);
                format!("{:>6}", if holds { "yes" } else { "no" })
            }
        };
    }
    percents.sort_by(f32::total_cmp);
    let whole = match percents.len() {
        0 => format!("{held} of {count}"),
        known => format!("median {:.1}%", percents[(known - 1) / 2].midpoint(percents[known / 2])),
    };
    format!("{whole:<15}{each}")
}
