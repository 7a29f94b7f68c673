//! `skc run`

use std::path::PathBuf;

use serde_json::{Map, json};
use skc::device::{Auditor, Difference};
use skc::kernels::Ledger;
use skc::launch_file::{Argument, LaunchFile};
use skc::traces::{Mismatch, Verdict};

use crate::devices::{DeviceOptions, MODEL};
use crate::files;
use crate::options::{CheckOptions, ModelOptions, Repeat, median_ms};
use crate::outcome::Ended;

#[derive(clap::Args)]
pub struct Args {
    /// A .json or .json.gz file. If it has "after", the results must match it
    launch: PathBuf,
    /// Run the model without its checkers
    #[arg(long)]
    fast: bool,
    /// Count lane use, atomics, bank conflicts and memory lines, by kernel and source line
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    checks: CheckOptions,
    #[command(flatten)]
    device: DeviceOptions,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    repeat: Repeat,
}

type Run = (Vec<Argument>, Option<Difference>);

fn verdict((_, difference): &Run) -> Verdict {
    if difference.is_some() { Verdict::Fail } else { Verdict::Pass }
}

pub fn run(args: &Args) -> Ended {
    let launch = files::read(&args.launch, LaunchFile::read)?;
    let mut opened = args.device.open(MODEL, args.model.apply(!args.fast))?;
    opened.check(false, &args.checks, args.stats)?;
    let (mut times, mut expected) = (Vec::new(), launch.expected.clone());
    let once = || {
        let (after, elapsed) = launch.run(opened.device())?;
        times.push(elapsed);
        let difference = launch.compare(expected.get_or_insert_with(|| after.clone()), &after);
        Ok((after, difference))
    };
    let (result, repeats) = args.repeat.worst(once, verdict)?;
    let (verdict, (after, difference), run_ms) = (verdict(&result), result, median_ms(times));

    let mut text = format!("{} on {}: {run_ms:.3} ms\n", launch.kernel.name(), opened.describe());
    let mut changed = Map::new();
    for (name, (before, after)) in
        launch.names.iter().zip(launch.before.iter().zip(&after)).filter(|(_, (a, b))| a != b)
    {
        let words =
            before.words().iter().zip(after.words()).filter(|(before, after)| before != after).count();
        text += &format!("{name}: {words} of {} words changed\n", after.words().len());
        changed.insert(name.clone(), json!(after.words()));
    }
    let mismatch = difference.map(|Difference { buffer, word, detail }| {
        let field = Ledger::default()
            .field(Some(&launch.outcome(&after)), &buffer, word)
            .unwrap_or_else(|| format!("word {word}"));
        Mismatch { launch: 0, kernel: launch.kernel.name().into(), buffer, word: word as i64, field, detail }
    });
    text += &match (&mismatch, &launch.expected) {
        (Some(mismatch), _) => format!("first mismatch: {mismatch}\n"),
        (None, Some(_)) => "the results match the file's\n".into(),
        (None, None) => "the file has no results to compare with\n".into(),
    };
    let outcome = opened
        .outcome(verdict)
        .with("first_mismatch", mismatch)
        .with("run_ms", run_ms)
        .with("repeats", repeats);
    Ok(opened
        .add_stats(outcome, args.stats)
        .with("after", changed)
        .with_text(text + &repeats.text())
        .with_verdict_line())
}
