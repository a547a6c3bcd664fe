//! WAV files as recorders leave them.

use layerguard_emissions::features::{Framing, SoundFrames};
use layerguard_emissions::recording::{Recording, Sound, write_wav};

use crate::features::wave;
use crate::{fields, saved};

const RATE_HZ: u32 = 8000;
const DATA_LENGTH: std::ops::Range<usize> = 40..44;

/// Every format can hold these exactly.
fn samples() -> Vec<f32> {
    wave(RATE_HZ, 3.0, 0.0, 440.0, 1).iter().map(|sample| (sample * 128.0).round() / 128.0).collect()
}

fn plain(samples: &[f32]) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_wav(&mut bytes, RATE_HZ, samples.len(), samples.iter().copied()).unwrap();
    bytes
}

fn chunk(name: &[u8; 4], body: &[u8]) -> Vec<u8> {
    [name, &(body.len() as u32).to_le_bytes(), body, &[0][..body.len() % 2]].concat()
}

fn encoded(tag: u16, channels: u16, is_extensible: bool, encode: fn(f32) -> Vec<u8>) -> Vec<u8> {
    let (bytes, outer_tag) = (encode(0.0).len() as u16, if is_extensible { 0xfffe } else { tag });
    let mut format = vec![outer_tag, channels, RATE_HZ as u16, 0, 0, 0, bytes * channels, 8 * bytes];
    if is_extensible {
        format.extend([22, 8 * bytes, 0, 0, tag, 0, 0, 0x10, 0x80, 0xaa00, 0x3800, 0x719b]);
    }
    let format: Vec<u8> = format.into_iter().flat_map(u16::to_le_bytes).collect();
    let data: Vec<u8> =
        samples().into_iter().flat_map(|sample| encode(sample).repeat(channels.into())).collect();
    let chunks =
        [chunk(b"JUNK", b"odd"), chunk(b"fmt ", &format), chunk(b"data", &data), chunk(b"LIST", &[1; 4001])];
    chunk(b"RIFF", &[b"WAVE".to_vec(), chunks.concat()].concat())
}

fn read(bytes: &[u8]) -> Result<SoundFrames, String> {
    let (_folder, path) = saved("sound.wav", bytes);
    Sound::open(&path)
        .and_then(|sound| sound.frames(Framing::default(), 0.0))
        .map_err(|error| error.to_string())
}

fn top_bytes<const COUNT: usize>(sample: f32) -> Vec<u8> {
    ((sample * 2_f32.powi(31)) as i32).to_le_bytes()[4 - COUNT..].to_vec()
}

#[test]
fn every_depth_and_header_gives_the_same_frames() {
    let expected = read(&plain(&samples())).unwrap();
    assert_eq!(expected.rows.len(), 15);
    for bytes in [
        encoded(1, 1, false, |sample| vec![top_bytes::<1>(sample)[0] ^ 0x80]),
        encoded(1, 2, false, top_bytes::<2>),
        encoded(1, 1, false, top_bytes::<3>),
        encoded(1, 4, true, top_bytes::<3>),
        encoded(1, 2, true, top_bytes::<4>),
        encoded(3, 1, false, |sample| sample.to_le_bytes().to_vec()),
        encoded(3, 2, true, |sample| f64::from(sample).to_le_bytes().to_vec()),
    ] {
        assert_eq!(read(&bytes).as_ref(), Ok(&expected));
    }
}

#[test]
fn a_wrong_length_in_the_header_loses_nothing() {
    let whole = plain(&samples());
    for stated in [0, 4096, 1 << 30, u32::MAX] {
        let mut bytes = whole.clone();
        bytes[DATA_LENGTH].copy_from_slice(&stated.to_le_bytes());
        assert_eq!(read(&bytes), read(&whole), "{stated}");
    }
    assert_eq!(read(&whole[..DATA_LENGTH.end + 32_001]).unwrap().duration_s, 2.0);
}

#[test]
fn frames_can_start_anywhere() {
    let (_folder, path) = saved("sound.wav", plain(&samples()));
    let [whole, late] =
        [0.0, 1.0].map(|start_s| Sound::open(&path).unwrap().frames(Framing::default(), start_s));
    assert_eq!(late.unwrap().rows[1..], whole.unwrap().rows[6..]);
}

#[test]
fn unusable_sound_is_refused_with_its_cause() {
    let changed = |change: fn(usize, f32) -> f32| {
        plain(
            &samples()
                .into_iter()
                .enumerate()
                .map(|(index, sample)| change(index, sample))
                .collect::<Vec<_>>(),
        )
    };
    for (bytes, cause) in [
        (changed(|_, _| 0.0), "silent"),
        (changed(|_, _| 0.25), "silent"),
        (changed(|_, sample| 4.0 * sample), "clipped"),
        (
            changed(|index, sample| if (4000..16_000).contains(&index) { 0.0 } else { sample }),
            "for 1.5 s at 0.5 s",
        ),
        (encoded(3, 1, false, |_| f32::NAN.to_le_bytes().to_vec()), "damaged"),
        (encoded(0x11, 1, false, top_bytes::<1>), "compressed audio"),
        (encoded(1, 0, false, top_bytes::<2>), "does not describe"),
        (plain(&samples()[..800]), "lasts only 0.1 s"),
        (plain(&samples())[..30].to_vec(), "leads to no samples"),
        (b"\0\0\0\x20ftypM4A \0\0\0\0M4A mp42isom".to_vec(), "M4A audio"),
        (b"ID3\x04\0\0\0\0\0\0".to_vec(), "ffmpeg"),
        (b"time,x,y,z\n".to_vec(), "not a WAV"),
        (Vec::new(), "empty"),
    ] {
        let message = read(&bytes).unwrap_err();
        assert!(message.contains("sound.wav: ") && message.contains(cause), "{cause}: {message}");
    }
    assert!(
        read(&changed(|index, sample| if index < 12_000 { 0.0 } else { sample })).is_ok(),
        "a slow start"
    );
}

#[test]
fn sound_and_field_must_last_about_as_long() {
    let (_folder, wav) = saved("sound.wav", plain(&samples()));
    let open =
        |seconds: usize| Recording::open(&wav, &saved("field.csv", fields::phyphox(100 * seconds)).1, None);
    assert_eq!(open(20).unwrap().field.samples.len(), 2000);
    assert!(open(90).unwrap_err().to_string().contains("ran for 90 s and the microphone for 3 s"));
}
