//! A TCP proxy that balances connections over servers, and breaks them on demand.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};

use super::{RUNTIME, block_on, wait_for};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    ToServer,
    ToClient,
}

pub struct Proxy {
    address: SocketAddr,
    shared: Arc<Shared>,
    listener: JoinHandle<()>,
}

#[derive(Default)]
struct Shared {
    /// Each change closes the connections that are open.
    cuts: watch::Sender<()>,
    /// How many more bytes may pass in each [`Direction`]. `None` is any number.
    allowances: watch::Sender<[Option<usize>; 2]>,
    /// The direction in which bytes were last held back.
    held: Mutex<Option<Direction>>,
    connections: AtomicUsize,
}

impl Proxy {
    /// Connections go to each of `servers` in turn, passing over those that refuse.
    pub fn to(servers: &[SocketAddr]) -> Self {
        let listener = block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        let shared = Arc::new(Shared::default());
        let listener = RUNTIME.spawn(accept(listener, servers.to_vec(), shared.clone()));
        Self { address, shared, listener }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// How many connections have been made.
    pub fn connections(&self) -> usize {
        self.shared.connections.load(SeqCst)
    }

    /// Lets `bytes` more pass in one direction, and then holds the rest back without closing anything.
    pub fn hold_after(&self, direction: Direction, bytes: usize) {
        *self.shared.held.lock().unwrap() = None;
        self.shared.allowances.send_modify(|allowances| allowances[direction as usize] = Some(bytes));
    }

    /// Passes nothing more, like a cable that has been pulled.
    pub fn black_hole(&self) {
        self.hold_after(Direction::ToServer, 0);
        self.hold_after(Direction::ToClient, 0);
    }

    pub fn is_holding(&self, direction: Direction) -> bool {
        *self.shared.held.lock().unwrap() == Some(direction)
    }

    #[track_caller]
    pub fn wait_until_holding(&self, direction: Direction) {
        wait_for("the proxy holds bytes back", || self.is_holding(direction).then_some(()));
    }

    /// Passes everything again, starting with what was held back.
    pub fn release(&self) {
        self.shared.allowances.send_replace([None; 2]);
    }

    /// Closes every open connection and discards what was held back. New connections work.
    pub fn cut(&self) {
        self.shared.cuts.send_replace(());
        self.release();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.listener.abort();
    }
}

async fn accept(listener: TcpListener, mut servers: Vec<SocketAddr>, shared: Arc<Shared>) {
    let mut connections = JoinSet::new();
    while let Ok((client, _)) = listener.accept().await {
        shared.connections.fetch_add(1, SeqCst);
        connections.spawn(connect(client, servers.clone(), shared.clone()));
        servers.rotate_left(1);
    }
}

async fn connect(client: TcpStream, servers: Vec<SocketAddr>, shared: Arc<Shared>) -> std::io::Result<()> {
    let mut cuts = shared.cuts.subscribe();
    let server = TcpStream::connect(&servers[..]).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((from_client, to_client), (from_server, to_server)) = (client.into_split(), server.into_split());
    tokio::select! {
        biased;
        _ = cuts.changed() => Ok(()),
        ended = relay(from_client, to_server, Direction::ToServer, &shared) => ended,
        ended = relay(from_server, to_client, Direction::ToClient, &shared) => ended,
    }
}

async fn relay(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    direction: Direction,
    shared: &Shared,
) -> std::io::Result<()> {
    let mut allowances = shared.allowances.subscribe();
    let mut buffer = vec![0; 64 << 10];
    loop {
        let length = from.read(&mut buffer).await?;
        if length == 0 {
            return Ok(());
        }
        let mut waiting = &buffer[..length];
        while !waiting.is_empty() {
            let mut passing = waiting.len();
            allowances.mark_unchanged();
            shared.allowances.send_if_modified(|allowances| {
                if let Some(allowance) = &mut allowances[direction as usize] {
                    passing = passing.min(*allowance);
                    *allowance -= passing;
                }
                false
            });
            to.write_all(&waiting[..passing]).await?;
            waiting = &waiting[passing..];
            if !waiting.is_empty() {
                *shared.held.lock().unwrap() = Some(direction);
                allowances.changed().await.unwrap();
            }
        }
    }
}
