//! Magnetometer exports.

use glam::Vec3;
use layerguard_emissions::recording::{Field, write_field};

use crate::{assert_matches_reference, saved};

const READINGS: usize = 300;
const EPOCH_NS: u64 = 1_700_000_000_000_000_000;

fn reading(index: usize) -> Vec3 {
    Vec3::new(10.0 + (index % 8) as f32 / 4.0, 38.0, -51.0)
}

fn table(header: &str, count: usize, row: impl Fn(usize, f64, Vec3) -> String) -> String {
    let rows = (0..count).map(|index| row(index, index as f64 / 100.0, reading(index)) + "\n");
    format!("{header}\n{}", rows.collect::<String>())
}

pub fn phyphox(count: usize) -> String {
    let header = r#""Time (s)","Magnetic Field x (µT)","Magnetic Field y (µT)","Magnetic Field z (µT)","Absolute field (µT)""#;
    table(header, count, |_, t, b| format!("{t:.9E},{:.9E},{:.9E},{:.9E},{:.9E}", b.x, b.y, b.z, b.length()))
}

fn sensor_logger(scale: f32) -> String {
    table("time,seconds_elapsed,z,y,x", READINGS, |index, t, b| {
        let Vec3 { x, y, z } = b * scale;
        format!("{},{},{z},{y},{x}", EPOCH_NS + index as u64 * 10_000_000, t + 0.07)
    })
}

fn orientation(start_s: f64, qw: f32) -> String {
    table("time,seconds_elapsed,yaw,qx,qz,roll,qw,qy,pitch", READINGS / 2, |index, t, _| {
        // A quaternion and its negative are one rotation, and sensors switch between them.
        let [x, y, z, w] = [0.1, -0.5, 0.5, qw].map(|part| if index % 2 == 0 { part } else { -part });
        format!("0,{},0,{x},{z},0,{w},{y},0", start_s + 2.0 * t)
    })
}

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Field, String> {
    Field::open(&saved(name, bytes).1, None).map_err(|error| error.to_string())
}

fn without_lines(text: &str, is_dropped: fn(usize) -> bool) -> String {
    text.split_inclusive('\n')
        .enumerate()
        .filter(|&(place, _)| !is_dropped(place))
        .map(|(_, line)| line)
        .collect()
}

#[test]
fn every_usual_export_gives_the_same_field() {
    let text = phyphox(READINGS);
    let mut written = Vec::new();
    write_field(&mut written, &read("field.csv", &text).unwrap()).unwrap();
    let texts = [
        sensor_logger(1.0),
        text.replace(',', ";").replace('.', ","),
        text.replace(',', "\t").replace('.', ","),
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        format!("\u{feff}{text}"),
        format!("Printer 4, time of day: morning\n\n{text}\n,,,,\n"),
        format!("{text}3.0E0,1.0E"),
        table("Bz,By,Bx,timestamp", READINGS, |index, _, b| {
            format!("{},{},{},{}", b.z, b.y, b.x, EPOCH_NS / 1_000_000 + 10 * index as u64)
        }),
        table("time,x,y,z", READINGS, |index, _, b| {
            format!("{},{},{},{}", EPOCH_NS + index as u64 * 10_000_000, b.x, b.y, b.z)
        }),
        table("Time (ms),acc x,mag x (mT),mag y (mT),mag z (mT)", READINGS, |_, t, b| {
            let Vec3 { x, y, z } = b / 1000.0;
            format!("{},9.8,{x},{y},{z}\n{},9.8,,,", t * 1000.0, t * 1000.0 + 1.0)
        }),
    ];
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = text.chars().map(|character| character as u8).collect();
    for (place, bytes) in
        texts.map(String::into_bytes).into_iter().chain([written, utf16, latin1]).enumerate()
    {
        let field = read("field.csv", bytes).unwrap_or_else(|error| panic!("{place}: {error}"));
        assert!((field.rate_hz - 100.0).abs() < 1e-3 && field.samples.len() == READINGS, "{place}");
        assert!((0..READINGS).all(|index| field.samples[index].abs_diff_eq(reading(index), 1e-3)), "{place}");
        assert!(!field.is_world_frame);
    }
}

#[test]
fn uneven_readings_are_resampled_on_their_own_clock() {
    let ramp = table("t,x,y,z", READINGS, |_, t, _| format!("{t},{},38,-51", 10.0 * t));
    let field = read("field.csv", without_lines(&ramp, |place| place % 7 == 3)).unwrap();
    let is_on_ramp = |(index, sample): (usize, &Vec3)| {
        (f64::from(sample.x) - 10.0 * index as f64 / field.rate_hz).abs() < 1e-4
    };
    assert!(field.samples.iter().enumerate().all(is_on_ramp));
}

#[test]
fn quaternions_turn_the_field_into_the_world_frame() {
    let (_folder, magnetometer) = saved("Magnetometer.csv", sensor_logger(1.0));
    let open = |text: String| Field::open(&magnetometer, Some(&saved("Orientation.csv", text).1));
    let together = table("time,x,y,z,qx,qy,qz,qw", READINGS, |_, t, b| {
        format!("{t},{},{},{},0.1,-0.5,0.5,0.7", b.x, b.y, b.z)
    });
    for field in [open(orientation(0.0, 0.7)).unwrap(), read("both.csv", together).unwrap()] {
        assert!(field.is_world_frame);
        assert_matches_reference("turned", &["x", "y", "z"], &[field.samples[80].to_array()]);
    }
    for (text, cause) in [
        (orientation(60.0, 0.7), "does not cover"),
        (orientation(0.0, 3.0), "unit quaternion"),
        (sensor_logger(1.0), "qw"),
    ] {
        let message = open(text).unwrap_err().to_string();
        assert!(message.contains("Orientation.csv: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn unusable_readings_are_refused_with_their_cause() {
    let text = phyphox(READINGS);
    let worded = text.replacen("\n2.000000000E-2", "\nlate", 1);
    for (name, text, cause) in [
        (
            "Raw Data.csv",
            text.replace("Magnetic Field", "Acceleration").replace("µT", "m/s^2"),
            "of the accelerometer",
        ),
        ("Gyroscope.csv", sensor_logger(0.001), "of the gyroscope"),
        ("Orientation.csv", orientation(0.0, 0.7), "of the orientation sensor"),
        ("a.csv", sensor_logger(0.15), "the Earth's alone"),
        ("a.csv", sensor_logger(0.0), "never changes"),
        ("a.csv", without_lines(&text, |place| (102..251).contains(&place)), "stop for 1.5 s at 1.0 s"),
        ("a.csv", without_lines(&text, |place| place % 10 > 0), "10.0 Hz"),
        ("a.csv", without_lines(&text, |place| place == 0), "no header"),
        ("a.csv", without_lines(&text, |place| place > 0), "no rows"),
        ("a.csv", text.replace('.', ","), "line 2 has more cells"),
        ("a.csv", worded.replace('\n', "\r\n"), "line 4: \"late\" is not a number"),
        ("a.csv", worded, "line 4: \"late\" is not a number"),
        ("a.csv", format!("{text}0,1,2,3,4\n"), "line 302: time runs backwards"),
        ("export.zip", "PK\x03\x04".to_owned() + &"\0".repeat(60), "Unpack"),
        ("a.json", "[{\"sensor\": \"Magnetometer\"}]".to_owned(), "as CSV"),
    ] {
        let message = read(name, text).unwrap_err();
        assert!(message.contains(cause), "{cause}: {message}");
    }
}
