use crate::containers::gzip;
use crate::{PRINT, assert_refused, unpacked};

#[test]
fn a_file_that_is_no_print_is_named_whether_or_not_it_is_packed() {
    let binary_stl = [&b"solid exported".repeat(6)[..80], &[2, 0, 0, 0], &[0x41; 100]].concat();
    let tar = [b"part.gcode", &[0; 247][..], b"ustar", &[0; 250], PRINT].concat();
    let cases: [(&[u8], &str); 19] = [
        (b"", "empty"),
        (b"solid cube\n  facet normal 0 0 1\n", "an STL mesh, not G-code that can be scanned; slice it"),
        (&binary_stl, "a binary STL mesh"),
        (b"# Blender\no cube\ng 1\nv 1.0 2.0 3.0\nf 1 2 3\n", "an OBJ mesh"),
        (b"glTF\x02\0\0\0", "a glTF mesh"),
        (b"ply\nformat ascii 1.0\n", "a PLY mesh"),
        (b"ISO-10303-21;\nHEADER;\n", "a STEP model"),
        (b"<?xml version=\"1.0\"?>\n<amf>", "a mesh in XML"),
        (b"\x86\x00\xFD\x12\x04\0\0\0", "resin printer"),
        (b"\x89PNG\r\n\x1A\n\0\0\0\rIHDR", "a picture (PNG)"),
        (b"\xFF\xD8\xFF\xE0\0\x10JFIF\0", "a picture (JPG)"),
        (b"%PDF-1.7\n", "a PDF document"),
        (&[b"\n<!DOCTYPE html>\n<pre>\n", PRINT].concat(), "an HTML web page"),
        (&tar, "a tar archive"),
        (b"\xFF\xFEG\x001\0", "save it as UTF-8"),
        (&b";\0 \0a\0\n\0".repeat(9), "save it as UTF-8"),
        (&[0; 5000], "binary data of an unknown kind"),
        (b"Print on Monday.\n", "no G-code moves"),
        (b"G21\nM3 S1000\nG1 X10 Z-1 F100\nM5\n", "CNC milling, laser"),
    ];
    for (file, cause) in cases {
        assert_refused(file, cause);
        assert_refused(gzip(file), cause);
    }
}

#[test]
fn a_comment_does_not_make_a_print_foreign() {
    let mustard = format!("M83 ;{}mustard\n", " ".repeat(251));
    for start in [&b";\0\0\0\x01\x02 <html> %PDF-\n"[..], mustard.as_bytes(), b"{start_gcode}\n", b"BM\n"] {
        let file = [start, PRINT].concat();
        assert_eq!(unpacked(&file), file);
    }
}
