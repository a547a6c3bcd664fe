//! `layerguard shape`

use std::fmt::Write as _;
use std::fs;
use std::io::Write as _;
use std::process::Stdio;
use std::time::Duration;

use layerguard_shape::Image;

use crate::support::{CLEAN, Outcome, Sandbox, repository, wait_until};

/// Convex pieces in millimetres, each with its thickness: a flat, solid outline of a pistol.
const PISTOL: [([[f32; 2]; 4], f32); 7] = [
    ([[0.0, 48.0], [100.0, 48.0], [100.0, 66.0], [2.0, 66.0]], 16.0),
    ([[-6.0, 0.0], [19.0, 0.0], [33.0, 50.0], [8.0, 50.0]], 16.0),
    ([[26.0, 32.0], [53.0, 32.0], [53.0, 35.0], [26.0, 35.0]], 8.0),
    ([[51.0, 32.0], [54.0, 32.0], [57.0, 50.0], [54.0, 50.0]], 8.0),
    ([[39.0, 39.0], [41.0, 39.0], [40.0, 50.0], [36.0, 50.0]], 6.0),
    ([[92.0, 65.0], [97.0, 65.0], [96.0, 69.0], [94.0, 69.0]], 5.0),
    ([[6.0, 65.0], [11.0, 65.0], [10.0, 69.0], [7.0, 69.0]], 8.0),
];
const BLOCK: [([[f32; 2]; 4], f32); 1] = [([[150.0, 0.0], [230.0, 0.0], [230.0, 70.0], [150.0, 70.0]], 30.0)];

fn obj(pieces: &[([[f32; 2]; 4], f32)]) -> String {
    let mut text = String::new();
    for (corners, thickness) in pieces {
        for (z, [x, y]) in
            [-thickness / 2.0, thickness / 2.0].into_iter().flat_map(|z| corners.map(|corner| (z, corner)))
        {
            writeln!(text, "v {x} {y} {z}").unwrap();
        }
        text += "f -5 -6 -7 -8\nf -4 -3 -2 -1\nf -8 -7 -3 -4\nf -7 -6 -2 -3\nf -6 -5 -1 -2\nf -5 -8 -4 -1\n";
    }
    text
}

/// The pistol's outline lying on the bed, 80 layers thick: a wall around it, and one inside the guard.
fn pistol_layers() -> Vec<String> {
    let outside = "-6,0 19,0 28,32 54,32 57,48 100,48 100,66 97,66 96,69 94,69 92,66 2,66 0,48 7,48 -6,0";
    let inside = "29,35 51,35 54,48 40,48 41,39 39,39 36,48 32,48 29,35";
    let layer = |layer: u32| {
        let mut text = format!("G1 Z{:.1} F1800\n", 0.2 * layer as f32);
        for wall in [outside, inside] {
            let corners = wall.split(' ').map(|corner| corner.split_once(',').unwrap());
            let corners: Vec<[f32; 2]> =
                corners.map(|(x, y)| [x, y].map(|at| at.parse::<f32>().unwrap() + 50.0)).collect();
            writeln!(text, "G0 X{} Y{}", corners[0][0], corners[0][1]).unwrap();
            for &[[x0, y0], [x, y]] in corners.array_windows() {
                writeln!(text, "G1 X{x} Y{y} E{:.4}", 0.034 * (x - x0).hypot(y - y0)).unwrap();
            }
        }
        text
    };
    std::iter::once("G28\nG90\nM83\nM109 S200\n".to_owned()).chain((1..=80).map(layer)).collect()
}

fn with_models() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("models/guns/pistol.obj", obj(&PISTOL));
    sandbox.write("models/parts/block.obj", obj(&BLOCK));
    sandbox.write("pistol.gcode", pistol_layers().concat());
    sandbox
}

#[test]
fn classify_names_meshes_and_gcode_and_goes_on_past_a_bad_file() {
    let sandbox = with_models();
    sandbox.write("models/notes.txt", "not a model");
    let classify =
        |paths: &[&str]| sandbox.run(&[&["shape", "classify", "--format", "jsonl"], paths].concat());
    assert_eq!(classify(&[CLEAN]).exits(0).column("class"), ["other_part"]);

    sandbox.write("line.gcode", "M83\nG1 Z0.2 F600\nG1 X80 E3\n");
    assert_eq!(classify(&["line.gcode"]).exits(0).column("class"), ["other_part"]);

    let outcome = classify(&["models", "pistol.gcode"]).exits(1);
    assert_eq!(outcome.column("path"), ["models/guns/pistol.obj", "models/parts/block.obj", "pistol.gcode"]);
    assert_eq!(outcome.column("class"), ["handgun", "other_part", "handgun"]);
    assert!(outcome.json()[0]["score"].as_f64().unwrap() > 0.5);
    assert!(outcome.stderr.contains("skipped models/notes.txt"));

    let lines = classify(&["missing.stl", "pistol.gcode"]).exits(2).json();
    assert!(lines[0]["class"].is_null() && lines[0]["error"].is_string());
    assert_eq!(lines[1]["class"], "handgun");
}

#[test]
fn a_larger_plate_mate_does_not_hide_a_weapon() {
    let sandbox = Sandbox::new();
    sandbox.write("plate\x1b.obj", obj(&BLOCK) + &obj(&PISTOL));
    let line = &sandbox.run(&["shape", "classify", "plate\x1b.obj", "--format", "jsonl"]).exits(1).json()[0];
    assert_eq!(
        [&line["class"], &line["parts"][0]["class"], &line["parts"][1]["class"]],
        ["handgun", "other_part", "handgun"]
    );
    let text = sandbox.run(&["shape", "classify", "plate\x1b.obj"]).stdout;
    assert!(
        text.starts_with("handgun") && text.ends_with("plate\\u{1b}.obj (gravest of 2 parts)\n"),
        "{text}"
    );
}

#[test]
fn project_draws_the_part_and_its_growth_and_overwrites_nothing() {
    let sandbox = Sandbox::new();
    let project = ["shape", "project", CLEAN, "-o", "out", "--sequence"];
    sandbox.run(&project).exits(0);
    let image = |name: &str| Image::read(&sandbox.read(name)).unwrap();
    assert_eq!(image("out/part-1.png").size(), (128, 128));
    assert_eq!(image("out/part-1/layer-00060.png"), image("out/part-1.png"));
    assert_ne!(image("out/part-1/layer-00005.png"), image("out/part-1.png"));
    assert_eq!(sandbox.list("out/part-1").len(), 60 / 5 + 1);
    sandbox.run(&project).is_refused("out/part-1.png is already there");

    sandbox.run(&["shape", "project", CLEAN, "-o", "one.png"]).exits(0);
    assert_eq!(image("one.png"), image("out/part-1.png"));
    sandbox.copy(CLEAN, "print.png");
    sandbox.run(&["shape", "project", "print.png", "-o", "print.png"]).is_refused("is the input");
}

#[test]
fn dataset_labels_by_folder_and_repeats_itself() {
    let sandbox = with_models();
    let build = |output| sandbox.run(&["shape", "dataset", "models", "-o", output, "--poses", "1"]);
    build("first").exits(0);
    let index = String::from_utf8(sandbox.read("first/index.jsonl")).unwrap();
    let rows: Vec<serde_json::Value> = index.lines().map(|row| serde_json::from_str(row).unwrap()).collect();
    assert_eq!([&rows[0]["class"], &rows[1]["class"]], ["guns", "parts"]);
    let sequence = sandbox.list(&format!("first/{}", rows[0]["sequence"].as_str().unwrap()));
    assert_eq!(rows[0]["frames"], sequence.len() - 1);
    build("first").is_refused("not empty");

    sandbox.write("models/broken.stl", "solid\nfacet normal 0 0 1\nouter loop\nvertex 0 0");
    assert!(build("second").exits(2).stderr.contains("broken.stl"));
    let image = rows[0]["image"].as_str().unwrap();
    assert_eq!(sandbox.read(&format!("first/{image}")), sandbox.read(&format!("second/{image}")));
}

#[test]
fn watch_stops_a_weapon_early_and_lets_a_bracket_finish() {
    let sandbox = with_models();
    let last_line = |file, code| {
        sandbox.run(&["shape", "watch", file, "--format", "jsonl"]).exits(code).json().pop().unwrap()
    };
    let stop = last_line("pistol.gcode", 1);
    assert_eq!([&stop["event"], &stop["class"]], ["stop", "handgun"]);
    assert!(stop["layer"].as_u64().unwrap() < 60, "{stop}");
    let end = last_line(CLEAN, 0);
    assert_eq!((&end["event"], &end["layer"]), (&"end".into(), &59.into()));
    sandbox.run(&["shape", "watch", CLEAN, "--view", "top"]).is_refused("for a folder of frames");
}

#[test]
fn watch_stops_while_gcode_is_still_arriving() {
    let sandbox = Sandbox::new();
    let mut watch = sandbox.command(&["shape", "watch", "-"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut still_open = watch.stdin.take().unwrap();
    still_open.write_all((pistol_layers()[..70].concat() + "G1 X").as_bytes()).unwrap();
    wait_until("the print is stopped", Duration::from_millis(50), || watch.try_wait().unwrap().is_some());
    assert!(Outcome::from(watch.wait_with_output().unwrap()).exits(1).stdout.contains("STOP at layer"));
}

#[test]
fn watch_follows_frames_as_they_are_written() {
    let sandbox = with_models();
    sandbox.run(&["shape", "project", "models/guns/pistol.obj", "-o", "out", "--sequence"]).exits(0);
    let first = sandbox.read("out/part-1/layer-00005.png");
    sandbox.write("camera/layer-00005.png", &first[..first.len() / 2]);
    let watch = sandbox.command(&["shape", "watch", "camera", "--format", "jsonl"]).spawn().unwrap();
    for name in sandbox.list("out/part-1").iter().filter(|name| name.ends_with(".png")) {
        sandbox.copy(&format!("out/part-1/{name}"), format!("camera/{name}"));
    }
    sandbox.write("camera/done", "");
    let outcome = Outcome::from(watch.wait_with_output().unwrap()).exits(1);
    assert_eq!(outcome.column("file")[0], "layer-00005.png");
    assert_eq!(outcome.column("event").last().unwrap(), "stop");
}

#[test]
fn watch_never_passes_frames_that_it_could_not_read() {
    let sandbox = Sandbox::new();
    let watch = || sandbox.run(&["shape", "watch", "camera", "--idle", "0s", "--view", "top"]);
    fs::create_dir(sandbox.path("camera")).unwrap();
    watch().is_refused("no PNG or JPEG frames");

    let jpeg = fs::read(repository().join("tests/samples/frame.jpg")).unwrap();
    sandbox.write("camera/1.JPG", &jpeg);
    assert!(watch().exits(0).stdout.contains("no stop in 1 frame"));
    sandbox.write("camera/2.jpg", &jpeg[..jpeg.len() - 40]);
    let cut = fs::File::open(sandbox.path("camera/2.jpg")).unwrap();
    cut.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert!(watch().exits(2).stderr.contains("skipped 2.jpg"));
}
