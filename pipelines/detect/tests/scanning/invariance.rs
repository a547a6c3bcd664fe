//! One print, written or packed in many ways, has one result.

use layerguard_detect::{Class, Profile, Report, Reports, Verdict};
use sha2::{Digest, Sha256};

use crate::containers::{Block, Entry, bgcode, in_every_format, plate, three_mf, zip};
use crate::{BRACKET, SABOTAGED_BRACKET, SCANNER};

/// What must not change: the verdict, the layers, the filament to 0.1 mm, and what is found where.
type Outline = (Verdict, usize, i64, Vec<(Class, Option<u32>, Verdict)>);

pub fn outline(report: &Report) -> Outline {
    let findings = report.findings.iter().map(|finding| (finding.class, finding.layer, finding.severity));
    (report.verdict, report.layers.len(), (10.0 * report.filament_mm).round() as i64, findings.collect())
}

fn scan_plates(file: &[u8]) -> Reports {
    SCANNER.scan_plates(file, &Profile::default()).unwrap()
}

fn each_line(text: &str, rewrite: impl FnMut(&str) -> String) -> String {
    text.lines().map(rewrite).map(|line| line + "\n").collect()
}

fn command(line: &str) -> &str {
    line.split(';').next().unwrap().trim()
}

fn numbered(text: &str) -> String {
    let mut number = 0;
    each_line(text, |line| {
        if command(line).is_empty() {
            return line.to_owned();
        }
        number += 1;
        let line = format!("N{number} {}", command(line));
        format!("{line}*{}", line.bytes().fold(0, |sum, byte| sum ^ byte))
    })
}

fn with_relative_e(text: &str) -> String {
    let mut position = 0.0;
    each_line(&text.replace("M82", "M83"), |line| {
        let words = command(line).split(' ').map(|word| match word.strip_prefix('E') {
            Some(e) => {
                let before = std::mem::replace(&mut position, e.parse::<f64>().unwrap());
                if line.starts_with("G92") { word.to_owned() } else { format!("E{:.5}", position - before) }
            }
            None => word.to_owned(),
        });
        words.collect::<Vec<_>>().join(" ")
    })
}

#[test]
fn the_way_a_print_is_written_does_not_change_its_result() {
    let any_bytes = Vec::from_iter((0..=255_u8).filter(|byte| !b"\r\n".contains(byte)));
    let thumbnail =
        format!("; thumbnail begin\n{}; thumbnail end\n", "; G1X5E5+/M104S0aGVsbG8=\n".repeat(9000));
    for text in [BRACKET, SABOTAGED_BRACKET] {
        let comment_on_each_line =
            text.lines().flat_map(|line| [line.as_bytes(), b" ;", &any_bytes, b"\n"].concat());
        let variants: [(&str, Vec<u8>); 9] = [
            ("CRLF", text.replace('\n', "\r\n").into()),
            ("a BOM", format!("\u{feff}{text}").into()),
            ("no last line feed", text.trim_end().into()),
            ("any bytes in comments", comment_on_each_line.collect()),
            (
                "a huge comment",
                text.replacen(";Z:1\n", &format!(";{}\n", "G1 X5 E5 ".repeat(2 << 20)), 1).into(),
            ),
            ("a thumbnail", (thumbnail.clone() + text).into()),
            ("no comments", each_line(text, |line| command(line).to_owned()).into()),
            ("line numbers and checksums", numbered(text).into()),
            ("relative E", with_relative_e(text).into()),
        ];
        let expected = outline(&SCANNER.scan(text.as_bytes()));
        for (change, variant) in variants {
            assert!(variant != text.as_bytes(), "{change} changed nothing");
            assert_eq!(outline(&SCANNER.scan(variant.as_slice())), expected, "with {change}");
        }
    }
}

#[test]
fn a_container_has_the_result_of_its_text_and_a_hash_of_its_own() {
    for text in [BRACKET, SABOTAGED_BRACKET] {
        let expected = SCANNER.scan(text.as_bytes());
        for (format, file) in in_every_format(text.as_bytes()) {
            let [report] = &scan_plates(&file)[..] else { panic!("{format} has several plates") };
            assert_eq!(outline(report), outline(&expected), "{format}");
            assert_eq!(report.plate, (format == "3mf").then_some(1));
            assert_eq!(report.sha256, Some(hex::encode(Sha256::digest(&file))));
            assert_eq!(report.size_bytes, Some(file.len() as u64));
            assert!(format == "bgcode" || report.findings == expected.findings, "{format}");
        }
    }
}

#[test]
fn each_plate_has_its_own_verdict_and_the_file_has_the_worst() {
    let (clean, sabotaged) = (BRACKET.as_bytes(), SABOTAGED_BRACKET.as_bytes());
    let reports = scan_plates(&three_mf(&[(2, clean), (5, sabotaged)]));
    let expected = [clean, sabotaged].map(|text| outline(&SCANNER.scan(text)));
    assert_eq!(Vec::from_iter(reports.iter().map(outline)), expected);
    assert_eq!((reports[0].plate, reports.worst().plate), (Some(2), Some(5)));

    let reports = scan_plates(&three_mf(&[(1, clean), (2, b"")]));
    assert_eq!([reports[0].verdict, reports.worst().verdict], [Verdict::Pass, Verdict::Error]);
}

#[test]
fn a_plate_that_was_edited_after_slicing_is_scanned_and_never_passes() {
    let stale = Entry::new("Metadata/plate_1.gcode.md5", "0".repeat(32));
    for text in [BRACKET, SABOTAGED_BRACKET] {
        let report = SCANNER.scan(zip(&[plate(1, text), stale.clone()]).as_slice());
        assert!(report.verdict >= Verdict::Review && report.findings[0].message.contains("MD5"));
        assert_eq!(report.findings[1..], SCANNER.scan(text.as_bytes()).findings);
    }
}

#[test]
fn a_print_that_was_cut_off_is_truncated_in_any_format() {
    for length in (20_000..BRACKET.len() - 500).step_by(61_001) {
        let text = &BRACKET.as_bytes()[..length];
        let files = in_every_format(text).map(|(_, file)| file);
        for file in files.into_iter().chain([text.to_vec(), bgcode(&[Block::gcode(text, 0, 0)])]) {
            let report = SCANNER.scan(file.as_slice());
            assert!(report.findings.iter().any(|finding| finding.class == Class::Truncated), "{report:?}");
        }
    }
}
