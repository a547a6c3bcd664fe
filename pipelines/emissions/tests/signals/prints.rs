//! Small prints in several spellings, and what a machine does with them.

use glam::{Vec2, Vec3};
use layerguard_emissions::harden::{HardenError, Plan, Summary, harden};
use layerguard_gcode::{Event, Index, Machine, Move, Snapshot};

pub const START: &str = "; start\nG28\nG90\nG1 Z5 F600\nM109 S210\n";
pub const END: &str = "; end\nG91\nG1 Z5 F600\nG90\nM104 S0\nM84";
pub const SIDE_MM: f32 = 20.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Spelling {
    pub relative_e: bool,
    pub relative_xyz: bool,
    pub firmware_retraction: bool,
    pub arcs: bool,
}

#[derive(Default)]
pub struct Slicer {
    spelling: Spelling,
    pub text: String,
    at: Vec3,
    e: f64,
}

impl Slicer {
    pub fn new(spelling: Spelling) -> Self {
        let modes = [
            if spelling.relative_xyz { "G91\n" } else { "" },
            if spelling.relative_e { "M83\n" } else { "M82\n" },
        ];
        Self { spelling, text: START.to_owned() + &modes.concat(), at: Vec3::new(0.0, 0.0, 5.0), e: 0.0 }
    }

    /// One layer of a tube with two walls.
    pub fn layer(&mut self, corner: Vec2, layer: u16) {
        let z_mm = 0.25 * f32::from(layer + 1);
        for (inset_mm, feed) in [(2.0, " F2400"), (0.0, " F1200")] {
            let (start, side_mm) = ((corner + inset_mm).extend(z_mm), SIDE_MM - 2.0 * inset_mm);
            self.retract(true);
            self.go("G1", self.at.with_z(z_mm.max(self.at.z)), 0.0, " F600");
            self.go("G1", start.with_z(self.at.z), 0.0, " F6000 ; travel");
            self.go("G1", start, 0.0, " F600");
            self.retract(false);
            let e = 0.04 * f64::from(side_mm);
            self.go("G1", start + side_mm * Vec3::X, e, feed);
            self.go("G1", self.at + side_mm * Vec3::Y, e, " ; wall");
            if self.spelling.arcs {
                self.go(
                    "G3",
                    self.at - side_mm * Vec3::X,
                    1.5 * e,
                    &format!(" I{:.3} J0.000", -side_mm / 2.0),
                );
            } else {
                self.go("G1", self.at - side_mm * Vec3::X, e, "");
            }
            self.go("G1", start, e, "");
        }
    }

    pub fn line(&mut self, line: &str) {
        self.text += &format!("{line}\n");
    }

    pub fn finish(self) -> String {
        self.text + END
    }

    fn retract(&mut self, is_out: bool) {
        match (self.spelling.firmware_retraction, is_out) {
            (true, true) => self.line("G10"),
            (true, false) => self.line("G11"),
            (false, _) => self.go("G1", self.at, if is_out { -1.0 } else { 1.0 }, " F2100"),
        }
    }

    fn go(&mut self, code: &str, to: Vec3, e: f64, tail: &str) {
        let Vec3 { x, y, z } = if self.spelling.relative_xyz { to - self.at } else { to };
        self.e = if self.spelling.relative_e { e } else { self.e + e };
        let words = [
            (to.truncate() != self.at.truncate()).then(|| format!(" X{x:.3} Y{y:.3}")),
            (to.z != self.at.z).then(|| format!(" Z{z:.3}")),
            (e != 0.0).then(|| format!(" E{:.5}", self.e)),
        ];
        if words.iter().any(Option::is_some) {
            self.line(&format!("{code}{}{tail}", words.into_iter().flatten().collect::<String>()));
        }
        self.at = to;
    }
}

/// Two tubes, printed together, with room between them.
pub fn tubes(spelling: Spelling) -> String {
    let mut slicer = Slicer::new(spelling);
    for layer in 0..20 {
        slicer.layer(Vec2::splat(70.0), layer);
        slicer.layer(Vec2::splat(120.0), layer);
    }
    slicer.finish()
}

pub fn try_harden(text: &str, plan: &Plan) -> Result<(String, Summary), HardenError> {
    let gcode = Snapshot::take(text.as_bytes())?;
    let mut output = Vec::new();
    let summary = harden(&gcode, &Index::build(&gcode)?, plan, &mut output)?;
    Ok((String::from_utf8(output).unwrap(), summary))
}

pub fn moves(text: &str) -> Vec<Move> {
    let (mut machine, mut moves) = (Machine::default(), Vec::new());
    for line in text.lines() {
        machine.run_line(line.as_bytes(), &mut |event| match event {
            Event::Move(step) => moves.push(step),
            Event::Doubt(doubt) => assert!(text.contains("G91\nM8"), "{line}: {doubt:?}"),
            Event::WindDown => {}
        });
    }
    moves.retain(|step| step.from != step.to || step.filament_mm != 0.0);
    moves
}

/// Holds `hardened` to every move of `original`, in order. Returns the added moves, each after how many of those.
#[track_caller]
pub fn added_moves(original: &str, hardened: &str) -> Vec<(usize, Move)> {
    let (original, mut added, mut kept) = (moves(original), Vec::new(), 0);
    for step in moves(hardened) {
        let is_kept = original.get(kept).is_some_and(|was| {
            was.from.abs_diff_eq(step.from, 1e-4)
                && was.to.abs_diff_eq(step.to, 1e-4)
                && (was.laid_mm - step.laid_mm).abs() + (was.filament_mm - step.filament_mm).abs() < 1e-6
                && (was.is_printing() || was.speed_mm_s == step.speed_mm_s)
        });
        if is_kept {
            kept += 1;
        } else {
            assert_eq!(step.laid_mm + step.spilled_mm, 0.0, "{step:?}");
            added.push((kept, step));
        }
    }
    assert_eq!(kept, original.len());
    added
}
