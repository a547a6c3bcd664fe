//! The body of a request to a host. It has a declared length, so a host drops one that is cut short.
//!
//! Its end is kept back until the bytes have proved to be those that were scanned, and are still cleared.

use std::io;

use axum::body::Body;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use sha2::{Digest, Sha256};
use tokio::sync::watch;

use super::Cargo;
use crate::name::FileName;

/// How far a body has been taken. Its receivers are told of every piece.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Progress {
    Partial,
    Whole,
    /// The outcome has been settled without the end, so the end must never follow.
    Abandoned,
}

impl Progress {
    /// The first state after `Partial` is final. Gives the state that then holds.
    pub(super) fn advance(progress: &watch::Sender<Self>, next: Self) -> Self {
        progress.send_modify(|state| {
            if *state == Self::Partial {
                *state = next;
            }
        });
        *progress.borrow()
    }
}

pub(super) struct Payload {
    pub content_type: String,
    head: String,
    cargo: Cargo,
    tail: String,
}

impl Payload {
    pub(super) fn raw(cargo: Cargo) -> Self {
        Self {
            // Given `application/octet-stream`, PrusaLink on a Raspberry Pi fails, and deletes the file of that name.
            content_type: "text/x.gcode".to_owned(),
            head: String::new(),
            cargo,
            tail: String::new(),
        }
    }

    /// A form with those of `fields` that have a value, and then the file.
    pub(super) fn form(fields: &[(&str, &str)], name: &FileName, cargo: Cargo) -> Self {
        // No file can hold its own hash, so none can end its part early and add a field.
        let boundary = format!("lg{}", cargo.file.sha256);
        let part = |field: &str| format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{field}\"");
        let given = fields.iter().filter(|(_, value)| !value.is_empty());
        let mut head: String =
            given.map(|(field, value)| format!("{}\r\n\r\n{value}\r\n", part(field))).collect();
        head += &format!(
            "{}; filename=\"{name}\"\r\nContent-Type: application/octet-stream\r\n\r\n",
            part("file")
        );
        let content_type = format!("multipart/form-data; boundary={boundary}");
        Self { content_type, head, cargo, tail: format!("\r\n--{boundary}--\r\n") }
    }

    pub(super) fn len(&self) -> u64 {
        (self.head.len() + self.tail.len()) as u64 + self.cargo.file.size
    }

    pub(super) fn into_body(self, progress: watch::Sender<Progress>) -> Body {
        let Self { head, cargo: Cargo { file, last_check }, tail, .. } = self;
        let start =
            (file.chunks().boxed(), Sha256::new(), Bytes::from(head), (file.sha256, last_check, tail));
        // One piece behind the file, so that the last is still in hand when the file ends.
        let pieces = stream::try_unfold(Some(start), |state| async {
            let Some((mut chunks, mut hasher, in_hand, ending)) = state else { return Ok(None) };
            if let Some(chunk) = chunks.try_next().await? {
                hasher.update(&chunk);
                return Ok(Some(((in_hand, Progress::Partial), Some((chunks, hasher, chunk, ending)))));
            }
            let (sha256, last_check, tail) = ending;
            if hex::encode(hasher.finalize()) != sha256 {
                return Err(io::Error::other("the bytes are no longer those that were scanned"));
            }
            last_check.await.map_err(io::Error::other)?;
            Ok(Some((([&in_hand, tail.as_bytes()].concat().into(), Progress::Whole), None)))
        });
        Body::from_stream(pieces.map(move |next: io::Result<(Bytes, Progress)>| {
            let (piece, reached) = next?;
            match Progress::advance(&progress, reached) {
                Progress::Abandoned => Err(io::Error::other("the transfer was given up")),
                _ => Ok(piece),
            }
        }))
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;
    use crate::spool::SpoolWriter;

    /// What a host would get of a file of 1 MB, and whether that counts as whole.
    async fn sent(is_intact: bool, last_check: Result<(), String>, progress: Progress) -> (usize, bool) {
        let mut writer = SpoolWriter::new(&std::env::temp_dir()).unwrap();
        writer.write(&vec![b';'; 1_000_000]).await.unwrap();
        let mut file = writer.finish().await.unwrap();
        if !is_intact {
            file.sha256 = "0".repeat(64);
        }
        let (progress, seen) = watch::channel(progress);
        let body = Payload::raw(Cargo { file, last_check: async { last_check }.boxed() }).into_body(progress);
        let pieces: Vec<_> = body.into_data_stream().collect().await;
        (pieces.iter().flatten().map(Bytes::len).sum(), *seen.borrow() == Progress::Whole)
    }

    #[tokio::test]
    async fn the_end_is_sent_only_of_the_scanned_bytes_while_they_are_cleared() {
        assert_eq!(sent(true, Ok(()), Progress::Partial).await, (1_000_000, true));
        for (bytes, is_whole) in [
            sent(false, Ok(()), Progress::Partial).await,
            sent(true, Err("revoked".to_owned()), Progress::Partial).await,
            sent(true, Ok(()), Progress::Abandoned).await,
        ] {
            assert!(bytes < 1_000_000 && !is_whole);
        }
    }
}
