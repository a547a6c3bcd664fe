//! Pages of lists whose entries are numbered. New entries never shift a later page.

use crate::error::{Error, Result};

const DEFAULT_SIZE: u32 = 100;
const MAX_SIZE: u32 = 1000;

pub(super) struct Page {
    pub before_seq: i64,
    size: u32,
}

impl Page {
    pub(super) fn new(size: u32, token: &str) -> Result<Self> {
        let before_seq = match token {
            "" => i64::MAX,
            token => {
                token.parse().map_err(|_| Error::invalid("page_token is not one that this service gave"))?
            }
        };
        Ok(Self { before_seq, size: if size == 0 { DEFAULT_SIZE } else { size.min(MAX_SIZE) } })
    }

    /// One more than fits, to learn whether another page follows.
    pub(super) fn limit(&self) -> u32 {
        self.size + 1
    }

    /// The page's entries and the next page's token.
    pub(super) fn cut<T>(&self, mut numbered: Vec<(i64, T)>) -> (Vec<T>, String) {
        let has_more = numbered.len() > self.size as usize;
        numbered.truncate(self.size as usize);
        let token = numbered.last().filter(|_| has_more).map(|(seq, _)| seq.to_string());
        (numbered.into_iter().map(|(_, entry)| entry).collect(), token.unwrap_or_default())
    }
}
