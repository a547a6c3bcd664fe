//! Follows a folder that a camera fills with pictures.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, anyhow, ensure};
use layerguard_shape::{Frame, Image, SIDE, View, Watcher};

use super::{Log, Moment};
use crate::recognise::has_extension;
use crate::shape::pictures::END_MARK;
use crate::terminal::{count, escape, note};

const POLL: Duration = Duration::from_millis(100);
const DEFAULT_IDLE: Duration = Duration::from_mins(30);
/// A picture that cannot be read and has not changed for this long is damaged, not half written.
const WRITING_TIME: Duration = Duration::from_secs(5);
const MAX_PICTURE_BYTES: u64 = 128 << 20;

#[derive(clap::Args)]
#[command(next_help_heading = "For a folder of PNG or JPEG frames")]
pub struct Options {
    /// Where the camera is [default: all for 128x128 colour pictures, otherwise front]
    #[arg(long, value_enum)]
    view: Option<Camera>,
    /// The camera's picture of the empty bed [default: a plain background]
    #[arg(long, value_name = "FILE")]
    background: Option<PathBuf>,
    /// End when the newest frame is this old, such as 10s, or when a file named done appears [default: 30m]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    idle: Option<Duration>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Camera {
    /// Above the bed, seeing xy
    #[value(alias = "xy")]
    Top,
    /// Seeing xz
    #[value(alias = "xz")]
    Front,
    /// Seeing yz
    #[value(alias = "yz")]
    Side,
    /// The three views as red, green and blue, as `shape project` writes them
    All,
}

/// A file as it was when the folder was listed. One that is written again is a new frame.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Shot {
    name: OsString,
    modified: SystemTime,
    size: u64,
}

impl Options {
    pub fn is_unset(&self) -> bool {
        self.view.is_none() && self.background.is_none() && self.idle.is_none()
    }

    fn view_of(&self, image: &Image) -> Option<View> {
        match self.view {
            Some(Camera::All) => None,
            None if image.has_colour() && image.size() == (SIDE, SIDE) => None,
            Some(Camera::Top) => Some(View::Xy),
            Some(Camera::Front) | None => Some(View::Xz),
            Some(Camera::Side) => Some(View::Yz),
        }
    }
}

pub fn watch(folder: &Path, options: &Options, mut watcher: Watcher<Frame>, log: &mut Log) -> Result<()> {
    let background =
        |path: &Path| read(path).map_err(|cause| anyhow!("cannot use {}: {cause}", path.display()));
    let empty_bed = options.background.as_deref().map(background).transpose()?;
    let idle = options.idle.unwrap_or(DEFAULT_IDLE);
    let (mut seen, mut first_failures, mut damaged) = (HashMap::new(), HashMap::new(), 0);
    let (started, mut has_waited) = (SystemTime::now(), false);
    loop {
        // Looked for first, so that every frame from before the mark is in the listing.
        let has_ended = folder.join(END_MARK).exists();
        let shots = list(folder)?;
        let newest = shots.iter().map(|shot| shot.modified).max().unwrap_or(started);
        let mut is_unfinished = false;
        for shot in shots {
            if seen.get(&shot.name) == Some(&shot) {
                continue;
            }
            let name = shot.name.to_string_lossy().into_owned();
            match read(&folder.join(&shot.name)) {
                Ok(image) => {
                    let frame = Frame::seen(&image, options.view_of(&image), empty_bed.as_ref());
                    let frame = frame.map_err(|cause| anyhow!("{name}: {cause}"))?;
                    if !frame.is_empty() {
                        log.record(Moment::File(name), watcher.see(&frame)?)?;
                    }
                }
                // Later frames wait, since order matters.
                Err(_)
                    if first_failures.entry(shot.clone()).or_insert_with(Instant::now).elapsed()
                        < WRITING_TIME
                        && age(shot.modified) < WRITING_TIME =>
                {
                    is_unfinished = true;
                    break;
                }
                Err(cause) => {
                    note(&escape(&format!("warning: skipped {name}: {cause}")));
                    damaged += 1;
                }
            }
            if log.has_stopped() {
                return Ok(());
            }
            seen.insert(shot.name.clone(), shot);
        }
        // Working through a backlog takes time, in which more may have come.
        let is_idle = || {
            age(newest) >= idle
                && list(folder).is_ok_and(|shots| shots.iter().all(|shot| shot.modified <= newest))
        };
        if !is_unfinished && (has_ended || is_idle()) {
            break;
        }
        if !std::mem::replace(&mut has_waited, true) {
            note(&format!(
                "waiting for frames, until a file named {END_MARK} appears or none comes for {}",
                humantime::format_duration(idle)
            ));
        }
        thread::sleep(POLL);
    }
    ensure!(!seen.is_empty(), "the folder holds no PNG or JPEG frames");
    ensure!(damaged == 0, "{} could not be read", count(damaged, "frame"));
    Ok(())
}

fn age(time: SystemTime) -> Duration {
    time.elapsed().unwrap_or_default()
}

/// In the order of their names, with 9 before 10.
fn list(folder: &Path) -> Result<Vec<Shot>> {
    let entries = fs::read_dir(folder).map_err(|cause| anyhow!("cannot list it: {cause}"))?.flatten();
    let pictures = entries.filter(|entry| has_extension(&entry.path(), &["png", "jpg", "jpeg"]));
    let visible = pictures.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let shots = visible.filter_map(|entry| {
        let file = fs::metadata(entry.path()).ok().filter(fs::Metadata::is_file)?;
        Some(Shot { name: entry.file_name(), modified: file.modified().ok()?, size: file.len() })
    });
    let mut shots: Vec<_> = shots.collect();
    shots.sort_by_cached_key(|shot| natural_key(shot.name.as_encoded_bytes()));
    Ok(shots)
}

fn natural_key(name: &[u8]) -> Vec<(usize, Vec<u8>)> {
    let words = name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    words
        .map(|word| (if word[0].is_ascii_digit() { word.len() } else { usize::MAX }, word.to_vec()))
        .collect()
}

fn read(path: &Path) -> Result<Image> {
    Ok(Image::read(&crate::input::read(path, MAX_PICTURE_BYTES)?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_in_names_sort_by_value() {
        let mut names = ["shot10.jpg", "shot9.jpg", "shot100.jpg"];
        names.sort_by_key(|name| natural_key(name.as_bytes()));
        assert_eq!(names, ["shot9.jpg", "shot10.jpg", "shot100.jpg"]);
    }
}
