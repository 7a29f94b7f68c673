//! `skc trace list`

use std::path::PathBuf;

use skc::inspect;
use skc::traces::{self, Summary};

use crate::failure::Ended;
use crate::outcome::Outcome;
use crate::table;

/// Of each launch. `show` has the rest.
const CHILDREN: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    trace: PathBuf,
}

pub fn run(args: &Args) -> Ended {
    let listing = super::read(&args.trace, traces::list)?;
    let headings = ["launch", "kernel", "work size", "blocks taken", "freed", "in use", "words changed", ""];
    let row = |launch: &Summary| {
        vec![
            launch.launch.to_string(),
            launch.kernel.replace('\n', " "),
            format!("{} x {}", launch.work_size, launch.group_size),
            launch.blocks_taken.to_string(),
            launch.blocks_freed.to_string(),
            launch.blocks_in_use.to_string(),
            launch.words_changed.to_string(),
            if launch.overflowed { "overflowed" } else { "" }.into(),
        ]
    };
    let rows = Vec::from_iter(
        [headings.map(String::from).to_vec()].into_iter().chain(listing.launches.iter().map(row)),
    );
    let (table, mut text) = (table::aligned(&rows), String::new());
    let children = listing.launches.iter().map(|launch| inspect::tree(&launch.children, CHILDREN));
    table
        .lines()
        .zip([String::new()].into_iter().chain(children))
        .for_each(|(line, tree)| text.extend([line, "\n", &tree]));
    text += &format!("{} launches, recorded on {}\n", listing.launches.len(), listing.device);
    Ok(Outcome::without_verdict().with_all(&listing).with_text(text).with_completeness(listing.complete))
}
