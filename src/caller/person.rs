//! A caller played by someone at a keyboard.

use tokio::sync::{Mutex, mpsc};

use super::brief::Utterance;

pub struct Person {
    /// Is given what the agent has said, and asks for a line.
    pub prompt: fn(&str),
    pub lines: Mutex<mpsc::Receiver<String>>,
}

impl Person {
    /// They hang up when their lines end.
    pub(super) async fn reply(&self, heard: &str) -> Utterance {
        (self.prompt)(heard);
        let line = self.lines.lock().await.recv().await;
        Utterance { last: line.is_none(), text: line.unwrap_or_default() }
    }
}
