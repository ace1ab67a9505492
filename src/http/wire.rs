//! A TCP stream that knows when its bytes arrived.
//!
//! On Linux the kernel stamps each packet, so however busy we are, the time that a reply sat in the
//! socket waiting for us is not charged to the agent. Elsewhere the stamp is the time of reading.

use std::cell::RefCell;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::Instant;

thread_local! {
    /// Reading straight into a connection's buffer would mean zeroing, and so paging in, all of it.
    static SCRATCH: RefCell<[u8; 1 << 14]> = const { RefCell::new([0; _]) };
}

/// When the bytes last read from a connection arrived.
#[derive(Clone)]
pub struct Arrival(Arc<Mutex<Instant>>);

impl Arrival {
    pub fn get(&self) -> Instant {
        *self.0.lock()
    }

    fn set(&self, at: Instant) {
        *self.0.lock() = at;
    }
}

pub struct Wire {
    pub tcp: TcpStream,
    pub arrival: Arrival,
}

impl Wire {
    pub fn new(tcp: TcpStream) -> Self {
        stamps::enable(&tcp);
        Self { tcp, arrival: Arrival(Arc::new(Instant::now().into())) }
    }
}

impl AsyncRead for Wire {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        loop {
            ready!(self.tcp.poll_read_ready(context))?;
            let mut received = None;
            let attempt = self.tcp.try_io(Interest::READABLE, || {
                SCRATCH.with_borrow_mut(|scratch| {
                    let room = buffer.remaining().min(scratch.len());
                    let (count, age) = stamps::receive(&self.tcp, &mut scratch[..room])?;
                    buffer.put_slice(&scratch[..count]);
                    received = Some(age);
                    // A short read has emptied the socket. Saying so saves the call that would find it out.
                    let emptied = cfg!(target_os = "linux") && count > 0 && count < room;
                    if emptied { Err(io::ErrorKind::WouldBlock.into()) } else { Ok(()) }
                })
            });
            match (received, attempt) {
                (Some(age), _) => {
                    let now = Instant::now();
                    self.arrival.set(now.checked_sub(age).unwrap_or(now));
                    return Poll::Ready(Ok(()));
                }
                (None, Err(error)) if error.kind() != io::ErrorKind::WouldBlock => {
                    return Poll::Ready(Err(error));
                }
                (None, _) => {}
            }
        }
    }
}

impl AsyncWrite for Wire {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.tcp).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        parts: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.tcp).poll_write_vectored(context, parts)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_shutdown(context)
    }
}

#[cfg(target_os = "linux")]
mod stamps {
    use std::io::IoSliceMut;
    use std::os::fd::AsRawFd;
    use std::time::UNIX_EPOCH;

    use nix::sys::socket::sockopt::ReceiveTimestampns;
    use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg, setsockopt};

    use super::{Duration, TcpStream, io};

    /// Room for one timestamp, aligned as control messages must be.
    #[repr(align(8))]
    struct Control([u8; 64]);

    pub fn enable(tcp: &TcpStream) {
        // A sandbox may refuse; packets then come unstamped.
        _ = setsockopt(tcp, ReceiveTimestampns, &true);
    }

    /// How many bytes were read, and how long ago the last of them arrived.
    pub fn receive(tcp: &TcpStream, space: &mut [u8]) -> io::Result<(usize, Duration)> {
        let (mut parts, mut control) = ([IoSliceMut::new(space)], Control([0; 64]));
        let message =
            recvmsg::<()>(tcp.as_raw_fd(), &mut parts, Some(&mut control.0), MsgFlags::empty())?;
        let age = message.cmsgs()?.find_map(|control| match control {
            ControlMessageOwned::ScmTimestampns(stamp) => {
                (UNIX_EPOCH + Duration::from(stamp)).elapsed().ok()
            }
            _ => None,
        });
        Ok((message.bytes, age.unwrap_or_default()))
    }
}

#[cfg(not(target_os = "linux"))]
mod stamps {
    use super::{Duration, TcpStream, io};

    pub fn enable(_: &TcpStream) {}

    pub fn receive(tcp: &TcpStream, space: &mut [u8]) -> io::Result<(usize, Duration)> {
        Ok((tcp.try_read(space)?, Duration::ZERO))
    }
}
