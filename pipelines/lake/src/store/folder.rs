//! A store in a folder. An object is written under a hidden name, synced, and then renamed into place.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures::{StreamExt, stream};
use tempfile::NamedTempFile;
use walkdir::WalkDir;

use super::error::optional;
use super::{Backend, ByteStream, Object, Revision, StoreError, Upload, past_the_end};
use crate::files::draft_in;

const DRAFTS: &str = ".drafts";
const LOCK: &str = ".lock";
const CHUNK_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub(super) struct Folder {
    root: Arc<Path>,
}

impl Folder {
    pub(super) fn new(root: &Path) -> Self {
        Self { root: root.into() }
    }

    /// Runs file calls off the runtime's threads, and names the key's path in their error.
    async fn run<T: Send + 'static>(
        &self,
        key: &str,
        calls: impl FnOnce(&Self, &Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (folder, path) = (self.clone(), self.root.join(key));
        let task = move || calls(&folder, &path).map_err(|cause| StoreError::from_io(&path, cause));
        tokio::task::spawn_blocking(task).await.map_err(|cause| StoreError::failed(key, cause))?
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        let drafts = self.root.join(DRAFTS);
        fs::create_dir_all(&drafts)?;
        draft_in(&drafts)
    }

    /// The folders that lead to `path`, from the nearest to the root.
    fn parents<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a Path> {
        path.ancestors().skip(1).take_while(|parent| parent.starts_with(&self.root))
    }

    fn publish(&self, mut draft: NamedTempFile, path: &Path) -> io::Result<()> {
        draft.as_file().sync_all()?;
        loop {
            let parent = fs::create_dir_all(path.parent().unwrap_or(path));
            match (parent, draft.persist(path)) {
                (_, Ok(_)) => break,
                // A `delete` removed the folder while it was empty.
                (parent, Err(failure)) if lost_folder(&parent, &failure) => draft = failure.file,
                (parent, Err(failure)) => return parent.and(Err(failure.error)),
            }
        }
        self.parents(path).try_for_each(|parent| File::open(parent)?.sync_all())
    }
}

fn lost_folder(created: &io::Result<()>, failure: &tempfile::PersistError) -> bool {
    let raced = created.as_ref().err().is_none_or(|cause| cause.kind() == ErrorKind::NotFound);
    raced && failure.error.kind() == ErrorKind::NotFound && failure.file.path().exists()
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

#[async_trait]
impl Backend for Folder {
    async fn writer(&self, key: &str) -> Result<Box<dyn Upload>, StoreError> {
        let file = Arc::new(self.run(key, |folder, _| folder.draft()).await?);
        Ok(Box::new(Draft { folder: self.clone(), key: key.to_owned(), file }))
    }

    async fn read(&self, key: &str, range: Option<Range<u64>>) -> Result<ByteStream, StoreError> {
        let open = |_: &Self, path: &Path| {
            let file = File::open(path)?;
            Ok((file.metadata()?.len(), Arc::new(file)))
        };
        let (size, file) = self.run(key, open).await?;
        let Range { start, end } = range.unwrap_or(0..size);
        if end > size {
            return Err(past_the_end(self.root.join(key).display()));
        }
        let (folder, key) = (self.clone(), key.to_owned());
        let chunks = stream::iter((start..end).step_by(CHUNK_BYTES as usize)).then(move |offset| {
            let (folder, key, file) = (folder.clone(), key.clone(), file.clone());
            let mut chunk = vec![0; CHUNK_BYTES.min(end - offset) as usize];
            let read =
                move |_: &Self, _: &Path| file.read_exact_at(&mut chunk, offset).map(|()| chunk.into());
            async move { folder.run(&key, read).await }
        });
        Ok(chunks.boxed())
    }

    async fn delete(&self, key: &str) -> Result<(), StoreError> {
        self.run(key, |folder, path| {
            unless_missing(fs::remove_file(path))?;
            // Stops at the first folder that still holds something.
            let _ =
                folder.parents(path).filter(|parent| **parent != *folder.root).try_for_each(fs::remove_dir);
            Ok(())
        })
        .await
    }

    async fn list(&self, prefix: &str) -> Result<Vec<Object>, StoreError> {
        self.run(prefix, |folder, path| {
            let mut objects = Vec::new();
            for entry in WalkDir::new(path).min_depth(1) {
                let entry = entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path())));
                let Some((file, path)) = unless_missing(entry.map_err(io::Error::from))? else { continue };
                let key = path.strip_prefix(&folder.root).ok().and_then(Path::to_str);
                if let Some(key) = key.filter(|key| file.is_file() && super::checked(key).is_ok()) {
                    let modified = file.modified()?.into();
                    objects.push(Object { key: key.to_owned(), size_bytes: file.len(), modified });
                }
            }
            Ok(objects)
        })
        .await
    }

    async fn is_empty(&self) -> Result<bool, StoreError> {
        self.run("", |_, root| {
            let names: Vec<_> =
                fs::read_dir(root)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<_>>()?;
            Ok(names.iter().all(|name| name.as_encoded_bytes().starts_with(b".") || name == "lost+found"))
        })
        .await
    }

    async fn load(&self, key: &str) -> Result<(Bytes, Revision), StoreError> {
        let content = Bytes::from(self.run(key, |_, path| fs::read(path)).await?);
        Ok((content.clone(), Revision(content)))
    }

    async fn swap(&self, key: &str, old: Option<Revision>, new: Bytes) -> Result<bool, StoreError> {
        self.run(key, move |folder, path| {
            let mut draft = folder.draft()?;
            draft.write_all(&new)?;
            // The kernel releases the lock when its holder dies.
            let lock = File::options().append(true).create(true).open(folder.root.join(LOCK))?;
            lock.lock()?;
            if unless_missing(fs::read(path))?.as_deref() != old.as_ref().map(|old| &old.0[..]) {
                return Ok(false);
            }
            folder.publish(draft, path).map(|()| true)
        })
        .await
    }

    async fn discard_unfinished(&self, before: DateTime<Utc>) -> Result<(), StoreError> {
        let discard = move |_: &Self, drafts: &Path| {
            for entry in fs::read_dir(drafts)? {
                let path: PathBuf = entry?.path();
                let modified = unless_missing(fs::metadata(&path).and_then(|draft| draft.modified()))?;
                if modified.is_some_and(|modified| DateTime::<Utc>::from(modified) < before) {
                    unless_missing(fs::remove_file(path))?;
                }
            }
            Ok(())
        };
        optional(self.run(DRAFTS, discard).await).map(drop)
    }
}

struct Draft {
    folder: Folder,
    key: String,
    file: Arc<NamedTempFile>,
}

#[async_trait]
impl Upload for Draft {
    async fn write(&mut self, bytes: Bytes) -> Result<(), StoreError> {
        let file = self.file.clone();
        self.folder.run(&self.key, move |_, _| file.as_file().write_all(&bytes)).await
    }

    async fn finish(self: Box<Self>) -> Result<(), StoreError> {
        let Self { folder, key, file } = *self;
        let file = Arc::into_inner(file).expect("every write has returned");
        folder.run(&key, move |folder, path| folder.publish(file, path)).await
    }
}
