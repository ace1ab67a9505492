//! The `ringers` command, with one more protocol and one more kind of check.

mod brief;
mod plain_lines;

use std::process::ExitCode;

fn main() -> ExitCode {
    ringers::add_protocol::<plain_lines::PlainLines>();
    ringers::add_check::<brief::Brief>();
    ringers::cli::run(std::env::args_os())
}
