//! Traces of kernel launches: a [`Recorder`] writes one, and [`replay`] runs it on another device and
//! compares each launch. This crate knows no particular kernel; it is handed descriptors.

mod catalog;
mod error;
mod extract;
mod file;
mod judge;
mod mirror;
mod player;
mod record;
mod recorder;
mod report;

pub use catalog::{Catalog, Origin};
pub use error::{Error, Result};
pub use extract::extract;
pub use file::{FORMAT_VERSION, Reader, Writer, verify};
pub use judge::{Judgement, differing_words, judge};
pub use player::{Mode, Options, replay};
pub use record::{LaunchRecord, Preamble, Record, Words};
pub use recorder::Recorder;
pub use report::{InvariantReport, KernelReport, Mismatch, Report, Verdict};
