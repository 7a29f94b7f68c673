//! Whole frames on the processor: from the parsed drawing to pixels in host memory.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::sheet::{Goal, Sheet, Table};
use crate::tools::{json, least_in_turn, name_of, number, peers, scratch, skc};

/// The median of so many frames.
fn frame_ms(drawing: &Path, width: u32, options: &[&str], frames: u32) -> Result<f64> {
    let ((_folder, png), mut render) = (scratch("frame.png")?, skc("render"));
    render.arg(drawing).arg("-o").arg(&png).args(options);
    number(&json(render.arg(format!("--width={width}")).arg(format!("--repeat={frames}"))), "frame_ms")
}

/// Our cells, then resvg's and vello_cpu's.
fn row(drawing: &Path, width: u32, ours: &[(&str, Vec<&str>)]) -> Vec<Result<f64>> {
    let mut theirs = Err("the peers have not run".into());
    least_in_turn(ours.len() + 2, |round, at, least| {
        if let Some((_, options)) = ours.get(at) {
            return frame_ms(drawing, width, options, ((200.0 / least) as u32).clamp(5, 200));
        }
        // One run of the peers gives both cells. It takes seconds, so every other round keeps the last.
        if at == ours.len() && round % 2 == 0 {
            theirs = peers("time", drawing, width);
        }
        number(&theirs, ["resvg_ms", "vello_cpu_2t_ms"][at - ours.len()])
    })
}

pub fn compare(sheet: &mut Sheet, drawings: &[PathBuf], width: u32) -> Result<()> {
    let cores = std::thread::available_parallelism()?.to_string();
    let all_cores = format!("{cores} threads");
    let mut ours = vec![
        ("2 threads", vec!["--threads", "2"]),
        ("1 thread", vec!["--threads", "1"]),
        ("checked", vec!["--threads", "1", "--check"]),
        ("CPU runtime", vec!["--device", "cpu"]),
    ];
    ours.extend((all_cores != "2 threads").then(|| (all_cores.as_str(), vec!["--threads", &cores])));
    let columns = Vec::from_iter(ours.iter().map(|(name, _)| *name).chain(["resvg", "vello_cpu"]));
    let mut table = Table::new(&format!("Milliseconds for a frame {width} pixels wide"), &columns);
    drawings.iter().for_each(|drawing| table.add(&name_of(drawing), row(drawing, width, &ours)));
    let fast = "2 threads";
    sheet.add(
        "Fast model beside the twins on a CPU runtime",
        table.mean("CPU runtime", fast),
        Goal::AtLeast(2.0),
    );
    sheet.add("Fast model beside resvg", table.mean("resvg", fast), Goal::AtLeast(2.0));
    sheet.add("Fast model beside resvg, worst drawing", table.least("resvg", fast), Goal::AtLeast(1.0));
    sheet.add("Fast model beside vello_cpu, two threads each", table.mean("vello_cpu", fast), Goal::None);
    sheet.add(
        "Checked time over fast time, one thread each",
        table.mean("checked", "1 thread"),
        Goal::AtMost(3.0),
    );
    sheet.add("Two threads beside one", table.mean("1 thread", fast), Goal::AtLeast(1.8));
    if all_cores != fast {
        sheet.add(&format!("{all_cores} beside one"), table.mean("1 thread", &all_cores), Goal::None);
    }
    Ok(())
}
