//! `check-device`, as far as it goes with the built-in runtime, which has no CUDA.

use crate::support::{CLEAN, Sandbox};

#[test]
fn without_cuda_it_says_what_to_install() {
    let refusal = Sandbox::new().run(&["check-device"]);
    refusal.is_refused("CUDA is not available");
    refusal.is_refused("onnxruntime-gpu");
}

#[test]
fn the_cpu_agrees_with_itself_and_both_runs_are_timed() {
    let check = Sandbox::new().run(&["check-device", "--device", "auto"]).exits(0);
    assert_eq!(check.stdout.matches(" MB/s").count(), 2, "{check:?}");
    assert!(check.stdout.contains("score: 0.0e0") && check.stdout.ends_with("cpu agrees with the CPU\n"));
}

#[test]
fn a_file_that_cannot_be_scanned_proves_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write(CLEAN, [0; 64]);
    sandbox.run(&["check-device", "--device", "cpu", CLEAN]).is_refused("cannot be scanned");
    sandbox.run(&["check-device", "--device", "cpu", "missing.gcode"]).is_refused("missing.gcode");
}
