//! Times a look-up in a watchlist of 10,000 generated parts: reading the file, describing the part, and searching.
//!
//!     cargo bench -p layerguard-shape --bench watchlist_speed

use std::error::Error;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;
use glam::{Affine3A, UVec3, Vec3};
use layerguard_shape::watchlist::{Entry, Watchlist};
use layerguard_shape::{Poses, Solid};
use rayon::prelude::*;

const ENTRIES: u64 = 10_000;
/// Half are listed parts in new poses, and half are not listed.
const QUERIES: u64 = 100;
const SIZE_MM: f32 = 40.0;
/// An entry takes as many bytes and as long to search at any detail, so entries are drawn coarsely to save time.
const ENTRY_CELLS: u32 = 48;
const QUERY_CELLS: u32 = 160;
const REPEATS: usize = 5;

/// Six overlapping bars. All the parts are of one size and one family, so none is ruled out cheaply.
fn part(seed: u64, pose: Affine3A, cells: u32, room_mm: f32) -> Solid {
    let mut random = Rng::with_seed(seed);
    let mut draw = || Vec3::from_array([(); 3].map(|()| random.f32())).powf(2.0);
    let bars = [(); 6].map(|()| (-SIZE_MM * (0.03 + 0.47 * draw()), SIZE_MM * (0.03 + 0.47 * draw())));
    let (cell_mm, origin) = (room_mm / cells as f32, Vec3::splat(-room_mm / 2.0));
    Solid::from_cells(origin, cell_mm, UVec3::splat(cells), |cell| {
        let point = pose.transform_point3(origin + (cell.as_vec3() + 0.5) * cell_mm);
        bars.iter().any(|&(low, high)| (point.cmpge(low) & point.cmple(high)).all())
    })
}

/// The least of a few runs, which leaves out what other programs cost.
fn time<T>(work: impl Fn() -> T) -> Duration {
    let once = |_| {
        let start = Instant::now();
        std::hint::black_box(work());
        start.elapsed()
    };
    (0..REPEATS).map(once).min().unwrap_or_default()
}

fn main() -> Result<(), Box<dyn Error>> {
    let entry = |seed: u64| {
        Entry::new(&seed.to_string(), "", 0, [&part(seed, Affine3A::IDENTITY, ENTRY_CELLS, SIZE_MM)])
    };
    let list =
        Watchlist::from_entries((0..ENTRIES).into_par_iter().map(entry).collect::<Result<Vec<_>, _>>()?)?;
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("10000.watchlist");
    fs::write(&path, list.to_bytes())?;
    let load = || Watchlist::from_bytes(&fs::read(&path).expect("it was just written")).expect("it is sound");
    let tiny = Solid::from_cells(Vec3::ZERO, 1.0, UVec3::splat(5), |_| true);
    let unlike = Watchlist::from_entries([Entry::new("of another size", "", 0, [&tiny])?])?;

    let mut times = [const { Vec::new() }; 3];
    let (mut found, mut wrong) = (0, 0);
    for seed in ENTRIES - QUERIES / 2..ENTRIES + QUERIES / 2 {
        let pose = Affine3A::from_quat(Poses::Any.draw(&mut Rng::with_seed(!seed)));
        let query = part(seed, pose, QUERY_CELLS, 1.6 * SIZE_MM);
        times[0].push(time(|| unlike.best_match(&query).is_some()));
        times[1].push(time(|| list.best_match(&query).is_some()));
        times[2].push(time(|| load().best_match(&query).is_some()));
        let matches = list.find_all([&query]);
        let own = matches.iter().filter(|found| found.entry.name() == seed.to_string()).count();
        found += own;
        wrong += matches.len() - own;
    }
    println!("{ENTRIES} entries in {} bytes: {}", fs::metadata(&path)?.len(), path.display());
    println!(
        "Found {found} of {} listed parts, with {wrong} wrong matches in {QUERIES} queries\n",
        QUERIES / 2
    );
    println!("| Work | Median (ms) | Slowest (ms) |\n|---|---|---|");
    for (work, mut times) in
        ["Describe", "Describe and search", "Load, describe and search"].into_iter().zip(times)
    {
        times.sort();
        let ms = |rank: usize| times[rank].as_secs_f64() * 1e3;
        println!("| {work} | {:.1} | {:.1} |", ms(times.len() / 2), ms(times.len() - 1));
    }
    Ok(())
}
