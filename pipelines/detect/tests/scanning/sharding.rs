use layerguard_detect::{Indexed, Indexing, Profile, Report, Reports, ScanError, Scanner, Verdict};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{SABOTAGED_BRACKET, SCANNER};

/// Each shard sees only its own bytes and an index that has been over the wire, as on a cluster.
fn shard_results(file: &[u8], shard_bytes: u64) -> (Indexed, Vec<Vec<u8>>) {
    let Indexing::Sharded(indexed) = SCANNER.index(file, &Profile::default(), shard_bytes).unwrap() else {
        panic!("the file was not divided into shards");
    };
    let indexed = Indexed::decode(&indexed.encode()).unwrap();
    let scan = |(shard, bytes): (usize, std::ops::Range<u64>)| {
        SCANNER.scan_shard(&indexed, shard, &file[bytes.start as usize..bytes.end as usize]).unwrap()
    };
    let results = indexed.shard_ranges().into_iter().enumerate().map(scan).collect();
    (indexed, results)
}

/// Only the reduce step needs `scanner`'s watchlist.
pub fn scan_in_shards_with(scanner: &Scanner, file: &[u8], shard_bytes: u64) -> Report {
    let (indexed, results) = shard_results(file, shard_bytes);
    scanner.reduce(&indexed, &results, &Profile::default()).unwrap()
}

fn scan_in_shards(file: &[u8], shard_bytes: u64) -> Report {
    scan_in_shards_with(&SCANNER, file, shard_bytes)
}

fn scan_on_threads(file: &[u8], threads: usize) -> Report {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| SCANNER.scan(file))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// Padding moves the checkpoints, and so the cuts, and makes the file large enough for a local scan to shard.
    #[test]
    fn reports_do_not_depend_on_shards_or_threads(
        padding in 100_usize..400,
        shard_bytes in prop_oneof![Just(0_u64), 0_u64..1_000_000],
        threads in 2_usize..9,
        edits in prop::collection::vec((100_usize..6000, prop::sample::select(vec!["M221 S60", "M104 S180", "M107", "G92 Z1", "G1 E-1", "G1 X[x]"])), 0..5),
    ) {
        let mut lines: Vec<String> = SABOTAGED_BRACKET.lines().map(|line| format!("{line};{}\n", "x".repeat(padding))).collect();
        for (place, command) in edits {
            lines.insert(place, format!("{command}\n"));
        }
        let file = lines.concat().into_bytes();

        let whole = scan_in_shards(&file, u64::MAX);
        prop_assert!(matches!(whole.verdict, Verdict::Review | Verdict::Block));
        prop_assert_eq!(&scan_in_shards(&file, shard_bytes), &whole);
        prop_assert_eq!(&scan_on_threads(&file, 1), &whole);
        prop_assert_eq!(&scan_on_threads(&file, threads), &whole);
    }
}

#[test]
fn a_giant_layer_gives_one_report_however_it_is_sharded() {
    let row = |row: u32| {
        let points = (1..=500).map(|step| if row.is_multiple_of(2) { step } else { 500 - step });
        let moves = points.map(|x| format!("G1 X{} E0.016\n", x as f32 / 2.0));
        format!("G1 Y{:.1} E0.013\n", row as f32 * 0.4) + &moves.collect::<String>()
    };
    let file = format!("M83\nG1 Z0.2\n{}M84\n", (0..450).map(row).collect::<String>()).into_bytes();
    assert_eq!(shard_results(&file, 0).1.len(), 5);
    let report = scan_in_shards(&file, 0);
    assert_eq!(report.layers.len(), 1);
    assert_eq!(report, scan_in_shards(&file, u64::MAX));
}

#[test]
fn a_missing_repeated_or_short_shard_gives_no_verdict() {
    let (indexed, mut results) = shard_results(SABOTAGED_BRACKET.as_bytes(), 0);
    let reduce = |results: &[Vec<u8>]| SCANNER.reduce(&indexed, results, &Profile::default());
    assert!(matches!(reduce(&results[1..]), Err(ScanError::WrongShards)));
    results[14] = results[15].clone();
    assert!(matches!(reduce(&results), Err(ScanError::WrongShards)));
    assert!(matches!(SCANNER.scan_shard(&indexed, 0, &b"G1 X1\n"[..]), Err(ScanError::Read(_))));
}

#[test]
fn a_report_survives_its_encoding() {
    let reports = Reports::from(SCANNER.scan(SABOTAGED_BRACKET.as_bytes()));
    assert_eq!(Reports::decode(&reports.encode()).unwrap(), reports);
    assert!(Reports::decode(b"[]").is_err());
}
