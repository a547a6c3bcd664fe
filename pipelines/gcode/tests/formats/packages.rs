use std::io::Write;

use layerguard_gcode::{unpack, unpack_one};
use md5::{Digest, Md5};

use crate::containers::{Entry, PNG, gx, gzip, plate, three_mf, zip};
use crate::{PAYLOAD, PRINT, assert_refused, text_of, unpacked};

fn beside_a_plate(entry: Entry) -> Vec<u8> {
    zip(&[plate(1, PRINT), entry])
}

#[test]
fn every_plate_is_given_in_order_of_number() {
    let file = three_mf(&[(10, b"; ten"), (2, b"; two"), (7, b"")]);
    let plates = unpack(file.as_slice()).unwrap();
    let found = Vec::from_iter(plates.iter().map(|plate| (plate.number, text_of(&plate.gcode))));
    assert_eq!(found, [(Some(2), b"; two".to_vec()), (Some(7), Vec::new()), (Some(10), b"; ten".to_vec())]);

    let one = |number| unpack_one(file.as_slice(), number).map(|gcode| text_of(&gcode));
    assert_eq!(one(Some(10)).unwrap(), b"; ten");
    assert_eq!(one(Some(1)).unwrap_err().to_string(), "the file has no plate 1");
    assert!(one(None).unwrap_err().to_string().contains("plates 2, 7, 10"));
}

#[test]
fn a_ufp_is_read_with_or_without_the_leading_slash_and_not_with_both() {
    let [with, without] = ["/3D/model.gcode", "3D/model.gcode"].map(|name| Entry::uncompressed(name, PRINT));
    assert_eq!(unpacked(&zip(std::slice::from_ref(&with))), PRINT);
    assert_eq!(unpacked(&zip(std::slice::from_ref(&without))), PRINT);
    assert_refused(zip(&[with.clone(), without]), "duplicate");
    assert_refused(beside_a_plate(with), "both as a UFP and as a 3MF");
}

#[test]
fn a_griffin_header_cannot_heat_more_than_the_commands_show() {
    let ufp = |nozzle_c: u32, bed_c: u32, start: &[u8]| {
        let header = format!(
            ";START_OF_HEADER\n;EXTRUDER_TRAIN.1.INITIAL_TEMPERATURE:{nozzle_c}\n\
             ;BUILD_PLATE.INITIAL_TEMPERATURE:{bed_c}\n;END_OF_HEADER\n"
        );
        zip(&[Entry::new("/3D/model.gcode", [header.as_bytes(), start, PRINT].concat())])
    };
    assert!(unpacked(&ufp(250, 110, b"")).ends_with(PRINT));
    assert!(unpacked(&ufp(300, 60, PAYLOAD)).ends_with(PRINT));
    assert_refused(ufp(300, 60, b""), "a nozzle temperature of 300 °C");
    assert_refused(ufp(210, 200, PAYLOAD), "a bed temperature of 200 °C");
}

#[test]
fn an_archive_that_was_written_as_a_stream_is_read() {
    let mut file = Vec::new();
    let mut archive = rawzip::ZipArchiveWriter::new(&mut file);
    archive.new_dir("Metadata/").create().unwrap();
    let (mut entry, config) = archive.new_file("Metadata/plate_1.gcode").start().unwrap();
    let mut writer = config.wrap(&mut entry);
    writer.write_all(PRINT).unwrap();
    let (_, descriptor) = writer.finish().unwrap();
    entry.finish(descriptor).unwrap();
    archive.finish().unwrap();
    assert_eq!(unpacked(&file), PRINT);
}

#[test]
fn a_plate_has_one_entry_however_its_name_is_spelled() {
    for name in [
        "Metadata/plate_1.gcode",
        "metadata/PLATE_1.GCODE",
        "/Metadata/plate_1.gcode",
        "Metadata\\plate_1.gcode",
        "./Metadata//plate_1.gcode",
        "Metadata/plate_01.gcode",
    ] {
        assert_refused(beside_a_plate(Entry::new(name, PAYLOAD)), "duplicate");
    }
}

#[test]
fn no_other_entry_may_hold_gcode() {
    for name in ["start.gcode", "x/../Metadata/plate_1.gcode", "Metadata/plate_1.gcode ", "a.gcode\0.png"] {
        assert_refused(beside_a_plate(Entry::new(name, "PAUSE\n")), "G-code outside its plates");
    }
    let mut renamed = Entry::new("notes.txt", "PAUSE\n");
    renamed.extra = b"up\x1B\0\x01\0\0\0\0Metadata/plate_1.gcode".to_vec();
    assert_refused(beside_a_plate(renamed), "G-code outside its plates");

    for payload in
        [PAYLOAD, b"M502", b"RUN_SHELL_COMMAND CMD=x\n", b"  m104 s300 ; hot\r", b"M28 config.g.new\n"]
    {
        let picture = [PNG, &vec![0xAB; 200_000], b"\n", payload].concat();
        assert_refused(beside_a_plate(Entry::new("top.png", picture)), "commands in entry \"top.png\"");
    }
    assert_refused(beside_a_plate(Entry::new("more.png", gzip(PAYLOAD))), "nested gzip");
}

#[test]
fn settings_and_notes_that_quote_commands_are_let_through() {
    for entry in [
        Entry::new("Metadata/project_settings.config", "{\n \"machine_start_gcode\": \"G28\\nM104 S200\"\n}"),
        Entry::new("Metadata/custom_gcode_per_layer.xml", "<layer extra=\"M400\nM104 S200\n\"/>"),
        Entry::new("Auxiliaries/parts.txt", "M3x10\nM3 nuts\n"),
    ] {
        assert_eq!(unpacked(&beside_a_plate(entry)), PRINT);
    }
}

#[test]
fn pointers_lead_only_to_plates() {
    let relationship = |target| {
        let xml =
            format!("<Relationships><Relationship Target='{target}' Type='http://x/gcode'/></Relationships>");
        beside_a_plate(Entry::new("_rels/.rels", xml))
    };
    let setting = |target| {
        let xml = format!("<config><metadata key=\"gcode_file\" value=\"{target}\"/></config>");
        beside_a_plate(Entry::new("Metadata/model_settings.config", xml))
    };
    for file in [relationship("/Metadata/plate_1.gcode"), setting("Metadata/plate_1.gcode"), setting("")] {
        assert_eq!(unpacked(&file), PRINT);
    }
    assert_refused(relationship("/Metadata/custom_gcode_per_layer.xml"), "a pointer");
    assert_refused(setting("Metadata/plate_1.png"), "a pointer");
}

#[test]
fn a_plate_is_compared_with_its_md5() {
    let is_edited = |md5: &str| {
        unpack(beside_a_plate(Entry::new("Metadata/plate_1.gcode.md5", md5)).as_slice()).unwrap()[0].is_edited
    };
    assert!(!is_edited(&hex::encode_upper(Md5::digest(PRINT))));
    assert!(!is_edited(&format!("{}\n", hex::encode(Md5::digest(PRINT)))));
    assert!(is_edited(&hex::encode_upper(Md5::digest(PAYLOAD))));
}

#[test]
fn every_byte_of_the_archive_is_accounted_for() {
    let unlisted = Entry { is_listed: false, ..plate(1, PAYLOAD) };
    assert_refused(zip(&[unlisted.clone(), plate(1, PRINT)]), "does not list");
    assert_refused(beside_a_plate(unlisted), "does not list");
    let file = three_mf(&[(1, PRINT)]);
    assert_refused([three_mf(&[(1, PAYLOAD)]), file.clone()].concat(), "does not list");
    assert_refused([&file, PAYLOAD].concat(), "trailing data");
    let comment = [&file[..file.len() - 2], &[PAYLOAD.len() as u8 + 1, 0, b'\n'], PAYLOAD].concat();
    assert_refused(comment, "commands in its ZIP headers or comments");

    let picture = [PNG, &three_mf(&[(1, &PAYLOAD.repeat(9))])].concat();
    assert_refused(beside_a_plate(Entry::uncompressed("top.png", picture)), "a second ZIP directory");

    let mut padded = plate(1, PRINT);
    padded.stored.extend(PAYLOAD);
    assert_refused(zip(&[padded]), "stated size");
    assert_refused(zip(&[Entry { size: 20, ..plate(1, PRINT) }]), "stated size");
    assert_refused(beside_a_plate(Entry { crc: 1, ..Entry::new("top.png", PNG) }), "checksum");
    assert_refused(zip(&[Entry { method: 14, ..plate(1, PRINT) }]), "compression");
}

#[test]
fn the_directory_and_the_headers_must_agree() {
    let mut file = zip(&[plate(1, PRINT)]);
    let number_at = 30 + "Metadata/plate_".len();
    file[number_at] = b'2';
    assert_refused(&file, "disagree");
    (file[number_at], file[6]) = (b'1', 1);
    assert_refused(&file, "encrypted");
}

#[test]
fn gcode_that_is_also_an_archive_is_refused() {
    let both = [PRINT, b";", &three_mf(&[(1, PAYLOAD)])].concat();
    for file in [gzip(&both), gx(&both), both] {
        assert_refused(file, "a ZIP archive behind its G-code");
    }
}

#[test]
fn an_archive_with_no_plate_is_named() {
    let holding = |names: &[&str]| zip(&Vec::from_iter(names.iter().map(|name| Entry::new(name, "x"))));
    assert_refused(holding(&["3D/3dmodel.model", "Metadata/plate_1.png"]), "unsliced 3MF project");
    assert_refused(holding(&["config.ini", "layer00001.png"]), "resin printer");
    assert_refused(holding(&["print.jsontoolpath"]), "MakerBot");
    assert_refused(holding(&["order/part.gcode"]), "unpack it");
    assert_refused(holding(&[]), "neither a sliced 3MF nor a UFP");
}

#[test]
fn limits_are_met_before_anything_is_unpacked() {
    assert_refused(zip(&[Entry { size: 4_000_000_000, ..plate(1, PRINT) }]), "decompression bomb");
    assert_refused(zip(&Vec::from_iter((1..=101).map(|number| plate(number, "")))), "limit of 100 plates");
    let pictures = (0..10_001).map(|number| Entry::uncompressed(&format!("{number}.png"), ""));
    assert_refused(zip(&Vec::from_iter(pictures)), "limit of 10000 entries");
}
