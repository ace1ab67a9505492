//! A WebSocket server with a thread for each call, and a one-shot HTTP client.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tungstenite::handshake::server::{Request, Response};
use tungstenite::{Message, WebSocket};

pub struct Socket {
    stream: WebSocket<TcpStream>,
    pub request: Request,
}

impl Socket {
    /// Gives the server's address. Each call is held until `talk` returns, and then closed.
    pub fn serve(talk: impl Fn(&mut Self) -> Option<()> + Send + Sync + 'static) -> SocketAddr {
        let (listener, talk) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(talk));
        let address = listener.local_addr().unwrap();
        std::thread::spawn(move || {
            for (tcp, talk) in listener.incoming().flatten().zip(std::iter::repeat(talk)) {
                std::thread::spawn(move || {
                    tcp.set_nodelay(true).ok()?;
                    let mut request = Request::default();
                    let keep = |seen: &Request, response: Response| {
                        request = seen.clone();
                        Ok(response)
                    };
                    let stream = tungstenite::accept_hdr(tcp, keep).ok()?;
                    let mut socket = Self { stream, request };
                    talk(&mut socket);
                    socket.stream.close(None).ok()?;
                    while socket.stream.read().is_ok() {}
                    Some(())
                });
            }
        });
        address
    }

    pub fn send(&mut self, frame: Value) -> Option<()> {
        self.stream.send(Message::text(frame.to_string())).ok()
    }

    pub fn next(&mut self) -> Option<Value> {
        serde_json::from_str(self.stream.read().ok()?.to_text().ok()?).ok()
    }

    /// Skips frames until one has this `key` and `value`.
    pub fn until(&mut self, key: &str, value: &str) -> Option<Value> {
        std::iter::from_fn(|| self.next()).find(|frame| frame[key] == value)
    }
}

/// For a server that must be named before it starts.
pub fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

/// `start` is a method and a target, and `headers` whole lines. Gives the status and the JSON.
pub fn ask(server: SocketAddr, start: &str, headers: &str, body: &Value) -> (u16, Value) {
    let (mut tcp, body, mut reply) =
        (TcpStream::connect(server).unwrap(), body.to_string(), String::new());
    tcp.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let head = format!(
        "{start} HTTP/1.1\r\nhost: x\r\nconnection: close\r\n{headers}content-length: {}",
        body.len()
    );
    // A server that refuses a body may close before it has all been sent.
    _ = tcp.write_all(format!("{head}\r\n\r\n{body}").as_bytes());
    _ = tcp.read_to_string(&mut reply);
    (
        reply[9..12].parse().unwrap(),
        serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap_or_default(),
    )
}
