use std::io::Write;

use flate2::{Compression, GzBuilder};

use crate::containers::{gzip, in_every_format, three_mf};
use crate::{PAYLOAD, PRINT, assert_refused, unpacked};

#[test]
fn every_member_is_read() {
    let (start, end) = PRINT.split_at(25);
    assert_eq!(unpacked(&[gzip(start), gzip(b""), gzip(end)].concat()), PRINT);
}

#[test]
fn only_zeros_may_follow_the_last_member() {
    assert_eq!(unpacked(&[gzip(PRINT), vec![0; 512]].concat()), PRINT);
    assert_refused([&gzip(PRINT), PAYLOAD].concat(), "trailing data");
    assert_refused([gzip(PRINT), vec![0; 512], gzip(PAYLOAD)].concat(), "trailing data");
    assert_refused([&gzip(PRINT), &gzip(PAYLOAD)[..12]].concat(), "truncated");
}

#[test]
fn a_wrong_checksum_is_damage() {
    let mut file = gzip(PRINT);
    let checksum_at = file.len() - 8;
    file[checksum_at] ^= 1;
    assert_refused(file, "the gzip archive is damaged");
}

#[test]
fn the_header_may_hold_a_name_and_no_commands() {
    let with = |builder: GzBuilder| {
        let mut encoder = builder.write(Vec::new(), Compression::fast());
        encoder.write_all(PRINT).unwrap();
        encoder.finish().unwrap()
    };
    assert_eq!(unpacked(&with(GzBuilder::new().filename("M3 X100 BOLT"))), PRINT);
    assert_refused(with(GzBuilder::new().filename("a\nM502\n")), "commands in its gzip header");
    assert_refused(with(GzBuilder::new().comment(PAYLOAD)), "commands in its gzip header");
    assert_refused(with(GzBuilder::new().extra(PAYLOAD)), "commands in its gzip header");
}

#[test]
fn no_container_is_opened_inside_another() {
    for (_, inner) in in_every_format(PRINT) {
        assert_refused(gzip(&inner), "nested");
        assert_refused(three_mf(&[(1, PRINT), (2, &inner)]), "nested");
    }
}
