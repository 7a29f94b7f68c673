//! Looking into a trace, with SKC's layouts at hand. What needs no layouts is in [`traces`](crate::traces):
//! `list`, `extract` and `diff`.

mod decode;
mod export;
mod picture;
mod pixel;
mod report;
mod show;
pub mod shrink;
mod source;
mod tree;
mod walk;
mod watch;
mod writers;

pub use export::{Sim, launch_json, launch_sim};
pub(crate) use picture::Camera;
pub use picture::Picture;
pub use pixel::{Painting, Stroke, watch_pixel};
pub use report::{Results, report};
pub use show::{Argument, Chain, Link, Query, Shown, View, Word, show};
pub use source::{line_of, source_of};
pub use tree::tree;
pub use watch::{Action, Event, History, watch_block, watch_word};
pub use writers::Writer;
