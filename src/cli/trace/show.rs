//! `skc trace show`

use std::ops::Range;
use std::path::PathBuf;

use serde_json::json;
use skc::inspect::{self, Argument, Chain, Query, View, Word};

use super::{fields, parse_index};
use crate::failure::Ended;
use crate::options::parse_range;
use crate::outcome::Outcome;
use crate::table;

/// Of a longer chain, the text has this many blocks unless its handle was asked for.
const CHAIN_LIMIT: usize = 24;

#[derive(clap::Args)]
pub struct Args {
    trace: PathBuf,
    /// The launch, counted from 0
    #[arg(long, value_name = "N")]
    launch: u64,
    /// Show any live buffer, by its own or its parameter's name [default: what the launch wrote]
    #[arg(long, value_name = "NAME", group = "view")]
    buffer: Option<String>,
    /// Only words A to B - 1 of that buffer [default: all that hold a value]
    #[arg(long, value_name = "A..B", value_parser = parse_range, requires = "buffer")]
    words: Option<Range<u64>>,
    /// Show one block of the pool
    #[arg(long, value_name = "N", value_parser = parse_index, group = "view")]
    block: Option<u32>,
    /// Show a path or raster as its chain of blocks
    #[arg(long, value_name = "H", value_parser = parse_index, group = "view")]
    handle: Option<u32>,
    /// Show memory as the launch found it
    #[arg(long)]
    before: bool,
    /// Show memory as the launch left it, which is the default
    #[arg(long, conflicts_with = "before")]
    after: bool,
    /// The most words of a buffer [default: 8 of each written one, or 1024]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

pub fn run(args: &Args) -> Ended {
    let view = args.buffer.clone().map(|name| View::Buffer(name, args.words.clone()));
    let view = view.or(args.block.map(View::Block)).or(args.handle.map(View::Handle));
    let limit = args.limit.unwrap_or(if view.is_some() { 1024 } else { 8 });
    let query = Query { launch: args.launch, before: args.before, view: view.unwrap_or_default(), limit };
    let shown = super::read(&args.trace, |trace| inspect::show(trace, &query))?;

    let (launch, moment) = (&shown.summary, if args.before { "before" } else { "after" });
    let mut text = format!(
        "launch {}: {}, {} work-groups of {}; {} blocks taken, {} freed{}\n\n",
        launch.launch,
        launch.kernel,
        launch.work_size,
        launch.group_size,
        launch.blocks_taken,
        launch.blocks_freed,
        if launch.overflowed { "; it overflowed" } else { "" },
    );
    text += &table::aligned(&Vec::from_iter(shown.arguments.iter().map(argument)));
    for argument in shown.arguments.iter().filter(|argument| !argument.words.is_empty()) {
        text += &format!(
            "\n{}, {moment}:\n{}",
            argument.name,
            table::aligned(&Vec::from_iter(argument.words.iter().map(word)))
        );
        if argument.omitted > 0 {
            text += &format!("  and {} more: see --limit and --words\n", argument.omitted);
        }
    }
    if let Some(queue) = &shown.queue {
        let most = args.limit.unwrap_or(1024);
        text += &format!(
            "\nchildren:\n{}\ndevice queue: {}\n",
            inspect::tree(&launch.children, most),
            fields(&json!(queue))
        );
        text.extend(
            (0..most)
                .zip(&shown.events)
                .map(|(handle, event)| format!("event {handle}: {}\n", fields(&json!(event)))),
        );
    }
    text.extend(
        shown.chains.iter().map(|it| chain(it, if args.handle.is_some() { usize::MAX } else { CHAIN_LIMIT })),
    );
    Ok(Outcome::without_verdict().with_all(&shown).with_text(text).with_completeness(shown.complete))
}

fn argument(argument: &Argument) -> Vec<String> {
    let value = match (&argument.buffer, &argument.value) {
        (Some(buffer), _) => {
            format!("buffer {buffer}, {} words, {} written", argument.length, argument.written)
        }
        (None, value) => value.clone().unwrap_or_default().to_string(),
    };
    vec![argument.name.clone(), value]
}

fn word(word: &Word) -> Vec<String> {
    vec![
        format!("  [{}]", word.word),
        format!("{:#010x}", word.value),
        word.was.map_or(String::new(), |was| format!("was {was:#010x}")),
        word.field.clone().unwrap_or_default(),
        word.decoded.as_ref().map_or_else(|| word.value.to_string(), fields),
    ]
}

/// A line for the head and each node, with the blocks that it lists.
fn chain(chain: &Chain, limit: usize) -> String {
    let mut text = format!("\nhandle {}, {} blocks:", chain.handle, chain.blocks.len());
    for run in chain.blocks[..limit.min(chain.blocks.len())].chunk_by(|a, b| a.role == b.role) {
        let is_link = run[0].role.ends_with("head") || run[0].role.ends_with("node");
        text += &format!("{}{}", if is_link { "\n  " } else { "; " }, run[0].role);
        text.extend(run.iter().map(|link| format!(" {}", link.block)));
    }
    text + if chain.blocks.len() > limit { " ...\n" } else { "\n" }
}
