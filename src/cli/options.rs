//! Options that several commands share.

use std::num::NonZero;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use skc::Drawing;
use skc::device::{Compiled, Program};
use skc::host::{Config, Image, PoolSize, Rasterizer};
use skc::sim::Allow;
use skc::traces::{Catalog, Verdict};

use crate::files;
use crate::outcome::{Ended, Failure, Status};

/// The schedule of a recording, unless `--seed` gives another. In order, a device would too often agree by luck.
pub const RECORDING_SEED: u64 = 1;

#[derive(clap::Args)]
pub struct DrawingOptions {
    /// Scale the drawing to this many pixels across
    #[arg(long, value_name = "N")]
    width: Option<u32>,
    /// Use a pool of exactly this many blocks [default: one that grows to fit]
    #[arg(long, value_name = "N")]
    pool_blocks: Option<u32>,
    /// Rasters built together [default: 256 in traces, so that the original kernels can stand in]
    #[arg(long, value_name = "N")]
    cohort: Option<u32>,
    /// Launch the five per-type rasterize kernels instead of rasterize_all
    #[arg(long)]
    per_type: bool,
}

impl DrawingOptions {
    pub fn load(&self, svg: Option<&Path>, default_cohort: u32) -> Ended<(Drawing, Image, Config)> {
        let mut drawing =
            svg.map_or_else(|| Ok(Drawing::built_in()), |path| files::read(path, skc::svg::read))?;
        if self.per_type {
            drawing.use_rasterizer(Rasterizer::PerType);
        }
        let image = drawing.image(self.width)?;
        // The built-in drawing starts small, so that it exercises overflow and growth too.
        let growing = if svg.is_some() { drawing.pool_estimate(&image) } else { Config::default().pool };
        let pool = self.pool_blocks.map_or(growing, PoolSize::Fixed);
        Ok((
            drawing,
            image,
            Config { pool, cohort: self.cohort.unwrap_or(default_cohort), ..Config::default() },
        ))
    }
}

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
    /// The model's options. Also sizes the threads that stroke and stage.
    pub fn apply(&self, checked: bool) -> skc::sim::Options {
        let mut options = if checked { skc::sim::Options::checked() } else { skc::sim::Options::fast() };
        options = self.seed.map_or(options, |seed| options.seeded(seed));
        if let Some(threads) = self.threads.map(usize::from) {
            options.threads = threads;
            // This fails only if the pool has been sized already.
            let _ = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global();
        }
        options
    }
}

#[derive(clap::Args)]
pub struct SourceOptions {
    /// Run FILE in place of a kernel: OpenCL C, SPIR-V (.spv) or a device binary (.bin)
    #[arg(long = "source", value_name = "KERNEL=FILE", value_parser = parse_source)]
    sources: Vec<(String, PathBuf)>,
    /// Build options for each --source
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true, requires = "sources")]
    build_options: Option<String>,
}

fn parse_source(text: &str) -> Result<(String, PathBuf), &'static str> {
    text.split_once('=').map(|(kernel, file)| (kernel.into(), file.into())).ok_or("expected KERNEL=FILE")
}

impl SourceOptions {
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    pub fn catalog(&self) -> Ended<Catalog> {
        let mut catalog = skc::catalog();
        for (kernel, path) in &self.sources {
            if catalog.stand_ins.iter().any(|(known, _)| known == kernel) {
                return Err(Failure::new(Status::NoVerdict, format!("--source names {kernel} twice")));
            }
            let (bytes, name) = (
                files::read(path, |bytes| Ok(bytes.to_vec()))?,
                Path::new(".").join(path).display().to_string(),
            );
            let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
            let beside =
                |header: &str| std::fs::read(path.with_file_name(header)).ok().map(|bytes| text(&bytes));
            let program = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
                Some("spv") => Program::compiled(&name, Compiled::Spirv(bytes)),
                Some("bin") => Program::compiled(&name, Compiled::Binary(bytes)),
                _ => skc::kernels::stand_in(&name, &text(&bytes), beside),
            };
            catalog.stand_ins.push((
                kernel.clone(),
                Arc::new(program.with_options(self.build_options.as_deref().unwrap_or(""))),
            ));
        }
        Ok(catalog)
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
        for _ in 1..self.count.get() {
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
