//! `skc trace`

mod diff;
mod extract;
mod list;
mod show;
mod shrink;
mod watch;

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::batch::BatchOptions;
use crate::devices::MODEL;
use crate::failure::{Ended, Failure};
use crate::replay::ReplayOptions;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the launches, with the blocks that each took and freed
    List(list::Args),
    /// Show a launch's arguments and buffers, decoded
    Show(show::Args),
    /// Find who wrote a word, a block's life, or what made a pixel
    Watch(watch::Args),
    /// Cut out one launch, as a trace, a JSON launch or an Oclgrind .sim
    Extract(extract::Args),
    /// Make a failing drawing or trace smaller while it fails in the same way
    Shrink(Box<shrink::Args>),
    /// Find the first launch at which two traces differ in meaning
    Diff(diff::Args),
    /// Replay a trace, by default on the model, and write a self-contained page about it
    Report(Box<ReportArgs>),
}

#[derive(clap::Args)]
pub struct ReportArgs {
    trace: PathBuf,
    /// The page to write
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,
    #[command(flatten)]
    replay: ReplayOptions,
}

pub fn run(command: &Command) -> Ended {
    match command {
        Command::List(args) => list::run(args),
        Command::Show(args) => show::run(args),
        Command::Watch(args) => watch::run(args),
        Command::Extract(args) => extract::run(args),
        Command::Shrink(args) => shrink::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Report(args) => args.replay.run(
            std::slice::from_ref(&args.trace),
            &BatchOptions::only_report(&args.output),
            MODEL,
        ),
    }
}

/// Reads a trace, and names it in any error.
fn read<T, E: Into<skc::Error>>(path: &Path, read: impl FnOnce(BufReader<File>) -> Result<T, E>) -> Ended<T> {
    let file = File::open(path).map_err(|error| Failure::about(path, error))?;
    read(BufReader::new(file)).map_err(|error| Failure::about(path, error))
}

/// A number in decimal, or in hexadecimal after `0x`.
fn parse_index(text: &str) -> Result<u32, std::num::ParseIntError> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16))
}

/// Decoded fields as `TTS, tx 3, dy -2`.
fn fields(decoded: &Value) -> String {
    let field = |(name, value): (&String, &Value)| {
        value.as_str().map_or_else(|| format!("{name} {value}"), String::from)
    };
    Vec::from_iter(decoded.as_object().into_iter().flatten().map(field)).join(", ")
}
