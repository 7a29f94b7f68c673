//! The same launches on the model and on other runtimes. Times are the device's own, for the kernels alone.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use skc::Drawing;
use skc::crosscheck::StandIns;
use skc::device::opencl::adapters;
use skc::device::{Device, Model, OpenCl};
use skc::host::{Config, Context};
use skc::launch_file::source::{self, Includes};
use skc::sim::Options;
use skc::traces::{Catalog, Reader, Record};

use crate::Result;
use crate::sheet::{Goal, Sheet, Table};
use crate::tools::{json, median, name_of, scratch, skc};

const ORIGINALS: [&str; 2] = ["prefix", "fills_expand"];
/// The built-in drawing is this wide for Oclgrind, which then takes about a minute.
const SMALL_WIDTH: u32 = 400;

/// Each kernel's name and milliseconds in a replay that passes.
fn replay(command: &mut Command) -> Result<Vec<(String, f64)>> {
    let time = |kernel: &Value| Some((kernel["kernel"].as_str()?.into(), kernel["device_ms"].as_f64()?));
    let report = json(command)?;
    Ok(report["replays"][0]["kernels"].as_array().into_iter().flatten().filter_map(time).collect())
}

fn time_of(times: &Result<Vec<(String, f64)>>, is_wanted: impl Fn(&str) -> bool) -> Result<f64> {
    let times = times.as_ref().map_err(ToString::to_string)?;
    Ok(times.iter().filter(|(kernel, _)| is_wanted(kernel)).map(|(_, ms)| ms).sum())
}

/// Each kernel's median milliseconds in a frame whose cohorts suit the originals.
fn kernel_ms(device: &mut dyn Device, drawing: &Drawing, width: u32) -> Result<[f64; 2]> {
    let config = Config { cohort: Config::ORIGINAL_COHORT, is_timed: true, ..Config::default() };
    let (mut context, mut image) = (Context::new(device, config)?, drawing.image(Some(width))?);
    let frame = |_| drawing.draw(&mut context, &mut image).map(|()| context.take_times());
    let frames = (0..9).map(frame).collect::<skc::Result<Vec<_>>>()?;
    let ms = |kernel, times: &BTreeMap<String, Duration>| {
        times.get(kernel).map_or(0.0, Duration::as_secs_f64) * 1e3
    };
    Ok(ORIGINALS.map(|kernel| median(frames.iter().map(|times| ms(kernel, times)).collect())))
}

fn on_a_cpu_runtime(folder: &Path) -> Result<(OpenCl, Catalog)> {
    let adapter =
        adapters().into_iter().find(|adapter| adapter.matches("cpu")).ok_or("there is no CPU runtime")?;
    let mut catalog = skc::catalog();
    for kernel in ORIGINALS {
        let program = source::read(
            &folder.join(format!("{kernel}.cl")),
            &skc::device::BuildOptions { folders: vec![folder.join("include")], ..Default::default() },
            Includes::Anywhere,
        )?;
        catalog.stand_ins.push((kernel.into(), Arc::new(program.with_options("-w"))));
    }
    Ok((OpenCl::open(&adapter, Default::default())?, catalog))
}

pub fn beside_originals(sheet: &mut Sheet, drawings: &[PathBuf], width: u32, folder: &Path) -> Result<()> {
    let columns = ["prefix", "its original", "fills_expand", "the original"];
    let mut table =
        Table::new("Milliseconds in a frame: fast model, and the originals on a CPU runtime", &columns);
    let mut runtime = on_a_cpu_runtime(folder);
    for file in drawings {
        let drawing = skc::svg::read(&std::fs::read(file)?)?;
        let theirs = runtime.as_mut().map_err(|why| why.to_string().into());
        let both = [
            kernel_ms(&mut Model::new(Options::fast()), &drawing, width),
            theirs.and_then(|(device, catalog)| {
                kernel_ms(&mut StandIns::new(device, catalog), &drawing, width)
            }),
        ];
        let cell =
            |(kernel, side): (usize, usize)| Ok(both[side].as_ref().map_err(ToString::to_string)?[kernel]);
        table.add(&name_of(file), [(0, 0), (0, 1), (1, 0), (1, 1)].map(cell));
    }
    for (kernel, original) in ORIGINALS.into_iter().zip(["its original", "the original"]) {
        sheet.add(
            &format!("Fast {kernel} beside the original"),
            table.mean(original, kernel),
            Goal::AtLeast(2.0),
        );
    }
    Ok(())
}

/// The sort's kernels take turns, and count as one step.
fn step_of(kernel: &str) -> &str {
    if kernel.starts_with("sort_") { "sort" } else { kernel }
}

/// Each step, with its runs of launches.
fn steps(trace: &Path) -> Result<Vec<(String, Vec<String>)>> {
    let (mut names, mut launches) = (Vec::new(), Vec::new());
    for record in Reader::new(File::open(trace)?)? {
        match record? {
            Record::Kernel(signature, _) => names.push(step_of(&signature.name).to_string()),
            Record::Launch(launch) => launches.push((launches.len(), names[launch.kernel as usize].clone())),
            _ => {}
        }
    }
    let mut steps: Vec<(String, Vec<String>)> = Vec::new();
    for run in launches.chunk_by(|a, b| a.1 == b.1) {
        let ((first, step), known) = (&run[0], steps.iter().position(|(step, _)| *step == run[0].1));
        let range = format!("--launches={first}..{}", first + run.len());
        match known {
            Some(at) => steps[at].1.push(range),
            None => steps.push((step.clone(), vec![range])),
        }
    }
    Ok(steps)
}

/// Oclgrind runs each step by itself, because it crashes on some and gets others wrong.
pub fn beside_oclgrind(sheet: &mut Sheet, driver: &Path) -> Result<()> {
    let (_folder, trace) = scratch("small.skct")?;
    json(
        skc("record").arg(format!("--width={SMALL_WIDTH}")).arg("--pool-blocks=1600").arg("-o").arg(&trace),
    )?;
    let on_the_model = |options: &[&str]| {
        [(); 5].map(|()| replay(skc("replay").arg(&trace).arg("--device=model").args(options)))
    };
    let (ports, twins) = (on_the_model(&[]), on_the_model(&["--twins"]));
    let columns = ["Rust ports", "OpenCL C", "Oclgrind"];
    let mut table = Table::new("Milliseconds for a small drawing's launches, with all checks on", &columns);
    for (step, ranges) in steps(&trace)? {
        let ours = |runs: &[_]| {
            runs.iter()
                .map(|run| time_of(run, |kernel| step_of(kernel) == step))
                .collect::<Result<_>>()
                .map(median)
        };
        let on_oclgrind = |range: &String| {
            let mut command = skc("replay");
            command
                .arg(&trace)
                .args(["--device=oclgrind", "--timeout=600", range])
                .env("OCL_ICD_VENDORS", driver);
            time_of(
                &replay(command.envs([("OCLGRIND_DATA_RACES", "1"), ("OCLGRIND_UNINITIALIZED", "1")])),
                |_| true,
            )
        };
        table.add(&step, [ours(&ports), ours(&twins), ranges.iter().map(on_oclgrind).sum()]);
    }
    sheet.add(
        "Checked Rust ports beside Oclgrind",
        table.total("Oclgrind", "Rust ports"),
        Goal::AtLeast(2000.0),
    );
    sheet.add("Checked OpenCL C beside Oclgrind", table.total("Oclgrind", "OpenCL C"), Goal::AtLeast(100.0));
    Ok(())
}
