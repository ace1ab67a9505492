//! Calls in other forms than the record.

pub mod scenario;
