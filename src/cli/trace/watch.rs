//! `skc trace watch`

use std::path::PathBuf;

use skc::inspect::{self, Action, Event, Writer};

use super::parse_index;
use crate::outcome::{Ended, Outcome};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("target").required(true))]
pub struct Args {
    trace: PathBuf,
    /// The buffer of --word, by its own or a parameter's name
    #[arg(long, value_name = "NAME", group = "target", requires = "word")]
    buffer: Option<String>,
    /// List every write of this word
    #[arg(long, value_name = "I", value_parser = parse_index, requires = "buffer")]
    word: Option<u32>,
    /// Follow a block of the pool, by the number that messages give it
    #[arg(long, value_name = "ID", value_parser = parse_index, group = "target")]
    block: Option<u32>,
}

pub fn run(args: &Args) -> Ended {
    let catalog = skc::catalog();
    let history = super::read(&args.trace, |trace| match args.buffer.as_ref().zip(args.word) {
        Some((name, word)) => inspect::watch_word(trace, &catalog, name, word),
        None => inspect::watch_block(trace, &catalog, args.block.unwrap_or_default()),
    })?;
    let mut text = String::from_iter(history.events.iter().map(event));
    if history.events.is_empty() {
        text += "nothing in the trace writes it\n";
    }
    text.extend(history.caveat.iter().map(|caveat| format!("note: {caveat}\n")));
    Ok(Outcome::without_verdict().with_all(&history).with_text(text).with_completeness(history.complete))
}

fn event(event: &Event) -> String {
    let who = match &event.kernel {
        Some(kernel) => format!(
            "launch {} ({kernel}{})",
            event.launch,
            if event.overflowed { ", overflowed" } else { "" }
        ),
        None => format!("the host, before launch {},", event.launch),
    };
    let verb = match event.action {
        Action::Written => "wrote",
        Action::Copied => "copied",
        Action::Taken => "took",
        Action::Adopted => "adopted",
        Action::Freed => "freed",
    };
    let value = event.value.map_or("it".into(), |value| format!("{value:#010x}"));
    let was = event.was.map_or(String::new(), |was| format!(" over {was:#010x}"));
    let field = event.field.as_ref().map_or(String::new(), |field| format!(": {field}"));
    format!("{who} {verb} {value}{was}{field}\n{}", String::from_iter(event.writers.iter().map(writer)))
}

fn writer(Writer { actor, snippet, count, .. }: &Writer) -> String {
    let site = actor.site.map_or("an unknown line".into(), |site| format!("{}:{}", site.file, site.line));
    let others = if *count > 1 { format!(", the last of {count}") } else { String::new() };
    let snippet = snippet.as_ref().map_or(String::new(), |snippet| format!("        {snippet}\n"));
    format!(
        "    {site}, work-group {:?}, subgroup {}, lane {}{others}\n{snippet}",
        actor.work_group, actor.subgroup, actor.lane
    )
}
