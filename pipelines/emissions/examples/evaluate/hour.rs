//! The time that an hour of recording takes on one thread, from the files on disk to each result.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::time::Instant;

use layerguard_emissions::audit::DEFAULT_DISTANCE_MM;
use layerguard_emissions::motion::Toolpath;
use layerguard_emissions::recording::write_wav;
use layerguard_emissions::simulation::{Drivers, Frame, Printer, SOUND_RATE_HZ, Simulation};
use layerguard_emissions::verify::verify;
use layerguard_emissions::{Audit, Observation, shapes};

use crate::Result;
use crate::trial::{SLICED, Site};

const PHONE_RATE_HZ: u32 = 48_000;

pub fn time(seed: u64) -> Result<()> {
    let slow = shapes::outline(&[[0.0, 0.0], [90.0, 0.0], [90.0, 90.0], [0.0, 90.0]], 30);
    let mut sliced = Toolpath::parse(SLICED)?;
    sliced.steps = sliced.steps.repeat(4);
    for (name, toolpath) in [("slow outlines", Toolpath::parse(&slow)?), ("brackets", sliced)] {
        let site =
            Site::new(&toolpath, Printer::draw(seed, Frame::Gantry, Drivers::Stepping), DEFAULT_DISTANCE_MM)?;
        let (model, folder) = (site.model.ok_or("the printer is too faint to learn")?, tempfile::tempdir()?);
        let [wav, csv] = ["hour.wav", "hour.csv"].map(|name| folder.path().join(name));
        let simulation = site.bench.run(toolpath.clone(), 1)?;
        write_at_phone_rate(&simulation, &wav)?;
        simulation.write_csv(BufWriter::new(File::create(&csv)?))?;

        let start = Instant::now();
        let observation = Observation::open(&wav, &csv, None, model.frame_s())?;
        let read = start.elapsed();
        let outcome = verify(toolpath.clone(), &model, &observation)?.result;
        let verified = start.elapsed();
        let error = Audit::of_recording(toolpath, &model, &observation)?.mte_percent;
        let (audited, minutes) = (start.elapsed() - verified + read, observation.duration_s() / 60.0);
        println!(
            "SIMULATED {minutes:.0} minutes of {name} at {PHONE_RATE_HZ} Hz: verify {verified:.1?} ({outcome:?}), \
             audit {audited:.1?} (MTE {error:.1}%)"
        );
    }
    Ok(())
}

/// A phone takes more samples than the simulator, and they cost time.
fn write_at_phone_rate(simulation: &Simulation, path: &Path) -> Result<()> {
    let copies = (PHONE_RATE_HZ / SOUND_RATE_HZ) as usize;
    let samples = simulation.sound().flatten().flat_map(|sample| std::iter::repeat_n(sample, copies));
    Ok(write_wav(
        BufWriter::new(File::create(path)?),
        PHONE_RATE_HZ,
        copies * simulation.sound_samples(),
        samples,
    )?)
}
