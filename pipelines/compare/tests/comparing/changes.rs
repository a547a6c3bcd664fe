//! Each change is named, at its own layers and lines.

use glam::{DVec3, dvec3};
use layerguard_compare::Kind;
use layerguard_gcode::Phase;

use crate::tower::{HOLE, INFILL, LAYERS, Op, RETRACTION, Style, Tower, WALL};
use crate::{comparison, line_of, only_difference, outline};

fn approved() -> String {
    Tower::new().text()
}

fn edited(edit: impl FnOnce(&mut Vec<Vec<Op>>)) -> String {
    Tower::edited(edit).text()
}

/// `before` opens layer 4's wall, and `after` follows the last line of layer 6.
fn between(before: &str, after: &str) -> String {
    edited(|layers| {
        layers[4].insert(WALL.start, Op::text(before));
        layers[6].push(Op::text(after));
    })
}

fn in_layers(kind: Kind, layers: impl IntoIterator<Item = u32>) -> Vec<(Kind, Option<u32>)> {
    layers.into_iter().map(|layer| (kind, Some(layer))).collect()
}

/// Moves whole layers. Each layer starts where the one before it ended.
fn transform(layers: &mut [Vec<Op>], which: std::ops::Range<usize>, moved: impl Fn(DVec3) -> DVec3) {
    for layer in which {
        layers[layer][2..].iter_mut().for_each(|op| op.transform(&moved));
    }
    join(layers);
}

fn join(layers: &mut [Vec<Op>]) {
    for layer in 1..layers.len() {
        let [Op::Move { to: end, .. }, Op::Move { to: start, .. }] =
            [&layers[layer - 1][HOLE - 1], &layers[layer][2]].map(Op::clone)
        else {
            unreachable!()
        };
        layers[layer][0].transform(|_| end);
        layers[layer][1].transform(|_| end.with_z(start.z));
    }
}

#[test]
fn a_moved_corner_is_placed_and_measured_in_both_files() {
    let candidate = format!(
        "; one\n; two\n{}",
        edited(|layers| layers[4][WALL.start + 1].transform(|to| to + 0.05 * DVec3::X))
    );
    let difference = only_difference(&approved(), &candidate);
    let line = line_of(&candidate, "G1 X64.050");
    assert_eq!(
        (difference.kind, difference.layer, difference.approved_layer),
        (Kind::Position, Some(4), Some(4))
    );
    assert_eq!((difference.lines, difference.approved_lines), ([line, line + 1], [line - 2, line - 1]));
    assert_eq!(difference.message, "56.0 mm of line is moved by up to 0.050 mm");
    assert_eq!(difference.position_mm, Some([64.05, 64.0, 1.0]));
}

#[test]
fn a_line_that_ends_early_is_itself_named() {
    let print = |x| format!("M83\nG1 X0 Y0 Z0.2\nG1 X{x} E0.4\nG1 X10 Y10 E0.4\n");
    assert_eq!(only_difference(&print("10"), &print("9.98")).lines, [3, 4]);
}

#[test]
fn a_shifted_layer_and_a_scaled_part_are_called_so() {
    let shifted = edited(|layers| transform(layers, 5..6, |to| to + dvec3(0.1, -0.05, 0.0)));
    let differences = comparison(&approved(), &shifted).differences;
    assert!(differences[0].message.ends_with("is shifted by X+0.100 Y-0.050 mm"), "{differences:#?}");
    assert_eq!(outline(&approved(), &shifted), [(Kind::Position, Some(5))]);

    let scaled = edited(|layers| transform(layers, 0..LAYERS, |to| to * dvec3(1.01, 1.0, 1.0)));
    assert_eq!(outline(&approved(), &scaled), in_layers(Kind::Position, 0..LAYERS as u32));
    let message = &comparison(&approved(), &scaled).differences[0].message;
    assert!(message.ends_with("it spans 30.30 × 30.00 mm instead of 30.00 × 30.00"), "{message}");
}

#[test]
fn a_smaller_hole_shows_whether_it_is_an_arc_or_segments() {
    let arcs = Tower::new().written(Style { arcs: true, ..Style::default() });
    assert_eq!(outline(&arcs, &arcs.replacen("I-4 ", "I-3.97 ", 1)), [(Kind::Position, Some(0))]);
    assert_eq!(outline(&approved(), &arcs.replacen("I-4 ", "I-3.93 ", 1)), [(Kind::Position, Some(0))]);
    assert_eq!(outline(&arcs, &arcs.replacen("G3", "G2", 1)), [(Kind::Order, Some(0))]);
}

#[test]
fn flow_is_measured_however_it_is_changed() {
    let starved = edited(|layers| layers[7][WALL].iter_mut().for_each(|op| op.scale_filament(0.8)));
    let difference = only_difference(&approved(), &starved);
    assert_eq!(
        (difference.kind, difference.layer, difference.lines[1] - difference.lines[0]),
        (Kind::Flow, Some(7), 3)
    );
    assert_eq!(
        difference.message,
        "flow is 80.0% along 106.0 mm of line: 3.392 mm of filament instead of 4.240"
    );

    let by_factor = edited(|layers| {
        layers[7].insert(WALL.end, Op::text("M221 S100"));
        layers[7].insert(WALL.start, Op::text("M221 S80"));
    });
    let line = line_of(&by_factor, "M221 S80");
    let by_factor = only_difference(&approved(), &by_factor);
    assert_eq!(
        (by_factor.message, by_factor.lines[0]),
        (format!("{} (set on line {line})", difference.message), line)
    );
}

#[test]
fn filament_moved_within_a_line_or_an_arc_is_seen() {
    let print = |rest: &str| format!("M83\nG1 X10 Y0 Z0.2\n{rest}");
    let uneven = print("G1 X20 E0.2\nG1 X30 E0.6\n");
    assert_eq!(outline(&print("G1 X30 E0.8\n"), &uneven), in_layers(Kind::Flow, [0, 0]));

    let segments = (1..=60).map(|step| {
        let (y, x) = (f64::from(step) * std::f64::consts::TAU / 60.0).sin_cos();
        format!("G1 X{:.3} Y{:.3} E{}\n", 10.0 * x, 10.0 * y, if step <= 30 { 0.03 } else { 0.05 })
    });
    assert_eq!(
        outline(&print("G3 I-10 J0 E2.4\n"), &print(&segments.collect::<String>()))[0],
        (Kind::Flow, Some(0))
    );
}

#[test]
fn changes_too_small_to_see_alone_add_up() {
    let print = |step: &dyn Fn(u32) -> String| {
        format!("M83\nG1 X0 Y0 Z0.2\nG91\n{}", (0..2000).map(step).collect::<String>())
    };
    let steady = print(&|_| "G1 X0.1 E0.004\n".to_owned());
    let kinds = |candidate: String| {
        outline(&steady, &candidate).into_iter().map(|(kind, _)| kind).collect::<Vec<_>>()
    };
    assert_eq!(kinds(print(&|_| "G1 X0.1 E0.00397\n".to_owned())), [Kind::Flow]);
    assert_eq!(kinds(print(&|_| "G1 X0.098 E0.00392\nG1 X0.002\n".to_owned())), [Kind::Flow]);
    assert_eq!(kinds(print(&|_| "G1 X0.1 Y0.0001 E0.004\n".to_owned())), [Kind::Position]);
    assert_eq!(kinds(print(&|_| "G1 X0.1 E0.004\nG1 E-0.0001\n".to_owned())), [Kind::Retraction]);
    assert!(kinds(print(&|_| "G1 X0.1 Z0.00001 E0.004\n".to_owned())).contains(&Kind::Height));
    let creeping = steady.clone() + &"G1 Y0.001\n".repeat(500);
    assert_eq!(kinds(creeping), [Kind::Travel]);
}

#[test]
fn muted_lines_and_gaps_are_missing_lines() {
    let muted =
        edited(|layers| [1, 5].into_iter().for_each(|row| layers[2][INFILL.start + row].scale_filament(0.0)));
    let difference = only_difference(&approved(), &muted);
    assert_eq!((difference.kind, difference.layer, difference.spans.len()), (Kind::MissingLine, Some(2), 2));
    assert_eq!(difference.message, "46.4 mm of line is travelled but not printed, in 2 places");

    let line = "M83\nG1 X0 Y0 Z0.2\nG1 X20 E0.8\n";
    let gap = "M83\nG1 X0 Y0 Z0.2\nG1 X10 E0.4\nG1 E-1\nG0 X10.3\nG1 E1\nG1 X20 E0.388\n";
    let differences = comparison(line, gap).differences;
    assert_eq!(outline(line, gap), [(Kind::Retraction, Some(0)), (Kind::MissingLine, Some(0))]);
    assert_eq!((differences[1].lines, differences[1].position_mm), ([5, 5], Some([10.15, 0.0, 0.2])));
    assert_eq!(differences[1].message, "0.300 mm of line is travelled but not printed");
}

#[test]
fn speed_and_retraction_are_compared() {
    let hurried = between("M220 S150", "M220 S100");
    assert_eq!(outline(&approved(), &hurried), in_layers(Kind::Speed, 4..=6));
    let deeper = edited(|layers| layers[3][RETRACTION].scale_filament(1.5));
    let difference = only_difference(&approved(), &deeper);
    assert_eq!(difference.message, "the filament moves -1.500 mm instead of -1.000 between printed lines");
}

#[test]
fn heaters_fans_and_tools_name_every_layer_that_they_affect() {
    let cooler = between("M104 S198", "M104 S210");
    assert_eq!(outline(&approved(), &cooler), in_layers(Kind::NozzleTemp, 4..=6));
    let (first, line) = (&comparison(&approved(), &cooler).differences[0], line_of(&cooler, "M104 S198"));
    assert_eq!(first.message, format!("the nozzle is 198 °C instead of 210 °C (set on line {line})"));
    assert_eq!(first.lines[0], line);

    assert_eq!(outline(&approved(), &between("M140 S50", "M140 S60")), in_layers(Kind::BedTemp, 4..=6));
    assert_eq!(outline(&approved(), &between("M106 S250", "M106 S255")), in_layers(Kind::FanSpeed, 4..=6));
    assert_eq!(outline(&approved(), &between("M106 P2 S99", "M107 P2")), in_layers(Kind::FanSpeed, 4..=6));
    let klipper = between("SET_HEATER_TEMPERATURE HEATER=heater_bed TARGET=50", "M140 S60");
    assert!(outline(&approved(), &klipper).contains(&(Kind::BedTemp, Some(5))));
    assert!(outline(&approved(), &between("T1", "T0")).contains(&(Kind::Tool, Some(5))));
    assert!(outline(&approved(), &between("M104 T1 S280", "")).contains(&(Kind::NozzleTemp, Some(5))));
}

#[test]
fn a_shift_in_z_names_its_layers_whatever_causes_it() {
    let heights = |candidate: &str| -> Vec<_> {
        outline(&approved(), candidate).into_iter().filter(|(kind, _)| *kind == Kind::Height).collect()
    };
    let lifted = edited(|layers| transform(layers, 4..7, |to| to + 0.05 * DVec3::Z));
    assert_eq!(outline(&approved(), &lifted), in_layers(Kind::Height, 4..=6));
    assert_eq!(
        comparison(&approved(), &lifted).differences[0].message,
        "prints 0.050 mm higher: at Z1.050 instead of Z1.000"
    );

    let before_layer_9 = |text| edited(|layers| layers[8].push(Op::text(text)));
    assert_eq!(heights(&before_layer_9("M290 Z0.05")), in_layers(Kind::Height, 9..=11));
    assert_eq!(heights(&before_layer_9("G92 Z1.75"))[..3], in_layers(Kind::Height, 9..=11));
}

#[test]
fn a_change_of_z_inside_layers_is_not_taken_for_other_layers() {
    let stepped = edited(|layers| {
        for (layer, lift_mm) in [(3, 0.4), (4, -0.3), (5, 0.2)] {
            layers[layer][INFILL.start + 4..]
                .iter_mut()
                .for_each(|op| op.transform(|to| to + lift_mm * DVec3::Z));
        }
        join(layers);
    });
    let differences = comparison(&approved(), &stepped).differences;
    let heights = differences.iter().filter(|each| each.kind == Kind::Height);
    assert_eq!(heights.map(|each| each.approved_layer).collect::<Vec<_>>(), [Some(3), Some(4), Some(5)]);
    assert!(
        differences.iter().all(|each| matches!(each.kind, Kind::Height | Kind::Travel)),
        "{differences:#?}"
    );
}

#[test]
fn gaps_in_a_spiral_or_a_prism_do_not_make_other_layers() {
    for climb_mm in [0.0, 0.05] {
        let print = |has_gaps: bool| {
            let mut text = "M83\nG1 X0 Y0 F1800\n".to_owned();
            for layer in 1..=12 {
                let z_mm = |side: f64| 0.2 * f64::from(layer) + climb_mm * side;
                text += &format!("G1 Z{:.3}\n", z_mm(0.0));
                if has_gaps && (3..=9).contains(&layer) {
                    let [before, after] = [z_mm(0.4), z_mm(0.6)];
                    text += &format!(
                        "G1 X8 Z{before:.3} E0.4\nG1 E-1\nG0 X12 Z{after:.3}\nG1 E1\nG1 X20 Z{:.3} E0.4\n",
                        z_mm(1.0)
                    );
                } else {
                    text += &format!("G1 X20 Z{:.3} E1\n", z_mm(1.0));
                }
                text += &format!(
                    "G1 Y20 Z{:.3} E1\nG1 X0 Z{:.3} E1\nG1 Y0 Z{:.3} E1\n",
                    z_mm(2.0),
                    z_mm(3.0),
                    z_mm(4.0)
                );
            }
            text
        };
        let kinds: Vec<Kind> =
            outline(&print(false), &print(true)).into_iter().map(|(kind, _)| kind).collect();
        assert_eq!(kinds.iter().filter(|&&kind| kind == Kind::MissingLine).count(), 7, "{kinds:?}");
        assert!(kinds.iter().all(|kind| matches!(kind, Kind::MissingLine | Kind::Retraction)), "{kinds:?}");
    }
}

#[test]
fn a_layer_missing_from_among_its_twins_is_told_by_its_height() {
    let layer =
        |layer: u32| format!("G1 Z{}\nG1 X20 E1\nG1 Y20 E1\nG1 X0 E1\nG1 Y0 E1\n", f64::from(layer) / 4.0);
    let prism = |skipped| {
        "M83\nG1 X0 Y0\n".to_owned() + &(1..9).filter(|&each| each != skipped).map(layer).collect::<String>()
    };
    let difference = only_difference(&prism(0), &prism(4));
    assert_eq!((difference.kind, difference.approved_layer), (Kind::MissingLayer, Some(3)));
}

#[test]
fn removed_added_and_reordered_moves_leave_the_rest_alike() {
    let rows = INFILL.start + 2..INFILL.start + 6;
    let removed = edited(|layers| drop(layers[5].drain(rows.clone())));
    let difference = only_difference(&approved(), &removed);
    assert_eq!((difference.kind, difference.layer), (Kind::MissingLine, Some(5)));
    assert_eq!(difference.message, "44.0 mm of line is left out");
    assert_eq!(outline(&removed, &approved()), [(Kind::ExtraLine, Some(5))]);
    assert_eq!(
        outline(&approved(), &edited(|layers| layers[5][INFILL].rotate_left(4))),
        [(Kind::Order, Some(5))]
    );

    let wandering = edited(|layers| layers[5].insert(INFILL.start, Op::text("G0 X0 Y0 F6000")));
    assert_eq!(outline(&approved(), &wandering), [(Kind::Travel, Some(5))]);
}

#[test]
fn removed_and_added_layers_leave_the_rest_alike() {
    let without = edited(|layers| {
        layers.drain(4..6);
        join(layers);
    });
    let differences = comparison(&approved(), &without).differences;
    let layers: Vec<_> =
        differences.iter().map(|each| (each.kind, each.approved_layer, each.layer)).collect();
    assert_eq!(layers, [(Kind::MissingLayer, Some(4), None), (Kind::MissingLayer, Some(5), None)]);
    assert_eq!(outline(&without, &approved()), in_layers(Kind::ExtraLayer, 4..=5));

    let closed_up = edited(|layers| {
        layers.remove(4);
        transform(layers, 4..LAYERS - 1, |to| to - 0.2 * DVec3::Z);
    });
    let found = outline(&approved(), &closed_up);
    assert!(
        found.contains(&(Kind::MissingLayer, None)) && found.contains(&(Kind::Height, Some(10))),
        "{found:?}"
    );
    assert!(found.iter().all(|(kind, _)| *kind != Kind::Position), "{found:?}");
}

#[test]
fn a_cut_off_file_lacks_its_last_layers_and_its_end_code() {
    let whole = approved();
    let cut: String = whole.split_inclusive('\n').take(whole.lines().count() - 100).collect();
    let kinds: Vec<Kind> = outline(&whole, &cut).into_iter().map(|(kind, _)| kind).collect();
    for kind in [Kind::MissingLine, Kind::MissingLayer, Kind::Command, Kind::NozzleTemp] {
        assert!(kinds.contains(&kind), "{kind:?} in {kinds:?}");
    }
}

#[test]
fn start_and_end_code_lie_in_no_layer_even_at_a_layers_height() {
    let print = |start: &str, end: &str| format!("M83\nG1 Z0.2\n{start}G1 X10 E0.5\nG1 Y10 E0.5\n{end}M84\n");
    for (candidate, phase) in [(print("M500\n", ""), Phase::Start), (print("", "M500\n"), Phase::End)] {
        let difference = only_difference(&print("", ""), &candidate);
        assert_eq!((difference.phase, difference.layer, difference.approved_layer), (phase, None, None));
    }
}

#[test]
fn a_travel_that_goes_further_loses_no_retraction() {
    let print =
        |x: f64| format!("M83\nG1 Z0.2\nG1 Y10 E0.5\nG1 E-2\nG1 X{x}\nG1 E2\nG1 Y0 E0.5\nG1 X0 E0.5\n");
    for (approved, candidate) in [(10.0, 10.2), (10.2, 10.0)] {
        let outline = outline(&print(approved), &print(candidate));
        assert!(outline.contains(&(Kind::Position, Some(0))), "{outline:?}");
        assert!(!outline.contains(&(Kind::Retraction, Some(0))), "{outline:?}");
    }
}

#[test]
fn other_commands_are_compared_in_every_phase() {
    let told = |approved: &str, candidate: &str| {
        let difference = only_difference(approved, candidate);
        (difference.phase, difference.message)
    };
    let with_start = |text: &str| approved().replace("G28\n", &format!("G28\n{text}\n"));
    assert_eq!(
        told(&approved(), &with_start("M92 E80 ; key=secret")),
        (Phase::Start, "`M92 E80` is added".into())
    );
    assert_eq!(told(&with_start("G29"), &approved()), (Phase::Start, "`G29` is left out".into()));
    assert_eq!(
        told(&with_start("PRINT_START BED=60"), &with_start("PRINT_START BED=90")).1,
        "`PRINT_START BED=90` instead of `PRINT_START BED=60`"
    );
    assert_eq!(told(&approved(), &(approved() + "M500\n")), (Phase::End, "`M500` is added".into()));
    assert_eq!(told(&approved(), &between("G4 S600", "")), (Phase::Print, "`G4 S600` is added".into()));
    assert_eq!(told(&between("M98 P\"a.g\"", ""), &between("M98 P\"A.g\"", "")).0, Phase::Print);
    assert_eq!(told(&approved(), &(approved() + "M221 S50\n")).0, Phase::End);
    assert!(!comparison(&approved(), &approved().replacen("G1 Z0.400", "G1 Z0.400 H1", 1)).is_same());
    assert!(!comparison(&approved(), &between("M117 \"hello\" M104 S0", "")).is_same());
}

#[test]
fn a_long_command_is_compared_to_its_end() {
    let with = |last: u32| between(&format!("OUTLINE POINTS={}{last}", "1,".repeat(300)), "");
    assert!(outline(&with(1), &with(2)).contains(&(Kind::Command, Some(4))));
}

#[test]
fn a_command_is_seen_inside_a_shifted_layer() {
    let candidate = edited(|layers| {
        transform(layers, 5..6, |to| to + DVec3::X);
        layers[5].insert(WALL.end, Op::text("M502"));
    });
    let found = outline(&approved(), &candidate);
    assert_eq!(found, [(Kind::Position, Some(5)), (Kind::Command, Some(5))]);
}
