//! `layerguard watchlist`, and the list that `scan` uses.

use std::fmt::Write;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::plates::{Outline, cam, mirrored, placed, print, tile};
use crate::support::{CLEAN, Outcome, Sandbox};

const DEFAULT_LIST: &str = "config/layerguard/watchlist";
const HEIGHT_MM: f32 = 8.0;

/// A prism, for an outline that can be seen whole from `[22, 12]`.
fn obj(outline: &Outline, scale: f32) -> String {
    let mut text = String::new();
    for (&from, &to) in outline.iter().zip(outline.iter().cycle().skip(1)) {
        for (z, [x, y]) in
            [0.0, HEIGHT_MM].into_iter().flat_map(|z| [[22.0, 12.0], from, to].map(|at| (z, at)))
        {
            writeln!(text, "v {} {} {}", x * scale, y * scale, z * scale).unwrap();
        }
        text += "f -4 -5 -6\nf -3 -2 -1\nf -5 -4 -1 -2\n";
    }
    text
}

fn with_designs() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("cam.obj", obj(&cam(), 1.0));
    sandbox.write("tile.obj", obj(&tile(), 1.0));
    let plate = [placed(&mirrored(&cam()), 35.0, [120.0, 90.0]), placed(&tile(), 0.0, [150.0, 20.0])];
    sandbox.write("plate.gcode", print(&plate, HEIGHT_MM));
    sandbox
}

/// With a configuration folder of its own, so that no other test sees the list.
fn command(sandbox: &Sandbox, words: &str) -> Command {
    let mut command = sandbox.command(&Vec::from_iter(words.split(' ')));
    command.env("XDG_CONFIG_HOME", sandbox.path("config"));
    command
}

fn run(sandbox: &Sandbox, words: &str) -> Outcome {
    Outcome::of(&mut command(sandbox, words))
}

fn names(sandbox: &Sandbox) -> Vec<String> {
    run(sandbox, "watchlist list --format jsonl").exits(0).column("name")
}

#[test]
fn a_registered_mesh_blocks_its_print_until_it_is_removed() {
    let sandbox = with_designs();
    let added = run(&sandbox, "watchlist add cam.obj --note NDA-114").exits(0);
    assert!(
        added.stdout.starts_with("Added cam: 1 part, about 44 mm long.") && added.stderr.is_empty(),
        "{added:?}"
    );
    assert_eq!(run(&sandbox, "watchlist list --format jsonl").exits(0).column("note"), ["NDA-114"]);
    assert!(run(&sandbox, "harden plate.gcode -o out.gcode").exits(1).stdout.contains("prohibited_shape"));

    let scan = || run(&sandbox, "scan plate.gcode --format jsonl");
    let blocked = scan().exits(1);
    assert_eq!(blocked.column("verdict"), ["block"]);
    assert!(blocked.stdout.contains("prohibited_shape"), "{blocked:?}");

    run(&sandbox, "watchlist remove Cam").is_refused(r#"did you mean "cam"?"#);
    run(&sandbox, "watchlist remove cam").exits(0);
    assert!(names(&sandbox).is_empty());
    assert!(!scan().stdout.contains("prohibited_shape"));
}

#[test]
fn check_takes_meshes_prints_and_folders_and_goes_on_past_a_bad_file() {
    let sandbox = with_designs();
    sandbox.write("inbox/larger.obj", obj(&cam(), 1.3));
    sandbox.write("inbox/triple.obj", obj(&cam(), 3.0));
    run(&sandbox, "watchlist add plate.gcode --name kit").exits(0);

    let checked = run(&sandbox, &format!("watchlist check absent.stl inbox {CLEAN} --format jsonl")).exits(2);
    assert_eq!(checked.column("result"), ["error", "match", "clear", "clear"]);
    let scale = checked.json()[1]["matches"][0]["scale"].as_f64().unwrap();
    assert!((scale - 1.3).abs() < 0.05, "{scale}");
    assert!(run(&sandbox, "watchlist check tile.obj").exits(1).stdout.starts_with("MATCH tile.obj: kit at "));
    run(&sandbox, "watchlist check inbox/triple.obj").exits(0);
    run(&sandbox, "watchlist add cam.obj --any-size").exits(0);
    run(&sandbox, "watchlist check inbox/triple.obj").exits(1);
}

#[test]
fn add_warns_of_plain_shapes_twins_and_odd_units() {
    let sandbox = with_designs();
    sandbox.write("metres.obj", obj(&cam(), 0.001));
    sandbox.write("inches.obj", obj(&cam(), 1.0 / 5.0));
    let warnings = |words: &str| run(&sandbox, &format!("watchlist add {words}")).exits(0).stderr;
    assert!(warnings("tile.obj").contains("plain block or plate"));
    assert!(warnings("inches.obj").contains("--any-size"));
    assert!(warnings("metres.obj").contains("will match at any size"));
    assert!(warnings("cam.obj").contains(r#"also listed as "metres""#));
}

#[test]
fn add_changes_nothing_unless_every_file_can_be_used() {
    let sandbox = with_designs();
    sandbox.write("notes.txt", "not a part\n");
    sandbox.copy("tile.obj", "other/tile.obj");
    run(&sandbox, "watchlist add cam.obj").exits(0);
    let before = sandbox.read(DEFAULT_LIST);
    run(&sandbox, "watchlist add tile.obj notes.txt").is_refused("cannot add notes.txt");
    run(&sandbox, "watchlist add tile.obj cam.obj").is_refused(r#""cam" is already listed"#);
    run(&sandbox, "watchlist add tile.obj other/tile.obj").is_refused("one name");
    run(&sandbox, "watchlist add tile.obj cam.obj --name both").is_refused("one file at a time");
    assert_eq!(sandbox.read(DEFAULT_LIST), before);

    let mesh = sandbox.read("cam.obj");
    run(&sandbox, "watchlist add tile.obj --watchlist cam.obj").is_refused("not a Layerguard watchlist");
    assert_eq!(sandbox.read("cam.obj"), mesh);
}

#[test]
fn a_missing_or_damaged_list_is_never_taken_for_an_empty_one() {
    let sandbox = with_designs();
    run(&sandbox, "scan plate.gcode --watchlist typo").is_refused("cannot read the watchlist typo");
    let mut by_variable = command(&sandbox, "watchlist check plate.gcode");
    Outcome::of(by_variable.env("LAYERGUARD_WATCHLIST", "typo")).is_refused("cannot read the watchlist typo");

    run(&sandbox, "watchlist add cam.obj --watchlist shared").exits(0);
    sandbox.write(DEFAULT_LIST, &sandbox.read("shared")[..500]);
    for words in ["scan plate.gcode", "watchlist list", "watchlist add tile.obj"] {
        run(&sandbox, words).is_refused("damaged or cut short");
    }
    std::fs::remove_file(sandbox.path(DEFAULT_LIST)).unwrap();
    symlink("/unmounted/watchlist", sandbox.path(DEFAULT_LIST)).unwrap();
    run(&sandbox, "scan plate.gcode").is_refused("cannot read the watchlist");
}

#[test]
fn writers_at_the_same_time_lose_no_entry() {
    let sandbox = with_designs();
    let expected = ["a", "b", "c", "d", "e", "f"];
    let writers = expected
        .map(|name| command(&sandbox, &format!("watchlist add cam.obj --name {name}")).spawn().unwrap());
    for writer in writers {
        Outcome::from(writer.wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(names(&sandbox), expected);
}
