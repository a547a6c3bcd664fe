//! The calibration print: two layers of nested octagons, each at its own speed, so that every direction is printed
//! at every speed. Lifts, travels and uneven pauses lie between them.

use std::f32::consts::{FRAC_PI_4, FRAC_PI_8, PI};
use std::fmt::Write;
use std::ops::RangeInclusive;

use glam::{Vec2, Vec3};

use crate::Error;

pub const TRAVEL_SPEEDS_MM_S: RangeInclusive<f32> = 40.0..=500.0;
const RINGS: usize = 18;
const LAYER_MM: f32 = 0.2;
const LINE_MM: f32 = 0.45;
const RETRACTION_MM: f32 = 0.8;
const SLOWEST_MM_S: f32 = 2.0;
/// 13.5 mm³/s, which a plain hot end can just melt.
const FASTEST_MM_S: f32 = 150.0;
const RING_GAP_MM: f32 = 1.0;
const SMALLEST_VOLUME_MM: Vec3 = Vec3::new(80.0, 80.0, 20.0);
/// Many firmwares allow no more than 5 mm/s.
const Z_SPEEDS_MM_S: [f32; 5] = [2.0, 5.0, 3.0, 4.0, 2.5];

#[derive(Clone, Copy, Debug)]
pub struct CalibrationPrint {
    /// Every move stays in this circle, which suits round beds too, and below this height.
    pub centre: Vec2,
    pub radius_mm: f32,
    pub height_mm: f32,
    /// That of the printer's usual files. Printing goes up to two thirds of it.
    pub travel_mm_s: f32,
    pub filament_diameter_mm: f32,
    /// Whether the printer takes E as mm³.
    pub is_volumetric: bool,
    pub nozzle_c: f32,
    pub bed_c: f32,
}

impl Default for CalibrationPrint {
    /// PLA, on any bed of 120 mm or more whose origin is a corner.
    fn default() -> Self {
        Self {
            centre: Vec2::splat(60.0),
            radius_mm: 50.0,
            height_mm: 80.0,
            travel_mm_s: 130.0,
            filament_diameter_mm: 1.75,
            is_volumetric: false,
            nozzle_c: 210.0,
            bed_c: 60.0,
        }
    }
}

struct Writer<'a> {
    print: &'a CalibrationPrint,
    gcode: String,
    position: Vec2,
    chance: fastrand::Rng,
}

impl CalibrationPrint {
    /// The same print in the middle of another build volume.
    pub fn within(self, volume_mm: Vec3, centre: Vec2) -> Result<Self, Error> {
        if volume_mm.cmplt(SMALLEST_VOLUME_MM).any() {
            return Err(Error::SmallPrinter);
        }
        let radius_mm = (0.4 * volume_mm.x.min(volume_mm.y)).min(100.0);
        Ok(Self { centre, radius_mm, height_mm: self.height_mm.min(0.7 * volume_mm.z), ..self })
    }

    pub fn gcode(&self) -> String {
        let chance = fastrand::Rng::with_seed(0);
        let mut out = Writer { print: self, gcode: String::new(), position: self.centre, chance };
        let (nozzle, bed) = (self.nozzle_c, self.bed_c);
        out.line(format_args!(
            "; Layerguard emissions calibration. Record it from before it starts until after it ends.\n\
             M140 S{bed}\nM190 S{bed}\nM104 S{nozzle}\nG21\nG90\nG28\nG1 Z5 F600\nM109 S{nozzle}\nM83\nM107"
        ));
        out.feed(-RETRACTION_MM);
        for layer in 0..2 {
            let z_mm = LAYER_MM * (layer + 1) as f32;
            for (ring, (radius_mm, speed_mm_s)) in self.rings(layer).into_iter().enumerate() {
                let corner = |corner: usize| {
                    self.centre + radius_mm * Vec2::from_angle(FRAC_PI_8 + FRAC_PI_4 * (corner % 8) as f32)
                };
                let z_speed_mm_s = Z_SPEEDS_MM_S[ring % Z_SPEEDS_MM_S.len()];
                out.lift(z_mm + 0.8 * z_speed_mm_s, z_speed_mm_s);
                out.pause();
                out.roam(3);
                out.travel(corner(ring));
                out.pause();
                out.lift(z_mm, z_speed_mm_s);
                out.feed(RETRACTION_MM);
                (1..=8).for_each(|side| {
                    out.print(corner(ring + if layer == 0 { side } else { 8 - side }), speed_mm_s)
                });
                out.feed(-RETRACTION_MM);
                out.pause();
            }
            out.line(format_args!("{}", if layer == 0 { "M106 S255" } else { "M104 S0\nM140 S0" }));
        }
        // Where the head rises with the print, the field changes with height.
        for share in [0.5, 1.0] {
            out.lift(share * self.height_mm, 5.0);
            for _ in 0..2 {
                out.roam(5);
                out.pause();
            }
        }
        out.line(format_args!("M107\nM84"));
        out.gcode
    }

    /// Each ring's radius and speed, from the outside in. The second layer's speeds lie between the first's.
    fn rings(&self, layer: usize) -> Vec<(f32, f32)> {
        let fastest = (self.travel_mm_s * 2.0 / 3.0).min(FASTEST_MM_S);
        let speed = |ring: f32| fastest * (SLOWEST_MM_S / fastest).powf(ring / (RINGS as f32 - 0.5));
        let ring = |ring: usize| {
            let room_mm = self.radius_mm - RING_GAP_MM * ring as f32;
            let least_mm = 4.0 + RING_GAP_MM * (RINGS - 1 - ring) as f32;
            let radius_mm = (least_mm + 1.2 * speed(ring as f32)).min(room_mm);
            (radius_mm, speed(ring as f32 + 0.5 * (1 - layer) as f32))
        };
        (0..RINGS).map(ring).collect()
    }
}

impl Writer<'_> {
    fn line(&mut self, text: std::fmt::Arguments) {
        writeln!(self.gcode, "{text}").expect("a string has room");
    }

    /// The E value for a volume of plastic.
    fn units(&self, volume_mm3: f32) -> f32 {
        if self.print.is_volumetric { volume_mm3 } else { volume_mm3 / self.filament_mm2() }
    }

    fn filament_mm2(&self) -> f32 {
        PI * (self.print.filament_diameter_mm / 2.0).powi(2)
    }

    fn feed(&mut self, filament_mm: f32) {
        let e = self.units(filament_mm * self.filament_mm2());
        self.line(format_args!("G1 E{e:.3} F1800"));
    }

    fn lift(&mut self, z_mm: f32, speed_mm_s: f32) {
        self.line(format_args!("G1 Z{z_mm:.2} F{:.0}", 60.0 * speed_mm_s));
    }

    /// No two are alike, so that a recording fits the print in only one way.
    fn pause(&mut self) {
        let ms = self.chance.u32(500..1500);
        self.line(format_args!("G4 P{ms}"));
    }

    fn travel(&mut self, to: Vec2) {
        self.position = to;
        let feed = 60.0 * self.print.travel_mm_s;
        self.line(format_args!("G0 X{:.3} Y{:.3} F{feed:.0}", to.x, to.y));
    }

    /// Crosses the bed along its axes and diagonals.
    fn roam(&mut self, crossings: usize) {
        let &CalibrationPrint { centre, radius_mm, .. } = self.print;
        for _ in 0..crossings {
            let offset = self.position - centre;
            let headings = (0..8).map(|heading| {
                let heading = Vec2::from_angle(FRAC_PI_4 * heading as f32);
                let to_rim = (radius_mm.powi(2) - offset.perp_dot(heading).powi(2)).max(0.0).sqrt();
                heading * (to_rim - offset.dot(heading))
            });
            let long: Vec<Vec2> = headings.filter(|way| way.length() > 0.8 * radius_mm).collect();
            let way = self.chance.choice(long).unwrap_or(-offset) * (0.8 + 0.2 * self.chance.f32());
            self.travel(self.position + way);
        }
    }

    fn print(&mut self, to: Vec2, speed_mm_s: f32) {
        let e = self.units(self.position.distance(to) * LINE_MM * LAYER_MM);
        self.position = to;
        self.line(format_args!("G1 X{:.3} Y{:.3} E{e:.5} F{:.0}", to.x, to.y, 60.0 * speed_mm_s));
    }
}
