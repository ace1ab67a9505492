//! W3C trace context: ids that a call's requests and its exported spans have in common.

use ring::digest::{SHA256, digest};

pub struct Trace {
    pub id: u128,
    pub root_span: u64,
}

impl Trace {
    pub fn of(session: &str) -> Self {
        let hash = digest(&SHA256, session.as_bytes());
        let (id, rest) = hash.as_ref().split_first_chunk().expect("32 bytes");
        let root_span = u64::from_be_bytes(*rest.first_chunk().expect("16 bytes"));
        Self { id: u128::from_be_bytes(*id), root_span }
    }

    pub(super) fn parent(&self) -> String {
        format!("00-{:032x}-{:016x}-01", self.id, self.root_span)
    }
}
