//! What a worker tells its parent: marked lines on its standard output, where kernels may print too.

use std::io::Write;

use serde::{Deserialize, Serialize};

use crate::outcome::{Outcome, Status};
use crate::progress::Progress;

const MARK: &str = "skc-worker:";

#[derive(Serialize, Deserialize)]
pub enum Message {
    Progress(Progress),
    Done(Box<Outcome>),
    /// Whatever else came on standard output.
    #[serde(skip)]
    Printed(Vec<u8>),
}

/// A CPU runtime leaves what kernels print in the C library's buffer.
#[allow(unsafe_code, reason = "Rust has no other way to that buffer")]
pub fn flush_printf() {
    // SAFETY: a null stream stands for all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

pub fn send(message: &Message) {
    let line = format!("{MARK}{}\n", serde_json::to_string(message).unwrap_or_default());
    if std::io::stdout().write_all(line.as_bytes()).is_err() {
        // Nobody is listening any more.
        std::process::exit(Status::NoVerdict as i32);
    }
}

/// What a line holds: what was printed, and then perhaps a message.
pub fn receive(mut line: Vec<u8>) -> impl Iterator<Item = Message> {
    let mut marks = line.windows(MARK.len()).enumerate().filter(|(_, text)| *text == MARK.as_bytes());
    let found = marks.find_map(|(at, _)| Some((at, serde_json::from_slice(&line[at + MARK.len()..]).ok()?)));
    let (end, message) = found.unzip();
    line.truncate(end.unwrap_or(line.len()));
    (!line.is_empty()).then_some(Message::Printed(line)).into_iter().chain(message)
}
