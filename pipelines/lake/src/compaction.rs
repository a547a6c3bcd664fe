//! Chooses which files to merge.

use std::collections::BTreeMap;

use chrono::NaiveDate;

use crate::files::DataFile;

/// Files are merged when this many of like size have gathered, so a row is rewritten only a few times.
const FAN_IN: usize = 16;
/// Files below this count as one size, since opening them costs more than reading them.
const SMALL_BYTES: u64 = 64 << 10;
/// A merge takes no more than this, and a file of half this size is final.
const MERGE_BYTES: u64 = 256 << 20;
const MERGE_FILES: usize = 1000;

/// The groups of `files` that are worth a [`merge`](crate::merge) each. A group has two or more files, all
/// of one table and day. A day before `today` is merged as far as it goes.
pub fn plan_merges(files: &[DataFile], today: NaiveDate) -> Vec<Vec<DataFile>> {
    let mut tiers = BTreeMap::<_, Vec<&DataFile>>::new();
    for file in files.iter().filter(|file| file.size_bytes < MERGE_BYTES / 2) {
        let size_class = (file.size_bytes / SMALL_BYTES).checked_ilog(FAN_IN as u64);
        tiers.entry((file.day, file.table, size_class.filter(|_| file.day >= today))).or_default().push(file);
    }
    tiers.retain(|&(day, ..), files| day < today || files.len() >= FAN_IN);

    let mut merges = Vec::new();
    for files in tiers.into_values() {
        let (mut group, mut bytes) = (Vec::new(), 0);
        for file in files {
            if group.len() == MERGE_FILES || bytes + file.size_bytes > MERGE_BYTES {
                merges.push(std::mem::take(&mut group));
                bytes = 0;
            }
            bytes += file.size_bytes;
            group.push(file.clone());
        }
        merges.push(group);
    }
    merges.retain(|group| group.len() > 1);
    merges
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tables::Table;

    #[test]
    fn a_busy_day_keeps_few_files_and_rewrites_each_byte_a_few_times() {
        let day: NaiveDate = "2026-03-14".parse().unwrap();
        let mut keys = (0..).map(|number: u32| number.to_string());
        let mut file = |size_bytes| DataFile {
            table: Table::Layers,
            day,
            key: keys.next().unwrap(),
            size_bytes,
            rows: 1,
        };
        let (mut files, mut rewritten) = (Vec::new(), 0);
        for _ in 0..20_000 {
            files.push(file(20_000));
            for group in plan_merges(&files, day) {
                let bytes = group.iter().map(|file| file.size_bytes).sum();
                files.retain(|file| !group.contains(file));
                files.push(file(bytes));
                rewritten += bytes;
            }
            assert!(files.len() <= 4 * FAN_IN);
        }
        assert!(rewritten <= 4 * 20_000 * 20_000);

        let closing = plan_merges(&files, day.succ_opt().unwrap());
        assert!(
            closing.iter().all(|group| group.iter().map(|file| file.size_bytes).sum::<u64>() <= MERGE_BYTES)
        );
        assert!(files.len() - closing.concat().len() + closing.len() <= 3);
    }
}
