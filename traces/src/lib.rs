//! Traces of kernel launches: a [`Recorder`] writes one, and [`replay`] runs it on another device and
//! compares each launch. A [`Cursor`] walks through one. This crate
//! knows no particular kernel; it is handed descriptors.

mod blocks;
mod catalog;
mod cursor;
mod diff;
mod error;
mod extract;
mod file;
mod judge;
mod list;
mod mirror;
mod player;
mod record;
mod recorder;
mod report;
mod shadow;
mod stage;

pub use blocks::{Blocks, Move};
pub use catalog::{ArrayRule, Catalog, Origin};
pub use cursor::Cursor;
pub use diff::{Diff, diff};
pub use error::{Error, Result};
pub use extract::{Excerpt, extract};
pub use file::{FORMAT_VERSION, Reader, Writer, verify};
pub use judge::{Judgement, differing_words, judge};
pub use list::{Listing, Summary, list};
pub use mirror::Mirror;
pub use player::{Launches, Mode, Options, replay};
pub use record::{LaunchRecord, Preamble, Record, Words};
pub use recorder::Recorder;
pub use report::{InvariantReport, KernelReport, Mismatch, Report, Verdict};
