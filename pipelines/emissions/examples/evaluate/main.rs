//! Prints the figures of `docs/emissions.md`. Every one is simulated.
//!
//!     cargo run -p layerguard-emissions --example evaluate [PRINTERS [FIRST_SEED]]
//!
//! The decoder was tuned on seeds below 100.

mod trial;

use std::error::Error;
use std::time::Instant;

use layerguard_emissions::motion::Toolpath;
use layerguard_emissions::simulation::{Drivers, Frame, Printer};
use layerguard_emissions::verify::verify;
use layerguard_emissions::{Audit, Observation, shapes};

use self::trial::{Figures, SLICED, Site, run};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

fn main() -> Result<()> {
    let mut numbers = std::env::args().skip(1).map(|number| number.parse::<u64>());
    let (printers, first) = (numbers.next().unwrap_or(Ok(9))?, numbers.next().unwrap_or(Ok(1000))?);
    let trials: Vec<Figures> = std::thread::scope(|scope| {
        let running: Vec<_> = (first..first + printers).map(|seed| scope.spawn(move || run(seed))).collect();
        running.into_iter().map(|trial| trial.join().expect("a trial does not panic")).collect::<Result<_>>()
    })?;

    println!("SIMULATED, on {printers} printers from seed {first}. Percentages; a check scores 100 or 0.");
    println!("{:<52}{:>8}{:>8}  each", "", "median", "mean");
    for (row, (name, _)) in trials.first().ok_or("no printers")?.iter().enumerate() {
        let each: Vec<f32> = trials.iter().map(|figures| figures[row].1).collect();
        let mut sorted: Vec<f32> = each.iter().copied().filter(|figure| !figure.is_nan()).collect();
        sorted.sort_by(f32::total_cmp);
        let at = |place: usize| sorted.get(place).copied().unwrap_or(f32::NAN);
        let median = at(sorted.len().saturating_sub(1) / 2).midpoint(at(sorted.len() / 2));
        println!(
            "{name:<52}{median:8.1}{:8.1}  {each:.1?}",
            sorted.iter().sum::<f32>() / sorted.len() as f32
        );
    }
    time_an_hour(first)
}

/// From the files on disk to each result.
fn time_an_hour(seed: u64) -> Result<()> {
    let slow = shapes::outline(&[[0.0, 0.0], [90.0, 0.0], [90.0, 90.0], [0.0, 90.0]], 30);
    let mut sliced = Toolpath::parse(SLICED)?;
    sliced.steps = [sliced.steps.as_slice(); 4].concat();
    for (name, toolpath) in [("slow outlines", Toolpath::parse(&slow)?), ("sliced parts", sliced)] {
        let site = Site::new(&toolpath, Printer::draw(seed, Frame::Gantry, Drivers::Stepping), 200.0);
        let (model, folder) = (site.model?, tempfile::tempdir()?);
        let [wav, csv] = ["hour.wav", "hour.csv"].map(|name| folder.path().join(name));
        let simulation = site.bench.run(toolpath.clone(), 1)?;
        simulation.write_wav(std::fs::File::create(&wav)?)?;
        simulation.write_csv(std::io::BufWriter::new(std::fs::File::create(&csv)?))?;

        let start = Instant::now();
        let observation = Observation::open(&wav, &csv, None, model.frame_s())?;
        let read = start.elapsed();
        verify(toolpath.clone(), &model, &observation)?;
        let verified = start.elapsed();
        Audit::of_recording(toolpath, &model, &observation)?;
        let (audited, minutes) = (start.elapsed() - verified + read, observation.duration_s() / 60.0);
        println!("{minutes:.0} minutes of {name}: verified in {verified:.1?}, audited in {audited:.1?}");
    }
    Ok(())
}
