//! A small print, written in the dialects that attacks must cope with.

use std::fmt::Write;

const LAYERS: usize = 14;
const FLOW: f64 = 0.033;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// Absolute E that is never reset, G0 travels, and a flow factor of its own.
    Absolute,
    /// Absolute E reset at each retraction, Z-hop, arcs and CRLF.
    ResetsWithHops,
    /// Relative E, firmware retraction and two tools.
    RelativeTwoTools,
}

impl Dialect {
    pub const ALL: [Self; 3] = [Self::Absolute, Self::ResetsWithHops, Self::RelativeTwoTools];
}

struct Writer {
    dialect: Dialect,
    text: String,
    at: (f64, f64),
    z: f64,
    e: f64,
}

pub fn print(dialect: Dialect) -> String {
    let mut out = Writer { dialect, text: String::new(), at: (0.0, 0.0), z: 0.0, e: 0.0 };
    out.line("G21\nG90\nM140 S60\nM109 S215\nG28");
    out.line(match dialect {
        Dialect::Absolute => "M82\nM221 S95",
        Dialect::ResetsWithHops => "M82",
        Dialect::RelativeTwoTools => "M83\nM104 T1 S230",
    });
    for layer in 0..LAYERS {
        out.z = 0.2 * (layer + 1) as f64;
        out.line(&format!(";LAYER:{layer}\nG1 Z{:.1} F600", out.z));
        out.line(match layer {
            1 => "M104 S210\nM106 S128",
            6 => "M106 S204\nM140 S55",
            9 => "M104 S205 ; cooler",
            _ => "",
        });
        out.walls();
        out.tool(1);
        out.infill(layer);
        out.tool(0);
    }
    out.line("G1 Z20\nM104 S0\nM140 S0\nM107\nM84");
    if dialect == Dialect::ResetsWithHops { out.text.replace('\n', "\r\n") } else { out.text }
}

impl Writer {
    fn line(&mut self, text: &str) {
        writeln!(self.text, "{text}").unwrap();
    }

    fn feed(&mut self, mm: f64) -> String {
        self.e = if self.dialect == Dialect::RelativeTwoTools { mm } else { self.e + mm };
        format!("E{:.5}", self.e)
    }

    fn tool(&mut self, tool: u8) {
        if self.dialect == Dialect::RelativeTwoTools {
            self.line(&format!("T{tool}"));
        }
    }

    fn travel(&mut self, x: f64, y: f64) {
        let z = self.z;
        let text = match self.dialect {
            Dialect::Absolute => {
                format!("G1 F2700 {}\nG0 F9000 X{x} Y{y}\nG1 F2700 {}", self.feed(-5.0), self.feed(5.0))
            }
            Dialect::ResetsWithHops => {
                let retraction = self.feed(-2.0);
                self.e = 2.0;
                format!(
                    "G1 {retraction} F2400\nG92 E0\nG1 Z{:.1} F7800\nG1 X{x} Y{y}\nG1 Z{z:.1}\nG1 E2 F2400",
                    z + 0.4
                )
            }
            Dialect::RelativeTwoTools => format!("G10\nG1 X{x} Y{y} F7800\nG11"),
        };
        self.line(&(text + "\nG1 F1800"));
        self.at = (x, y);
    }

    fn extrude(&mut self, x: f64, y: f64) {
        let e = self.feed(FLOW * (x - self.at.0).hypot(y - self.at.1));
        self.line(&format!("G1 X{x:.3} Y{y:.3} {e}"));
        self.at = (x, y);
    }

    fn walls(&mut self) {
        self.travel(10.0, 10.0);
        for (x, y) in [(40.0, 10.0), (40.0, 40.0), (10.0, 40.0), (10.0, 10.0)] {
            self.extrude(x, y);
        }
        self.travel(54.0, 25.0);
        if self.dialect == Dialect::ResetsWithHops {
            for arc in ["X46 Y25 I-4 J0", "X54 Y25 I4 J0"] {
                let e = self.feed(FLOW * 4.0 * std::f64::consts::PI);
                self.line(&format!("G3 {arc} {e} ; round"));
            }
        } else {
            for corner in 1..=36 {
                let angle = f64::from(corner * 10).to_radians();
                self.extrude(50.0 + 4.0 * angle.cos(), 25.0 + 4.0 * angle.sin());
            }
        }
    }

    fn infill(&mut self, layer: usize) {
        self.travel(11.0, 11.0);
        for row in 0..20 {
            let (along, across) = (if row % 2 == 0 { 39.0 } else { 11.0 }, 11.0 + 1.4 * f64::from(row));
            for across in [across, across + 1.4] {
                if layer.is_multiple_of(2) {
                    self.extrude(along, across)
                } else {
                    self.extrude(across, along)
                }
            }
        }
    }
}
