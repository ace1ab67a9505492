//! A socket that knows when the kernel received what was last read from it.

use std::io::{self, IoSliceMut, Read, Write};
use std::os::fd::AsRawFd;
use std::time::{Duration, UNIX_EPOCH};

use mio::net::TcpStream;
use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg};
use nix::sys::time::{TimeVal, TimeValLike};

/// By the wall clock, since the kernel's stamps are.
pub fn now() -> Duration {
    UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub struct Stamped {
    tcp: TcpStream,
    control: Vec<u8>,
    /// Of the newest packet in the last read. TCP keeps no stamp for the others.
    pub arrival: Option<Duration>,
    /// A short read sets this, which saves the read that would only say so.
    pub is_drained: bool,
}

impl Stamped {
    pub fn new(tcp: TcpStream) -> Self {
        Self { tcp, control: nix::cmsg_space!(TimeVal), arrival: None, is_drained: false }
    }
}

impl Read for Stamped {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_drained {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        let room = buffer.len();
        let (mut parts, control) = ([IoSliceMut::new(buffer)], Some(&mut self.control[..]));
        let read = recvmsg::<()>(self.tcp.as_raw_fd(), &mut parts, control, MsgFlags::empty())?;
        self.arrival = read.cmsgs()?.find_map(|message| match message {
            ControlMessageOwned::ScmTimestamp(at) => {
                Some(Duration::from_micros(at.num_microseconds() as u64))
            }
            _ => None,
        });
        self.is_drained = read.bytes < room;
        Ok(read.bytes)
    }
}

impl Write for Stamped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.tcp.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
