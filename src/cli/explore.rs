//! `skc explore`

use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use skc::crosscheck::StandIns;
use skc::host::{Config, Context, Image};
use skc::sim::{Explorer, Machine, Schedule, Search};

use crate::devices::MODEL;
use crate::drawing::DrawingOptions;
use crate::failure::{Ended, Failure};
use crate::launch::LaunchOptions;
use crate::options::{CheckOptions, parse_range};
use crate::outcome::{Outcome, Status};
use crate::sources::SourceOptions;
use crate::{findings, progress};

#[derive(clap::Args)]
pub struct Args {
    /// A drawing, or a launch: a .sim, .json or .json.gz file, or a capture folder [default: the built-in drawing]
    input: Option<PathBuf>,
    /// Try seeds A to B - 1. Give each job of a CI matrix its own range
    #[arg(long, value_name = "A..B", value_parser = parse_seeds, default_value = "0..100", overrides_with_all = ["seeds", "exhaustive", "schedule"])]
    seeds: Range<u64>,
    /// Try every schedule of a tiny launch, up to N of them
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "100000", overrides_with_all = ["schedule"])]
    exhaustive: Option<u64>,
    /// Try only this schedule of an exhaustive search
    #[arg(long, value_name = "N", overrides_with = "schedule")]
    schedule: Option<u128>,
    /// Schedules that run at once [default: one on every core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    checks: CheckOptions,
    #[command(flatten)]
    drawing: DrawingOptions,
    #[command(flatten)]
    launch: LaunchOptions,
    #[command(flatten)]
    sources: SourceOptions,
}

fn parse_seeds(text: &str) -> Result<Range<u64>, &'static str> {
    parse_range(text).ok().filter(|_| !text.ends_with("..")).ok_or("expected A..B, with A less than B")
}

pub fn run(args: &Args) -> Ended {
    let only = args.schedule.map(|number| Search::Only(Schedule::Numbered(number)));
    let search =
        only.or(args.exhaustive.map(Search::Exhaustive)).unwrap_or(Search::Seeds(args.seeds.clone()));
    let only_seeds = matches!(search, Search::Seeds(_));
    let mut explorer = Explorer { allow: args.checks.allow.clone(), ..Explorer::new(search) };
    explorer.options = args.launch.apply(explorer.options);
    explorer.options.threads = args.threads.map_or(explorer.options.threads, usize::from);

    // The first run is in order.
    let all = if only_seeds { (args.seeds.end - args.seeds.start).saturating_add(1) } else { 0 };
    let started = AtomicU64::new(0);
    let count = || progress::count(started.fetch_add(1, Ordering::Relaxed), all);
    let (start, input) = (Instant::now(), args.input.as_deref());
    let explored = if let Some(path) = input.filter(|path| crate::launch::is_launch(path)) {
        let launch = args.sources.launch(path, &args.launch)?;
        explorer.allow.extend(launch.settings.allow.iter().cloned());
        explorer.run_comparing(
            |machine| {
                count();
                launch.run(&mut args.sources.model(machine)).map(|(after, _)| after)
            },
            |first, other| {
                launch.compare(first, other).map(|found| format!("{}[{}] differs", found.buffer, found.word))
            },
        )
    } else {
        let (drawing, blank, config) = args.drawing.load(input, Config::default().cohort)?;
        let catalog = args.sources.catalog()?;
        let draw = |machine: &mut Machine| {
            count();
            let mut image = Image::new(blank.width(), blank.height())?;
            let mut model = args.sources.model(machine);
            let mut device = StandIns::new(&mut model, &catalog);
            drawing.draw(&mut Context::new(&mut device, config)?, &mut image)?;
            device.refuse_unused().map(|()| image)
        };
        explorer.run_comparing(draw, |first, other| (first != other).then(|| "the pixels differ".into()))
    };
    let explored = explored.map_err(|failure| {
        Failure::from(failure.error).repeated_by(repeat(failure.schedule), failure.schedule)
    })?;

    let (schedules, seconds) = (explored.schedules, start.elapsed().as_secs_f64());
    let mut text =
        format!("{schedules} schedules in {seconds:.2} s: no finding, and the same results under each\n");
    if !explored.complete {
        text += "there are more schedules than the search can try\n";
    }
    let outcome =
        Outcome::new(if explored.complete { Status::Passed } else { Status::NoVerdict }, Some(MODEL));
    Ok(outcome.with("schedules", schedules).with("seconds", seconds).with_text(text).with_verdict_line())
}

/// This command with one more option, which overrides its search.
fn repeat(schedule: Schedule) -> Vec<String> {
    let option = match schedule {
        Schedule::InOrder => None,
        Schedule::Seeded(seed) => Some(format!("--seeds={seed}..{}", seed + 1)),
        Schedule::Numbered(number) => Some(format!("--schedule={number}")),
    };
    let mut arguments = findings::own_arguments();
    let end = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
    arguments.splice(end..end, option);
    arguments
}
