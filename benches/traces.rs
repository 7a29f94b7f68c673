//! Recording beside the checked run, and each way of looking into a short and a long trace.
//!
//! `SKC_DRAWINGS` lists SVG files, as `PATH` lists folders. Without it the built-in drawing is used.

use std::io::Cursor;
use std::time::Instant;

use skc::Drawing;
use skc::crosscheck::{draw_and_release, record, replay};
use skc::device::Model;
use skc::host::Config;
use skc::inspect::{self, Query, View};
use skc::sim::Options;
use skc::traces::{self, Mode};

const WIDTH: u32 = 1600;

fn time<T, E: std::fmt::Debug>(what: &str, mut work: impl FnMut() -> Result<T, E>) {
    let mut once = || {
        let start = Instant::now();
        work().expect(what);
        start.elapsed()
    };
    let mut times = [(); 3].map(|()| once());
    times.sort();
    println!("  {what:<18}{:>9.1} ms", times[1].as_secs_f64() * 1e3);
}

fn measure(name: &str, drawing: &Drawing, cohort: u32) -> skc::Result<()> {
    let (mut image, catalog) = (drawing.image(Some(WIDTH))?, skc::catalog());
    let config = Config { pool: drawing.pool_estimate(&image), cohort, ..Config::default() };
    let model = |seed| Model::new(Options::checked().seeded(seed));
    let [mut trace, mut other, mut page] = [(); 3].map(|()| Vec::new());
    record(drawing, &mut image, config, 1, &mut trace)?;
    record(drawing, &mut image, config, 2, &mut other)?;
    let last = traces::list(&trace[..])?.launches.len() as u64 - 1;
    inspect::report(Cursor::new(&trace), &catalog, &Default::default(), &mut page)?;
    let [trace_mb, page_mb] = [&trace, &page].map(|bytes| bytes.len() as f64 / 1e6);
    println!(
        "{name}, cohorts of {cohort}: {} launches, trace {trace_mb:.1} MB, page {page_mb:.1} MB",
        last + 1
    );

    time("checked run", || draw_and_release(drawing, &mut image, config, &mut model(1)));
    time("record", || record(drawing, &mut image, config, 1, std::io::sink()));
    for (what, mode) in [("free replay", Mode::Free), ("pinned replay", Mode::Pinned)] {
        time(what, || {
            replay(&trace[..], &mut model(2), &catalog, &traces::Options { mode, ..Default::default() })
        });
    }
    time("list", || traces::list(&trace[..]));
    time("show the last", || {
        inspect::show(&trace[..], &Query { launch: last, before: false, view: View::Written, limit: 8 })
    });
    time("extract the last", || traces::extract(&trace[..], last, std::io::sink()));
    time("watch a block", || inspect::watch_block(Cursor::new(&trace), &catalog, 0));
    time("watch a counter", || inspect::watch_word(Cursor::new(&trace), &catalog, "counters", 0));
    time("diff", || traces::diff([&trace, &other].map(Cursor::new), &mut model(3), &catalog));
    time("report", || inspect::report(Cursor::new(&trace), &catalog, &Default::default(), std::io::sink()));
    Ok(())
}

fn main() -> skc::Result<()> {
    let Some(paths) = std::env::var_os("SKC_DRAWINGS") else {
        return measure("built-in", &Drawing::built_in(), Config::ORIGINAL_COHORT);
    };
    for path in std::env::split_paths(&paths) {
        let drawing = skc::svg::read(&std::fs::read(&path)?)?;
        for cohort in [Config::ORIGINAL_COHORT, 48] {
            measure(&path.file_name().unwrap_or_default().to_string_lossy(), &drawing, cohort)?;
        }
    }
    Ok(())
}
