//! Seeded and quick. The targets in `fuzz/` search the same ground for as long as they are left to.

use layerguard_gcode::{Error, Index, unpack};
use proptest::prelude::*;
use proptest::sample::Index as Place;
use proptest::test_runner::RngSeed;

use crate::containers::{BGCODE_WITHOUT_CHECKSUMS, Block, in_every_format};
use crate::{PAYLOAD, PRINT, assert_refused, text_of, unpacked};

/// The text of the one plate, if the file is accepted. A file's fault must never look like one of ours.
fn opened(file: &[u8]) -> Option<Vec<u8>> {
    let indexed = unpack(file).and_then(|plates| Index::build(&plates[0].gcode).map(|_| plates));
    assert!(!matches!(indexed, Err(Error::Io(_))), "{}", file.escape_ascii());
    indexed.ok().map(|plates| text_of(&plates[0].gcode))
}

#[test]
fn a_cut_off_container_is_refused_or_gives_a_cut_off_print() {
    for (format, file) in in_every_format(PRINT) {
        for length in 0..file.len() {
            if let Some(text) = opened(&file[..length]) {
                assert!(format == "gx" && PRINT.starts_with(&text) && text != PRINT, "{format} at {length}");
            }
        }
    }
}

#[test]
fn a_line_of_any_length_and_ending_leaves_the_next_where_it_is() {
    const MIB: usize = 1 << 20;
    let first_line = |file: &[u8]| {
        let index = Index::build(&unpack(file).unwrap()[0].gcode).unwrap();
        (*index.layers[0].lines.start(), index.lines, index.filament_mm)
    };
    let expected = first_line(&[b";\n", PRINT].concat());
    for length in [MIB - 2, MIB - 1, MIB, MIB + 1, 2 * MIB - 1, 2 * MIB, 17 * MIB] {
        for ending in [&b"\n"[..], b"\r\n", b"\r", &[b'\r'; 2 * MIB]] {
            assert_eq!(first_line(&[&vec![b';'; length], ending, PRINT].concat()), expected, "{length}");
        }
    }
    assert_eq!(first_line(&[b";\n", &PRINT[..PRINT.len() - 1], &[b';'; 2 * MIB]].concat()), expected);
}

#[test]
fn no_command_hides_deep_in_a_long_comment() {
    let comment = [b";".as_slice(), &vec![b'x'; 3 << 20]].concat();
    assert_refused([PRINT, &comment, b"\0", PAYLOAD].concat(), "the long comment on line 10");
    assert_refused(
        [PRINT, &comment, &vec![8; comment.len()], PAYLOAD].concat(),
        "the long comment on line 10",
    );
    assert!(opened(&[PRINT, &comment, b"\0x\x08", &comment, PAYLOAD].concat()).is_some());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damage_never_changes_the_gcode_of_a_checksummed_format(
        format in 0_usize..5,
        patches in prop::collection::vec((any::<Place>(), prop_oneof![Just(0), Just(0xFF), any::<u8>()]), 1..4),
    ) {
        let (format, mut file) = in_every_format(PRINT)[format].clone();
        let intact = unpacked(&file);
        for (place, byte) in patches {
            *place.get_mut(&mut file) = byte;
        }
        prop_assert!(opened(&file).is_none_or(|text| text == intact || format == "gx"));
    }

    #[test]
    fn a_block_of_any_bytes_gives_text_or_a_refusal(
        compression in 0_u16..4,
        encoding in 0_u16..3,
        data in prop::collection::vec(prop_oneof![0xF6_u8..=0xFF, any::<u8>()], 0..64),
        size in 0_u8..128,
    ) {
        let mut block = Block { kind: 1, compression: 4, parameters: vec![encoding], data }.bytes();
        (block[2], block[4]) = (compression as u8, size);
        opened(&[BGCODE_WITHOUT_CHECKSUMS, &block].concat());
    }

    #[test]
    fn any_lines_survive_meatpack(lines in prop::collection::vec("M[0-9]{1,3}( [A-Z][-.0-9]{1,6}){0,4}|G[0-9]( [A-Z][-.0-9]{1,6}){0,4}|;[!-~]{1,9}", 1..20)) {
        let text = lines.join("\n") + "\n";
        let file = crate::containers::bgcode(&[Block::gcode(text.as_bytes(), 3, 2)]);
        prop_assert_eq!(String::from_utf8(unpacked(&file)).unwrap(), format!("\n{text}"));
    }
}
