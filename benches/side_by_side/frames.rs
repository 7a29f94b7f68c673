//! Whole frames on the processor: from the parsed drawing to pixels in host memory.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::sheet::{Goal, Sheet, Table};
use crate::tools::{json, name_of, number, peers, scratch, skc};

/// The median of as many frames as take about a second.
fn frame_ms(drawing: &Path, width: u32, options: &[&str]) -> Result<f64> {
    let (_folder, png) = scratch("frame.png")?;
    let frames = |count: u32| {
        let mut render = skc("render");
        render.arg(drawing).arg("-o").arg(&png).args(options);
        number(&json(render.arg(format!("--width={width}")).arg(format!("--repeat={count}"))), "frame_ms")
    };
    frames(((1e3 / frames(3)?) as u32).clamp(5, 1000))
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
    for drawing in drawings {
        let theirs = peers("time", drawing, width);
        let ours = ours.iter().map(|(_, options)| frame_ms(drawing, width, options));
        table.add(
            &name_of(drawing),
            ours.chain(["resvg_ms", "vello_cpu_2t_ms"].map(|it| number(&theirs, it))),
        );
    }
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
