//! What a command says while it works. Notes go to standard error; so does a bar, if that is a terminal.

use std::io::{self, Write};
use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use serde::{Deserialize, Serialize};

use crate::worker;

static BAR: LazyLock<ProgressBar> = LazyLock::new(|| {
    let bar = ProgressBar::new_spinner().with_style(style("{spinner} {elapsed} {wide_msg}"));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
});

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ")
}

#[derive(Serialize, Deserialize)]
pub enum Progress {
    /// What is about to be done, and the launch if it is one. A worker's crash is blamed on it.
    Doing(String, Option<(u64, String)>),
    /// So many are done, of so many.
    Count(u64, u64),
    Note(String),
}

impl Progress {
    /// A worker leaves this to its parent.
    pub fn show(self) {
        match self {
            _ if worker::is_worker() => worker::report(self),
            Self::Doing(what, _) => BAR.set_message(printable(&what)),
            Self::Count(done, all) => {
                if BAR.length() != Some(all) {
                    BAR.set_length(all);
                    BAR.set_style(style("[{bar:30}] {pos}/{len}, {eta} left {wide_msg}"));
                }
                BAR.set_position(done);
            }
            // There is nowhere to report that this failed.
            Self::Note(note) => _ = aside(|| writeln!(io::stderr(), "{}", printable(&note))),
        }
    }
}

pub fn doing(what: &str) {
    Progress::Doing(what.into(), None).show();
}

/// For [`Options::progress`](skc::traces::Options::progress).
pub fn replaying(launch: Option<(u64, &str)>) {
    let what = launch
        .map_or("the work after a replay".into(), |(launch, kernel)| format!("launch {launch} ({kernel})"));
    Progress::Doing(what, launch.map(|(launch, kernel)| (launch, kernel.into()))).show();
}

pub fn count(done: u64, all: u64) {
    if all > 1 {
        Progress::Count(done, all).show();
    }
}

pub fn note(message: &str) {
    Progress::Note(message.into()).show();
}

/// Writes to standard output. A reader that has gone is no error.
pub fn print(bytes: &[u8]) -> io::Result<()> {
    let write = || io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
    aside(write).or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

fn aside<T>(write: impl FnOnce() -> T) -> T {
    match LazyLock::get(&BAR) {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

pub fn clear() {
    LazyLock::get(&BAR).into_iter().for_each(ProgressBar::finish_and_clear);
}

/// Names from files stay text on a terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}
