//! Replays a file's parts layer by layer, or follows G-code as it arrives.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use layerguard_gcode::{Error::TooLarge, MAX_FILE_BYTES};
use layerguard_shape::{
    MAX_PARTS, Part, Parts, PlateParts, Projection, Recogniser, Watcher, frame_heights, layer_heights,
    read_parts,
};

use super::{Log, Moment};
use crate::input;
use crate::shape::read_plates;

const CHUNK_BYTES: usize = 64 << 10;
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
/// Each look reads all that has come, so the pause after it is this many times as long.
const PAUSE_PER_LOOK: u32 = 4;

pub fn watch(source: &Path, recogniser: &Recogniser, threshold: Option<f32>, log: &mut Log) -> Result<()> {
    let watcher = recogniser.watcher().with_threshold(threshold);
    let mut replay = Replay { recogniser, watcher, log, first_unlogged_layer: 0 };
    if input::is_dash(source) { replay.follow_standard_input() } else { replay.finish(&read_plates(source)?) }
}

struct Replay<'a> {
    recogniser: &'a Recogniser,
    /// One that has seen nothing.
    watcher: Watcher<'a, Projection>,
    log: &'a mut Log,
    first_unlogged_layer: usize,
}

impl Replay<'_> {
    fn follow_standard_input(&mut self) -> Result<()> {
        let chunks = read_in_background();
        let (mut text, mut looked_at, mut next_look) = (Vec::new(), 0, Instant::now() + SHORTEST_PAUSE);
        while !self.log.has_stopped() {
            match chunks.recv_timeout(SHORTEST_PAUSE) {
                Ok(chunk) => text.extend(chunk?),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return self.finish(&read_parts(&text[..])?),
            }
            ensure!(text.len() as u64 <= MAX_FILE_BYTES, TooLarge);
            let start = Instant::now();
            if start >= next_look && text.len() > looked_at {
                looked_at = text.len();
                let whole_lines =
                    text.iter().rposition(|byte| b"\r\n".contains(byte)).map_or(0, |end| end + 1);
                // What cannot be read yet, such as half an archive, is judged when it ends.
                if let Ok([plate]) = read_parts(&text[..whole_lines]).as_deref() {
                    self.play(&plate.parts, false)?;
                }
                next_look = Instant::now() + SHORTEST_PAUSE.max(start.elapsed() * PAUSE_PER_LOOK);
            }
        }
        Ok(())
    }

    fn finish(&mut self, plates: &[PlateParts]) -> Result<()> {
        for plate in plates {
            self.play(&plate.parts, true)?;
            if self.log.has_stopped() {
                break;
            }
            ensure!(plate.parts.unread == 0, "it has more than the limit of {MAX_PARTS} parts; split it");
            self.first_unlogged_layer = 0;
        }
        Ok(())
    }

    /// Gives each reading of each part a watcher of its own, and logs the most weapon-like part of each step.
    fn play(&mut self, Parts { parts, .. }: &Parts, is_whole: bool) -> Result<()> {
        let mut steps: BTreeMap<usize, Vec<(usize, f32)>> = BTreeMap::new();
        for (index, part) in parts.iter().enumerate() {
            let first = part.place.as_ref().map_or(0, |place| *place.layers.start());
            let heights = layer_heights(part);
            // The top layer of what is still arriving may be half done.
            for (done, z_mm) in frame_heights(&heights).filter(|&(done, _)| is_whole || done < heights.len())
            {
                steps.entry(first + done - 1).or_default().push((index, z_mm));
            }
        }
        let start = |part: &Part| Vec::from_iter(part.readings().map(|_| self.watcher.clone()));
        let mut watchers: Vec<_> = parts.iter().map(start).collect();
        for (layer, frames) in steps {
            let mut answers = Vec::new();
            for (index, z_mm) in frames {
                for (watcher, solid) in watchers[index].iter_mut().zip(parts[index].readings()) {
                    answers.push((index + 1, watcher.see(&Projection::so_far(solid, z_mm))?));
                }
                // What a scan would hold must not end without a stop.
                if z_mm == f32::INFINITY {
                    let whole = self.recogniser.classify_parts(&parts[index..=index])?;
                    answers.extend(
                        whole
                            .into_iter()
                            .filter(|answer| answer.weapon_like)
                            .map(|answer| (index + 1, answer)),
                    );
                }
            }
            let gravest = answers
                .into_iter()
                .max_by_key(|(_, answer)| (answer.weapon_like, answer.weapon_score.to_bits()));
            let Some((part, answer)) = gravest else { continue };
            if layer >= self.first_unlogged_layer || answer.weapon_like {
                self.first_unlogged_layer = layer + 1;
                self.log.record(Moment::Layer { layer, part }, answer)?;
            }
            if answer.weapon_like {
                break;
            }
        }
        Ok(())
    }
}

/// The channel closes at the end of the input.
fn read_in_background() -> mpsc::Receiver<io::Result<Vec<u8>>> {
    let (sender, chunks) = mpsc::sync_channel(64);
    thread::spawn(move || {
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            let chunk = io::stdin().read(&mut buffer).map(|length| buffer[..length].to_vec());
            if chunk.as_ref().is_ok_and(Vec::is_empty) || sender.send(chunk).is_err() {
                break;
            }
        }
    });
    chunks
}
