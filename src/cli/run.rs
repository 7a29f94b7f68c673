//! `skc run`

use std::path::PathBuf;

use serde_json::Map;
use skc::device::{Auditor, Difference};
use skc::kernels::Ledger;
use skc::launch_file::{Argument, Format, LaunchFile, Ran};
use skc::traces::{Mismatch, Verdict};
use skc_spirv::{Accord, Origins};

use crate::devices::{DeviceOptions, MODEL, Opened};
use crate::failure::{Ended, Failure};
use crate::launch::LaunchOptions;
use crate::options::{CheckOptions, ModelOptions, Repeat, median_ms};
use crate::outcome::Outcome;
use crate::progress::note;
use crate::progress::print;
use crate::sources::SourceOptions;

#[derive(clap::Args)]
pub struct Args {
    /// An Oclgrind .sim file, a capture folder of the OpenCL Intercept Layer, or a .json or .json.gz file.
    /// If it has results, ours must match them
    launch: PathBuf,
    /// Run the model without its checkers
    #[arg(long)]
    fast: bool,
    /// Count lane use, atomics, bank conflicts and memory lines, by kernel and source line
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    options: LaunchOptions,
    #[command(flatten)]
    sources: SourceOptions,
    #[command(flatten)]
    checks: CheckOptions,
    #[command(flatten)]
    device: DeviceOptions,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    repeat: Repeat,
}

struct Run {
    ran: Ran,
    printed: Vec<u8>,
    accord: Accord,
}

impl Run {
    fn verdict(&self) -> Verdict {
        match self.accord {
            Accord::Agree if self.ran.findings.is_empty() => Verdict::Pass,
            Accord::Unsure(_) if self.ran.findings.is_empty() => Verdict::Inconclusive,
            _ => Verdict::Fail,
        }
    }
}

pub fn run(args: &Args) -> Ended {
    args.device.isolating("the launch", || launch(args))
}

fn launch(args: &Args) -> Ended {
    let launch = args.sources.launch(&args.launch, &args.options)?;
    let mut opened = args.device.open(MODEL, args.options.apply(args.model.apply(!args.fast)))?;
    args.sources.apply(&mut opened);
    let allow = [&args.checks.allow[..], &launch.settings.allow].concat();
    opened.check(false, &CheckOptions { allow }, args.stats)?;

    let (mut times, mut first) = (Vec::new(), None);
    let once = || {
        let ran = launch.run_despite_findings(opened.device())?;
        times.push(ran.elapsed);
        crate::worker::flush_printf();
        let printed =
            if let Opened::Model(model) = &mut opened { model.machine().take_printed() } else { Vec::new() };
        let accord = match &launch.expected {
            Some(expected) => launch.accord(expected, &ran.after, Origins::Different),
            None if args.repeat.is_repeating() => {
                launch.accord(first.get_or_insert_with(|| ran.after.clone()), &ran.after, Origins::Same)
            }
            None => Accord::Agree,
        };
        Ok(Run { ran, printed, accord })
    };
    let (run, repeats) = args.repeat.worst(once, Run::verdict)?;
    let (verdict, Run { ran: Ran { after, findings, .. }, printed, accord }, run_ms) =
        (run.verdict(), run, median_ms(times));

    let is_shown =
        |&at: &usize| after[at] != launch.before[at] || launch.dumps.iter().any(|dump| dump.argument == at);
    let with_results = |outcome: Outcome| -> Ended {
        if !args.device.json {
            print(&[&printed, launch.dump(&after).as_bytes()].concat())?;
            return Ok(outcome);
        }
        let shown = Map::from_iter(
            (0..after.len())
                .filter(is_shown)
                .map(|at| (launch.names[at].clone(), launch.numbers(&after, at))),
        );
        Ok(outcome
            .with("after", shown)
            .with("run_ms", run_ms)
            .with("printed", String::from_utf8_lossy(&printed)))
    };
    if !findings.is_empty() {
        return with_results(Failure::from(findings).into());
    }

    let mut text = format!(
        "{} on {}: {run_ms:.3} ms\n{}",
        launch.kernel.name(),
        opened.describe(),
        changes(&launch, &after)
    );
    let mut outcome = opened.outcome(verdict).with("repeats", repeats);
    match accord {
        Accord::Differ(difference) => {
            let mismatch = locate(&launch, &after, difference);
            text += &format!("first mismatch: {mismatch}\n");
            outcome = outcome.with("first_mismatch", mismatch);
        }
        Accord::Unsure(difference) => {
            let reason = format!(
                "{}. It varies with rounding or the order of atomics, so say in the TOML file how to compare it",
                locate(&launch, &after, difference)
            );
            text += &format!("not judged: {reason}\n");
            outcome = outcome.with("reason", reason);
        }
        Accord::Agree if launch.expected.is_some() => text += "the results match the file's\n",
        Accord::Agree => text += "the file has no results to compare with\n",
    }
    text += &repeats.text();
    let outcome = opened.add_stats(with_results(outcome)?, args.stats);
    // Standard output stays what `oclgrind-kernel` prints, for scripts that read it.
    if Format::of(&args.launch) == Some(Format::Oclgrind) && verdict == Verdict::Pass {
        note(&format!("{text}verdict: pass"));
        return Ok(outcome);
    }
    Ok(outcome.with_text(text).with_verdict_line())
}

fn changes(launch: &LaunchFile, after: &[Argument]) -> String {
    let line = |(name, (before, after)): (&String, (&Argument, &Argument))| {
        let words =
            before.words().iter().zip(after.words()).filter(|(before, after)| before != after).count();
        (words > 0).then(|| format!("{name}: {words} of {} words changed\n", after.words().len()))
    };
    launch.names.iter().zip(launch.before.iter().zip(after)).filter_map(line).collect()
}

fn locate(launch: &LaunchFile, after: &[Argument], difference: Difference) -> Mismatch {
    let field =
        |_| Ledger::default().field(Some(&launch.outcome(after)), &difference.buffer, difference.word);
    let field = launch.kernel.meaning.and_then(field);
    Mismatch::new(0, launch.kernel.name(), difference, field)
}
