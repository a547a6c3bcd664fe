//! Sends a file to a print host.
//!
//! The upload and the start are one request, so no other file can take the name between the two, and the host
//! applies its own rule on when it is free to print.

mod body;
mod link;
mod moonraker;
mod octoprint;
mod prusalink;

use std::time::Duration;

use futures::future::BoxFuture;
use layerguard_protocol::v1::DeliveryOutcome;

use self::link::Link;
use crate::config::{HostKind, Printer, PrinterError};
use crate::name::{self, FileName};
use crate::spool::Spool;

pub(crate) struct Host {
    pub kind: HostKind,
    link: Link,
    /// PrusaLink's.
    storage: String,
    /// With no slash at either end.
    folder: String,
}

pub(crate) struct Cargo {
    pub file: Spool,
    /// Asked when all but the file's end has been sent. An error keeps the end back, with that reason.
    pub last_check: BoxFuture<'static, Result<(), String>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Intent {
    /// What the sender has just asked for. Like a direct upload, it replaces a file of the same name.
    Now {
        select: bool,
        start: bool,
    },
    Later {
        overwrite: bool,
    },
}

impl Intent {
    fn selects(self) -> bool {
        matches!(self, Self::Now { select: true, .. })
    }

    fn starts(self) -> bool {
        matches!(self, Self::Now { start: true, .. })
    }

    fn overwrites(self) -> bool {
        !matches!(self, Self::Later { overwrite: false })
    }
}

/// What became of a transfer.
#[derive(Debug)]
pub(crate) struct Receipt {
    pub outcome: DeliveryOutcome,
    /// On the host.
    pub path: String,
    pub selected: bool,
    /// `None` if a start was asked for and may have been made.
    pub started: Option<bool>,
    /// It failed because it was not to overwrite a file.
    pub is_name_taken: bool,
    /// Never holds the host's key.
    pub detail: String,
}

impl Receipt {
    pub(crate) fn failed(detail: impl Into<String>) -> Self {
        Self {
            outcome: DeliveryOutcome::Failed,
            path: String::new(),
            selected: false,
            started: Some(false),
            is_name_taken: false,
            detail: detail.into(),
        }
    }

    fn unconfirmed(detail: impl Into<String>) -> Self {
        Self { outcome: DeliveryOutcome::Unconfirmed, started: None, ..Self::failed(detail) }
    }

    fn name_taken() -> Self {
        Self { is_name_taken: true, ..Self::failed("the host has a file of that name") }
    }

    /// `path` is the host's word on where the file lies, if it gave one.
    fn delivered(path: Option<&str>, started: bool) -> Self {
        let path = path.unwrap_or_default().to_owned();
        Self { outcome: DeliveryOutcome::Delivered, path, started: Some(started), ..Self::failed("") }
    }
}

impl Host {
    pub(crate) fn new(printer: &Printer, timeout: Duration) -> Result<Self, PrinterError> {
        let prusa_settings =
            [("password", printer.password.is_some()), ("storage", printer.storage.is_some())];
        if let Some((setting, _)) = prusa_settings.into_iter().find(|&(_, is_set)| is_set)
            && printer.host != HostKind::PrusaLink
        {
            return Err(PrinterError::OnlyPrusaLink(setting));
        }
        let folder = printer.folder.trim_matches('/');
        if !folder.is_empty() && !folder.split('/').all(name::is_folder) {
            return Err(PrinterError::Folder);
        }
        let storage = printer.storage.as_deref().unwrap_or("usb").trim_matches('/');
        if !name::is_folder(storage) {
            return Err(PrinterError::Storage);
        }
        let link = Link::new(printer, timeout)?;
        Ok(Self { kind: printer.host, link, storage: storage.to_owned(), folder: folder.to_owned() })
    }

    pub(crate) fn path_of(&self, name: &FileName) -> String {
        if self.folder.is_empty() { name.to_string() } else { format!("{}/{name}", self.folder) }
    }

    pub(crate) async fn send(&self, cargo: Cargo, name: &FileName, intent: Intent) -> Receipt {
        let (Ok(mut receipt) | Err(mut receipt)) = match self.kind {
            HostKind::OctoPrint => octoprint::send(self, cargo, name, intent).await,
            HostKind::Moonraker => moonraker::send(self, cargo, name, intent).await,
            HostKind::PrusaLink => prusalink::send(self, cargo, name, intent).await,
        };
        if receipt.path.is_empty() || receipt.path.contains(char::is_control) {
            receipt.path = self.path_of(name);
        }
        if !intent.starts() {
            receipt.started.get_or_insert(false);
        }
        receipt
    }
}
