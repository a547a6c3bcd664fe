//! The WAV container. It is read here because phones leave its lengths wrong, which the crates refuse.

use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

use super::Fault;

const PCM: u16 = 1;
const FLOAT: u16 = 3;
const EXTENSIBLE: u16 = 0xfffe;
const MOST_CHUNKS: usize = 1000;

/// Where the samples are, and how they are stored.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub rate_hz: u32,
    pub channels: usize,
    encoding: Encoding,
    /// The bytes of one sample of every channel.
    pub block_bytes: usize,
    pub data_start: u64,
    pub blocks: u64,
}

#[derive(Clone, Copy, Debug)]
enum Encoding {
    Unsigned8,
    Signed16,
    Signed24,
    Signed32,
    Float32,
    Float64,
}

impl Layout {
    pub fn read(file: &mut (impl Read + Seek), head: &[u8]) -> Result<Self, Fault> {
        if !matches!(
            head,
            [b'R', b'I' | b'F', b'F' | b'6', b'F' | b'4', _, _, _, _, b'W', b'A', b'V', b'E', ..]
        ) {
            return Err(other_format(head));
        }
        let file_bytes = file.seek(SeekFrom::End(0))?;
        let mut format = Vec::new();
        let mut at = 12;
        for _ in 0..MOST_CHUNKS {
            let Some((name, stated)) = chunk_at(file, at)? else { break };
            at += 8;
            if &name == b"data" {
                return Self::new(&format, at, data_bytes(file, at, stated, file_bytes)?);
            }
            if &name == b"fmt " {
                file.by_ref().take(stated.min(40)).read_to_end(&mut format)?;
            }
            at += stated.next_multiple_of(2);
        }
        Err(Fault::WavHeader("it leads to no samples"))
    }

    fn new(format: &[u8], data_start: u64, data_bytes: u64) -> Result<Self, Fault> {
        let words: Vec<u16> = format.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
        let &[tag, channels @ 1..=u16::MAX, rate_low, rate_high, _, _, block_bytes, ..] = words.as_slice()
        else {
            return Err(Fault::WavHeader("it does not describe the samples"));
        };
        let tag = if tag == EXTENSIBLE { words.get(12).copied().unwrap_or(tag) } else { tag };
        let encoding = match (tag, block_bytes / channels, block_bytes % channels) {
            (PCM, 1, 0) => Encoding::Unsigned8,
            (PCM, 2, 0) => Encoding::Signed16,
            (PCM, 3, 0) => Encoding::Signed24,
            (PCM, 4, 0) => Encoding::Signed32,
            (FLOAT, 4, 0) => Encoding::Float32,
            (FLOAT, 8, 0) => Encoding::Float64,
            (PCM | FLOAT, ..) => return Err(Fault::WavHeader("its sample size is impossible")),
            _ => return Err(Fault::AudioFormat("compressed".into())),
        };
        Ok(Self {
            rate_hz: u32::from(rate_high) << 16 | u32::from(rate_low),
            channels: channels.into(),
            encoding,
            block_bytes: block_bytes.into(),
            data_start,
            blocks: data_bytes / u64::from(block_bytes),
        })
    }

    /// The samples of whole blocks, with the channels still interleaved and full scale at ±1.
    pub fn decode(&self, bytes: &[u8]) -> Vec<f32> {
        fn each<const N: usize>(bytes: &[u8], sample: impl Fn([u8; N]) -> f32) -> Vec<f32> {
            bytes.as_chunks().0.iter().copied().map(sample).collect()
        }
        let signed = |bytes| i32::from_le_bytes(bytes) as f32 / -(i32::MIN as f32);
        match self.encoding {
            Encoding::Unsigned8 => each(bytes, |[a]| signed([0, 0, 0, a ^ 0x80])),
            Encoding::Signed16 => each(bytes, |[a, b]| signed([0, 0, a, b])),
            Encoding::Signed24 => each(bytes, |[a, b, c]| signed([0, a, b, c])),
            Encoding::Signed32 => each(bytes, signed),
            Encoding::Float32 => each(bytes, f32::from_le_bytes),
            Encoding::Float64 => each(bytes, |bytes| f64::from_le_bytes(bytes) as f32),
        }
    }
}

/// A recorder that was killed leaves the length at zero or stale, and one that streams leaves it at the maximum.
/// So the stated length holds only if another chunk follows it. Otherwise the samples run to the file's end.
fn data_bytes(file: &mut (impl Read + Seek), start: u64, stated: u64, file_bytes: u64) -> io::Result<u64> {
    let end = start + stated.next_multiple_of(2);
    let is_chunk = |(name, bytes): ([u8; 4], u64)| {
        let is_named = name.iter().all(|&byte| byte.is_ascii_alphanumeric() || b" _".contains(&byte));
        is_named && end + 8 + bytes <= file_bytes
    };
    let holds = end == file_bytes || chunk_at(file, end)?.is_some_and(is_chunk);
    Ok(if holds { stated } else { file_bytes - start })
}

fn chunk_at(file: &mut (impl Read + Seek), at: u64) -> io::Result<Option<([u8; 4], u64)>> {
    file.seek(SeekFrom::Start(at))?;
    let mut header = Vec::new();
    file.by_ref().take(8).read_to_end(&mut header)?;
    Ok(match header.as_chunks().0 {
        &[name, bytes] => Some((name, u32::from_le_bytes(bytes).into())),
        _ => None,
    })
}

fn other_format(head: &[u8]) -> Fault {
    use infer::MatcherType::{Audio, Video};
    match infer::get(head) {
        _ if head.starts_with(b"caff") => Fault::AudioFormat("CAF".into()),
        Some(kind) if kind.extension() == "wav" => Fault::NotWav,
        Some(kind) if matches!(kind.matcher_type(), Audio | Video) => {
            Fault::AudioFormat(kind.extension().to_uppercase())
        }
        _ if head.get(4..8) == Some(b"ftyp") => Fault::AudioFormat("MPEG-4".into()),
        _ => Fault::NotWav,
    }
}

/// Writes `count` mono samples as 16-bit WAV.
pub fn write_wav(
    output: impl Write,
    rate_hz: u32,
    count: usize,
    samples: impl IntoIterator<Item = f32>,
) -> io::Result<()> {
    let data_bytes = u32::try_from(2 * count).unwrap_or(u32::MAX);
    let header: [&[u8]; _] = [
        b"RIFF",
        &data_bytes.saturating_add(36).to_le_bytes(),
        b"WAVEfmt \x10\0\0\0\x01\0\x01\0",
        &rate_hz.to_le_bytes(),
        &(2 * rate_hz).to_le_bytes(),
        b"\x02\0\x10\0data",
        &data_bytes.to_le_bytes(),
    ];
    let mut output = BufWriter::new(output);
    output.write_all(&header.concat())?;
    for sample in samples {
        output.write_all(&((sample * 32768.0).round() as i16).to_le_bytes())?;
    }
    output.flush()
}
