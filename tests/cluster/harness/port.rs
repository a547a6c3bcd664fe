//! Loopback ports that stay free while a server restarts.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};

/// Below the range from which the kernel gives ports to outgoing connections.
const CANDIDATES: std::ops::Range<u16> = 20_000..32_000;

/// Other tests, in this process or another, keep off a TCP port while the UDP port of the same number is held.
pub struct Port(UdpSocket);

impl Port {
    pub fn reserve() -> Self {
        std::iter::repeat_with(|| SocketAddr::from((Ipv4Addr::LOCALHOST, fastrand::u16(CANDIDATES))))
            .find_map(|address| UdpSocket::bind(address).ok().filter(|_| TcpListener::bind(address).is_ok()))
            .map(Self)
            .unwrap()
    }

    pub fn address(&self) -> SocketAddr {
        self.0.local_addr().unwrap()
    }
}
