//! Picks the G-code out of a sliced 3MF or a UFP, and makes sure that there is no other.

use std::collections::{BTreeMap, HashSet};

use md5::Md5;
use xmlparser::{Token, Tokenizer};

use super::Container::Zip;
use super::stowaway::{self, CommandWatch};
use super::zip::{self, Entry};
use super::{Container, Plate};
use crate::foreign::{self, EXPORT_TEXT, NOT_FILAMENT, UNPACK};
use crate::snapshot::{MAX_BYTES_IN_MEMORY, Spool};
use crate::{Error, Snapshot};

/// Bambu Studio allows 36.
const MAX_PLATES: u64 = 100;
/// Of an entry that has to be read whole.
const MAX_NOTE_BYTES: u64 = 8 << 20;
const UFP_GCODE: &str = "3d/model.gcode";
const PRINT_EXTENSIONS: [&str; 7] = [".gcode", ".gco", ".gc", ".g", ".gx", ".bgcode", ".nc"];
/// The slicer's record of what a user inserted at some layer. It quotes commands that are in the plate too.
const INSERTED_GCODE: &str = "metadata/custom_gcode_per_layer.xml";

pub(super) fn unpack(file: &Snapshot) -> Result<Vec<Plate>, Error> {
    let entries = zip::entries(file)?;
    let plates = plate_entries(&entries)?;
    for entry in entries.iter().filter(|entry| plate_named(&entry.name).is_none()) {
        refuse_gcode_in(file, entry)?;
        if entry.name.ends_with(".rels") || entry.name == "metadata/model_settings.config" {
            refuse_other_targets(entry, &read_note(file, entry)?)?;
        }
    }
    refuse_second_directory(file, plates.len())?;
    let unpack_plate = |(&number, entry): (&Option<u32>, &&Entry)| {
        let mut gcode = Spool::new(MAX_BYTES_IN_MEMORY / plates.len() as u64);
        entry.read(file, |text| Ok(gcode.push(text)?))?;
        let gcode = gcode.finish();
        let sidecar = entries.iter().find(|other| other.name.strip_suffix(".md5") == Some(&entry.name));
        let stated = sidecar.map(|sidecar| read_note(file, sidecar)).transpose()?.unwrap_or_default();
        let is_edited = match stated.trim_start_matches('\u{feff}').split_whitespace().next() {
            Some(md5) => !md5.eq_ignore_ascii_case(&gcode.hash::<Md5>()?),
            None => false,
        };
        Ok(Plate { number, gcode, is_edited })
    };
    plates.iter().map(unpack_plate).collect()
}

/// The plate that an entry of this name holds. A UFP's has no number.
fn plate_named(name: &str) -> Option<Option<u32>> {
    if name == UFP_GCODE {
        return Some(None);
    }
    name.strip_prefix("metadata/plate_")?.strip_suffix(".gcode")?.parse().ok().map(Some)
}

fn has_print_name(name: &str) -> bool {
    // Some readers stop at a NUL, and some drop trailing dots and spaces.
    let name = name.split('\0').next().unwrap_or(name).trim_end_matches(['.', ' ']);
    PRINT_EXTENSIONS.iter().any(|extension| name.ends_with(extension))
}

fn plate_entries(entries: &[Entry]) -> Result<BTreeMap<Option<u32>, &Entry>, Error> {
    let (mut plates, mut names) = (BTreeMap::new(), HashSet::new());
    let mut duplicate = None;
    for entry in entries {
        let is_second_plate =
            plate_named(&entry.name).and_then(|plate| plates.insert(plate, entry)).is_some();
        if !names.insert(&entry.name) || is_second_plate {
            duplicate = Some(entry);
        }
    }
    if plates.is_empty() {
        return Err(without_gcode(entries));
    }
    if let Some(entry) = duplicate {
        return Err(Error::Hidden(format!("a duplicate of {}", entry.label)));
    }
    if plates.len() > 1 && plates.contains_key(&None) {
        return Err(Error::Hidden("G-code both as a UFP and as a 3MF".to_owned()));
    }
    if plates.len() as u64 > MAX_PLATES {
        return Err(Zip.past_limit(MAX_PLATES, "plates"));
    }
    Ok(plates)
}

/// Says what an archive with no plate is.
fn without_gcode(entries: &[Entry]) -> Error {
    let has = |ending: &str| entries.iter().any(|entry| entry.name.ends_with(ending));
    if has("prusaslicer.ini") || has("config.ini") && has(".png") {
        foreign::error("a job for a resin printer", NOT_FILAMENT)
    } else if has(".jsontoolpath") {
        foreign::error("a MakerBot job", EXPORT_TEXT)
    } else if entries.iter().any(|entry| has_print_name(&entry.name)) {
        foreign::error("a ZIP archive with G-code where neither a sliced 3MF nor a UFP keeps it", UNPACK)
    } else if has(".model") {
        let advice =
            "slice it and export the result (in Bambu Studio and OrcaSlicer, \"Export plate sliced file\")";
        foreign::error("an unsliced 3MF project or mesh", advice)
    } else if has("ufp_global.json") {
        Zip.damaged("it is a UFP with no entry \"3D/model.gcode\"")
    } else {
        foreign::error("a ZIP archive that is neither a sliced 3MF nor a UFP", UNPACK)
    }
}

/// A directory can lie inside an entry or a comment, for a reader that finds the archive's end in another way.
fn refuse_second_directory(file: &Snapshot, plates: usize) -> Result<(), Error> {
    let (mut records, mut plates_listed) = (0, 0);
    stowaway::for_each_listed_name(file, |name| {
        records += 1;
        plates_listed += usize::from(has_print_name(&zip::canonical_name(name)));
        if plates_listed > plates || records > 2 * zip::MAX_ENTRIES {
            return Err(Error::Hidden("a second ZIP directory".to_owned()));
        }
        Ok(())
    })
}

fn refuse_gcode_in(file: &Snapshot, entry: &Entry) -> Result<(), Error> {
    if has_print_name(&entry.name) || entry.alias.as_deref().is_some_and(has_print_name) {
        return Err(Error::Hidden(format!("G-code outside its plates, in {}", entry.label)));
    }
    let (mut watch, mut head) = (CommandWatch::default(), Vec::new());
    entry.read(file, |bytes| {
        head.extend(bytes.iter().take(Container::SIGNATURE_BYTES - head.len()));
        watch.push(bytes);
        Ok(())
    })?;
    match Container::of(&head) {
        Some(container) => Err(Error::Hidden(format!("a nested {container} in {}", entry.label))),
        None if entry.name == INSERTED_GCODE && entry.is_deflated => Ok(()),
        None => watch.finish(&entry.label),
    }
}

/// A printer may look up which entry to run, in place of going by the usual name.
fn refuse_other_targets(entry: &Entry, xml: &str) -> Result<(), Error> {
    let (mut names_gcode, mut target) = (false, "");
    for token in Tokenizer::from(xml) {
        match token.map_err(|_| Zip.damaged(format!("{} is not valid XML", entry.label)))? {
            Token::ElementStart { .. } => (names_gcode, target) = (false, ""),
            Token::Attribute { local, value, .. } => match (local.as_str(), value.as_str()) {
                // A character reference could spell either word.
                ("key", key) => names_gcode |= key == "gcode_file" || key.contains("&#"),
                ("Type", kind) => names_gcode |= kind.ends_with("/gcode") || kind.contains("&#"),
                ("value" | "Target", value) => target = value,
                _ => {}
            },
            _ => {}
        }
        if names_gcode && !target.is_empty() && plate_named(&zip::canonical_name(target.as_bytes())).is_none()
        {
            return Err(Error::Hidden(format!("a pointer to G-code outside its plates, in {}", entry.label)));
        }
    }
    Ok(())
}

fn read_note(file: &Snapshot, entry: &Entry) -> Result<String, Error> {
    if entry.size > MAX_NOTE_BYTES {
        return Err(Zip.past_limit(MAX_NOTE_BYTES >> 20, "MiB in an entry of metadata"));
    }
    let mut note = Vec::new();
    entry.read(file, |bytes| {
        note.extend_from_slice(bytes);
        Ok(())
    })?;
    Ok(String::from_utf8_lossy(&note).into_owned())
}
