//! Looking into a trace, with SKC's layouts at hand. What needs no layouts is in [`traces`](crate::traces):
//! `list`, `extract` and `diff`.

mod decode;
mod export;
mod picture;
mod report;
mod show;
pub mod shrink;
mod walk;
mod watch;
mod writers;

pub use export::{Sim, launch_json, launch_sim};
pub(crate) use picture::Camera;
pub use picture::Picture;
pub use report::{Results, report};
pub use show::{Argument, Chain, Link, Query, Shown, View, Word, show};
pub use watch::{Action, Event, History, watch_block, watch_word};
pub use writers::{Writer, source_of};
