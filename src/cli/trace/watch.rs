//! `skc trace watch`

use std::path::PathBuf;

use skc::inspect::{self, Action, Event, Stroke, Writer};

use super::{fields, parse_index};
use crate::failure::Ended;
use crate::outcome::Outcome;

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
    /// List the layers and commands that made a pixel
    #[arg(long, value_name = "X,Y", value_parser = parse_pixel, group = "target")]
    pixel: Option<(u32, u32)>,
}

fn parse_pixel(text: &str) -> Result<(u32, u32), &'static str> {
    let numbers = text.split_once(',').and_then(|(x, y)| x.trim().parse().ok().zip(y.trim().parse().ok()));
    numbers.ok_or("expected X,Y")
}

fn pixel(args: &Args, (x, y): (u32, u32)) -> Ended {
    let painting = super::read(&args.trace, |trace| inspect::watch_pixel(trace, x, y))?;
    let mut text = format!(
        "launch {} (render) made pixel ({x}, {y}) RGBA {:?}; front first:\n",
        painting.launch, painting.rgba
    );
    for Stroke { step, number, depth, area, commands, hidden } in &painting.steps {
        let (indent, what) = (
            "  ".repeat(12.min(*depth)),
            area.map_or(format!("group {number}"), |area| format!("{number}, area {area}")),
        );
        text += &format!("{indent}{step} {what}{}\n", if *hidden { ", hidden" } else { "" });
        text.extend(commands.iter().map(|command| format!("{indent}    {}\n", fields(command))));
    }
    text += &format!("{} more layers are in its tile, and miss it\n", painting.other_layers);
    Ok(Outcome::without_verdict().with_all(&painting).with_text(text).with_completeness(painting.complete))
}

pub fn run(args: &Args) -> Ended {
    if let Some(place) = args.pixel {
        return pixel(args, place);
    }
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
