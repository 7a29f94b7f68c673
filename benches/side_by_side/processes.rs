//! Whole processes: the time for a small icon, and peak memory.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::sheet::{Goal, Sheet, Table};
use crate::tools::{json, least_in_turn, median_ms, name_of, scratch, skc};

const ICON: &str = r##"<svg xmlns="http://www.w3.org/2000/svg" width="48" height="48" viewBox="0 0 24 24">
  <circle cx="12" cy="12" r="10" fill="#2a7"/>
  <path d="M7 12.5l3.2 3.2L17 9" fill="none" stroke="#fff" stroke-width="2" stroke-linecap="round"/>
</svg>"##;

/// As GNU time tells it.
fn peak_megabytes(drawing: &Path, width: u32) -> Result<f64> {
    let ((_folder, png), (_other, report)) = (scratch("frame.png")?, scratch("kilobytes")?);
    let (render, mut time) = (skc("render"), Command::new("time"));
    time.args(["--format=%M", "--output"]).arg(&report).arg(render.get_program()).args(render.get_args());
    json(time.arg(drawing).arg("-o").arg(png).arg(format!("--width={width}")))?;
    Ok(std::fs::read_to_string(report)?.trim().parse::<f64>()? * 1024.0 / 1e6)
}

pub fn compare(sheet: &mut Sheet, drawings: &[PathBuf], width: u32) -> Result<()> {
    let (_folder, icon) = scratch("icon.svg")?;
    std::fs::write(&icon, ICON)?;
    let (png, mut ours, mut theirs) = (icon.with_extension("png"), skc("render"), Command::new("resvg"));
    let commands = [ours.arg(&icon).arg("-o").arg(&png), theirs.arg(&icon).arg(&png)];
    let mut table = Table::new("Milliseconds for a whole process", &["skc render", "resvg"]);
    table.add("an icon", least_in_turn(2, |_, at, _| median_ms(|| json(commands[at]).map(drop))));
    sheet.add("An icon beside the resvg command", table.mean("resvg", "skc render"), Goal::AtLeast(1.0));
    drop(table);

    let mut table = Table::new("Peak memory of skc render", &["MB"]);
    drawings.iter().for_each(|drawing| table.add(&name_of(drawing), [peak_megabytes(drawing, width)]));
    sheet.add("Peak memory in MB, worst drawing", table.most("MB"), Goal::AtMost(300.0));
    Ok(())
}
