//! Options that several commands share.

use std::num::NonZero;
use std::ops::Range;

use skc::host::Config;
use skc::sim::Allow;
use skc::traces::Verdict;

use crate::failure::Ended;
use crate::progress;

/// The schedule of a recording, unless `--seed` gives another. In order, a device would too often agree by luck.
pub const RECORDING_SEED: u64 = 1;

#[derive(clap::Args)]
pub struct ModelOptions {
    /// The model's schedule
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Threads for the fast model and for stroking [default: all cores, or 1 with --seed]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl ModelOptions {
    pub fn apply(&self, checked: bool) -> skc::sim::Options {
        let mut options = if checked { skc::sim::Options::checked() } else { skc::sim::Options::fast() };
        options = self.seed.map_or(options, |seed| options.seeded(seed));
        skc::sim::Options { threads: self.threads.map_or(options.threads, usize::from), ..options }
    }

    pub fn host(&self, config: Config) -> Config {
        Config { threads: self.threads.map(u32::from), ..config }
    }
}

#[derive(clap::Args)]
pub struct Repeat {
    /// Repeat the work and compare every run. Times are medians
    #[arg(long = "repeat", value_name = "N", default_value = "1")]
    count: NonZero<u32>,
}

pub fn median_ms(mut times: Vec<std::time::Duration>) -> f64 {
    times.sort();
    times.get(times.len() / 2).map_or(0.0, |time| time.as_secs_f64() * 1e3)
}

/// How many of a command's runs went wrong.
#[derive(Clone, Copy, serde::Serialize)]
pub struct Repeats {
    pub runs: u32,
    pub differed: u32,
}

impl Repeats {
    pub fn text(self) -> String {
        if self.runs > 1 { format!("{} of {} differed\n", self.differed, self.runs) } else { String::new() }
    }
}

impl Repeat {
    pub fn count(&self) -> u32 {
        self.count.get()
    }

    pub fn is_repeating(&self) -> bool {
        self.count.get() > 1
    }

    /// Does the work each time, and keeps the first result with the worst verdict.
    pub fn worst<T>(
        &self,
        mut work: impl FnMut() -> Ended<T>,
        verdict: impl Fn(&T) -> Verdict,
    ) -> Ended<(T, Repeats)> {
        let mut worst = work()?;
        let mut differed = u32::from(verdict(&worst) == Verdict::Fail);
        for done in 1..self.count.get() {
            progress::count(done.into(), self.count.get().into());
            let result = work()?;
            differed += u32::from(verdict(&result) == Verdict::Fail);
            if verdict(&result) > verdict(&worst) {
                worst = result;
            }
        }
        Ok((worst, Repeats { runs: self.count.get(), differed }))
    }
}

pub fn parse_range(text: &str) -> Result<Range<u64>, &'static str> {
    let bound = |text: &str, default| if text.is_empty() { Some(default) } else { text.parse().ok() };
    let range = text.split_once("..").and_then(|(start, end)| Some(bound(start, 0)?..bound(end, u64::MAX)?));
    range.filter(|range| !range.is_empty()).ok_or("expected A..B, A.. or ..B, with A less than B")
}

#[derive(clap::Args)]
pub struct CheckOptions {
    /// Let a kind of finding pass, everywhere or at one line
    #[arg(long, value_name = "KIND[@FILE:LINE]")]
    pub allow: Vec<Allow>,
}
