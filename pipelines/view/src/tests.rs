//! The limits, at a size that a test can reach. The browser tests cover what the viewer makes of the data.

use std::fmt::Write;
use std::io::Read;

use flate2::read::ZlibDecoder;
use layerguard_detect::{Class, Finding};
use serde_json::{Value, json};

use super::*;
use crate::excerpt::{Excerpt, FlowOverrides};
use crate::path::Point;

const LAYERS: u64 = 41;
const SIDES: u64 = 200;
/// A change of height, a travel, and the sides.
const LAYER_LINES: u64 = SIDES + 2;
const SMALL: Limits = Limits { whole: 1000, blamed: 700, thinned: 300, overview: 300, ..Limits::DEFAULT };

fn cylinder() -> Snapshot {
    let mut gcode = String::from("M83\n");
    for layer in 1..=LAYERS {
        writeln!(gcode, "G1 Z{:.1}\nG1 X60 Y50", 0.2 * layer as f64).unwrap();
        for side in 1..=SIDES {
            let (sine, cosine) = (std::f64::consts::TAU * side as f64 / SIDES as f64).sin_cos();
            writeln!(gcode, "G1 X{:.3} Y{:.3} E0.01", 50.0 + 10.0 * cosine, 50.0 + 10.0 * sine).unwrap();
        }
    }
    Snapshot::take(gcode.as_bytes()).unwrap()
}

fn blamed_line(layer: u64) -> u64 {
    layer * LAYER_LINES + 150
}

/// With a cavity in each of these layers, of this score.
fn report(cavities: &[(u64, f32)]) -> Report {
    let finding = |&(layer, score): &(u64, f32)| {
        let finding = json!({
            "class": "cavity", "layer": layer, "lines": [blamed_line(layer), blamed_line(layer)], "score": score,
            "message": "", "severity": "block", "expected": "", "found": "", "position_mm": null,
        });
        serde_json::from_value(finding).unwrap()
    };
    let findings = cavities.iter().map(finding).collect();
    Report { verdict: Verdict::Block, error: None, findings, ..Report::failed("") }
}

struct Unpacked {
    plate: Value,
    frames: Vec<Vec<u8>>,
}

impl Unpacked {
    fn new(limits: Limits, cavities: &[(u64, f32)]) -> Self {
        let data = view_data_within(limits, &cylinder(), &[report(cavities)], &Profile::default()).unwrap();
        let (mut rest, mut frames) = (&data[..], Vec::new());
        while let Some((length, after)) = rest.split_first_chunk() {
            let (packed, after) = after.split_at(u32::from_le_bytes(*length) as usize);
            let mut frame = Vec::new();
            ZlibDecoder::new(packed).read_to_end(&mut frame).unwrap();
            frames.push(frame);
            rest = after;
        }
        Self { plate: serde_json::from_slice::<Value>(&frames[0]).unwrap()["plates"][0].take(), frames }
    }

    fn layers(&self, detail: &str) -> Vec<u64> {
        (0..LAYERS).filter(|&layer| self.layer(layer)["detail"] == detail).collect()
    }

    fn layer(&self, layer: u64) -> &Value {
        &self.plate["toolpath"]["layers"][layer as usize]
    }

    fn frame(&self, place: &Value) -> &[u8] {
        &self.frames[place.as_u64().unwrap() as usize]
    }

    /// The line of each point in a layer.
    fn lines(&self, layer: u64) -> Vec<u64> {
        let numbers = self.frame(&self.layer(layer)["frame"]).split_inclusive(|byte| byte & 0x80 == 0);
        let number = |bytes: &[u8]| bytes.iter().rfold(0, |all, byte| all << 7 | u64::from(byte & 0x7f)) / 2;
        let numbers: Vec<u64> = numbers.map(number).collect();
        let points = numbers[0] as usize;
        (1..=points).map(|point| numbers[1 + 3 * points..][..point].iter().sum()).collect()
    }
}

#[test]
fn a_file_within_the_limit_keeps_every_move() {
    let view = Unpacked::new(Limits::DEFAULT, &[]);
    assert_eq!(view.layers("exact").len() as u64, LAYERS);
    let first_side = 7 * LAYER_LINES + 4;
    assert_eq!(view.lines(7)[1..], Vec::from_iter(first_side..first_side + SIDES));
}

#[test]
fn a_larger_file_keeps_blamed_layers_and_those_below_exact_and_thins_the_rest() {
    let view = Unpacked::new(SMALL, &[(13, 0.9), (27, 0.99)]);
    assert_eq!(view.layers("exact"), [12, 13, 26, 27]);
    assert_eq!(view.lines(13).len() as u64, SIDES + 1);
    let simplified = view.layers("simplified");
    assert_eq!(simplified, [0, 4, 8, 16, 20, 24, 28, 32, 36, 40]);
    assert!(simplified.iter().map(|&layer| view.lines(layer).len() as u64).sum::<u64>() <= SMALL.thinned);
    assert!(view.layer(1)["frame"].is_null() && view.layer(1)["flow"].as_f64().unwrap() > 0.03);
}

#[test]
fn the_gravest_findings_are_the_last_to_lose_their_layers_and_lines() {
    let cavities: Vec<_> = (1..30).map(|layer| (layer, layer as f32 / 100.0)).collect();
    let view = Unpacked::new(Limits { code_lines: 40, ..SMALL }, &cavities);
    assert_eq!(view.layers("exact"), [26, 27, 28, 29]);
    let code: Vec<(u64, String)> = serde_json::from_slice(view.frame(&view.plate["code_frame"])).unwrap();
    let expected = [28, 29].map(blamed_line).into_iter().flat_map(|line| line - 8..=line + 8);
    assert!(code.iter().map(|&(line, _)| line).eq(expected));
    assert_eq!(view.plate["findings"][2]["excerpt"], json!([]));
}

#[test]
fn a_giant_layer_is_cut_around_its_finding() {
    let view = Unpacked::new(Limits { layer: 40, ..Limits::DEFAULT }, &[(5, 0.9)]);
    let lines = view.lines(5);
    assert_eq!((lines.len(), &view.layer(5)["is_cut"]), (40, &json!(true)));
    assert!(lines[5..35].contains(&blamed_line(5)), "{lines:?}");
}

#[test]
fn simplified_lines_stay_within_the_tolerance() {
    let (file, mut path) = (cylinder(), Vec::new());
    let index = Index::build(&file).unwrap();
    let replayed = index.replay(&file, index.layers[0].lines.clone(), |machine, line| {
        machine.run_line(line.text, &mut |event| {
            if let layerguard_gcode::Event::Move(step) = event {
                path.push(Point::end_of(&step, line.number));
            }
        });
    });
    replayed.unwrap();
    let mut thinner = thin::Thinner::new(1000, 0.1, 1);
    thinner.offer(0, &path);
    let kept = &thinner.kept[0].1;
    assert!(kept.len() < path.len() / 4);
    for point in path.iter().filter(|point| point.is_printed()) {
        assert!(kept.array_windows().any(|[from, to]| point.distance_mm(from, to) <= 0.1), "{point:?}");
    }
}

#[test]
fn a_report_on_another_file_is_refused() {
    for report in [report(&[(LAYERS, 0.9)]), Report { plate: Some(2), ..report(&[]) }] {
        assert!(matches!(view_data(&cylinder(), &[report], &Profile::default()), Err(Error::WrongReport)));
    }
}

#[test]
fn a_wrong_flow_is_traced_to_the_override_in_force() {
    let gcode = "M83\nM221 S95\nG1 Z0.2\nG1 X10 E1\nM221 S60\nG1 X20 E1\nM221 S100\nG1 X30 E1\n";
    let index = Index::build(&Snapshot::take(gcode.as_bytes()).unwrap()).unwrap();
    let causes = [4, 6, 8].map(|line| {
        let finding = Finding {
            class: Class::FilamentSpeed,
            lines: [line; 2],
            ..report(&[(0, 1.0)]).findings.remove(0)
        };
        json!(Excerpt::around(&finding, &index, &FlowOverrides::of(&index)))["causes"].take()
    });
    assert_eq!(causes, [json!([]), json!([5]), json!([])]);
}
