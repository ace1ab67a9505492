//! `protocol = "plain-lines"`: a TCP socket on which each side sends one line of text a turn.

use std::io;
use std::task::{Context, Poll};

use ringers::record::{Fault, FaultKind, Identity, Party};
use ringers::{CustomProtocol, Dialled, Line, LineEvent, Opening, Signal};
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlainLines {
    address: String,
}

impl CustomProtocol for PlainLines {
    const NAME: &str = "plain-lines";

    fn dial(&self, _: &Identity, call_id: &str) -> Result<Dialled, Fault> {
        let ((said, to_send), (received, events)) = (unbounded_channel(), unbounded_channel());
        let (address, call_id) = (self.address.clone(), call_id.to_owned());
        let task = tokio::spawn(async move {
            let give = |event| _ = received.send((Instant::now(), event));
            if let Err(error) = converse(&address, &call_id, to_send, give).await {
                give(LineEvent::Fault(Fault::new(
                    Party::Agent,
                    FaultKind::Dropped,
                    error.to_string(),
                )));
            }
        });
        let line = Socket { said, events, _task: AbortOnDropHandle::new(task) };
        Ok(Dialled { line: Box::new(line), opening: Opening::Caller })
    }
}

async fn converse(
    address: &str,
    call_id: &str,
    mut to_send: UnboundedReceiver<String>,
    give: impl Fn(LineEvent),
) -> io::Result<()> {
    let (reader, mut writer) = TcpStream::connect(address).await?.into_split();
    let mut replies = BufReader::new(reader).lines();
    while let Some(text) = to_send.recv().await {
        writer.write_all(format!("{call_id} {}\n", text.replace('\n', " ")).as_bytes()).await?;
        give(LineEvent::Delivered);
        give(LineEvent::Speech(replies.next_line().await?.ok_or(io::ErrorKind::UnexpectedEof)?));
        give(LineEvent::TurnEnded);
    }
    Ok(())
}

struct Socket {
    said: UnboundedSender<String>,
    events: UnboundedReceiver<(Instant, LineEvent)>,
    _task: AbortOnDropHandle<()>,
}

impl Line for Socket {
    fn send(&mut self, signal: Signal) {
        let text = match signal {
            Signal::Say(text) => text,
            Signal::Silence => "",
            _ => return,
        };
        _ = self.said.send(text.into());
    }

    fn poll_event(&mut self, context: &mut Context) -> Poll<(Instant, LineEvent)> {
        match self.events.poll_recv(context) {
            Poll::Ready(Some(event)) => Poll::Ready(event),
            // The task gives a fault before it ends, and that ends the call.
            _ => Poll::Pending,
        }
    }
}
