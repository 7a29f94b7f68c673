//! `skc record`

use std::path::PathBuf;

use skc::crosscheck::{draw_and_release, record_on};
use skc::device::Device;
use skc::host::Config;
use skc::launch_file::LaunchFile;

use crate::devices::{DeviceOptions, MODEL};
use crate::drawing::DrawingOptions;
use crate::options::{ModelOptions, RECORDING_SEED};
use crate::outcome::{Ended, Status, note};
use crate::sources::SourceOptions;
use crate::{files, launch, worker};

#[derive(clap::Args)]
pub struct Args {
    /// A drawing, or a launch in a .json or .json.gz file [default: the built-in drawing]
    input: Option<PathBuf>,
    /// The trace to write, by custom with the extension .skct
    #[arg(short, long, value_name = "TRACE")]
    output: PathBuf,
    #[command(flatten)]
    device: DeviceOptions,
    #[command(flatten)]
    sources: SourceOptions,
    #[command(flatten)]
    drawing: DrawingOptions,
    #[command(flatten)]
    model: ModelOptions,
}

pub fn run(args: &Args) -> Ended {
    if args.device.is_model(MODEL) {
        record(args)
    } else {
        worker::run_one(args.device.timeout, |_| record(args))
    }
}

fn record(args: &Args) -> Ended {
    type Work = Box<dyn FnOnce(&mut dyn Device) -> skc::Result<()>>;
    let (input, seed) = (args.input.as_deref(), args.model.seed.unwrap_or(RECORDING_SEED));
    let (options, catalog) = (args.model.apply(true).seeded(seed), args.sources.catalog()?);
    let work: Work = if let Some(path) = input.filter(|path| launch::is_launch(path)) {
        let launch = files::read(path, LaunchFile::read)?;
        Box::new(move |device| launch.run(device).map(drop))
    } else {
        let (drawing, mut image, config) = args.drawing.load(input, Config::ORIGINAL_COHORT)?;
        Box::new(move |device| draw_and_release(&drawing, &mut image, config, device))
    };
    let mut opened = args.device.open(MODEL, options)?;
    if !args.sources.is_empty() {
        opened.require_opencl("--source")?;
    }
    let catalog = (!args.sources.is_empty()).then_some(&catalog);
    files::write_trace(&args.output, input, |out| Ok(record_on(opened.device(), catalog, out, work)?))?;

    let bytes = std::fs::metadata(&args.output).map_or(0, |file| file.len());
    let schedule = if opened.is_model() { format!("seed {seed}") } else { opened.describe() };
    note(&format!("{}: {:.1} MB, {schedule}", args.output.display(), bytes as f64 / 1e6));
    Ok(opened.outcome(Status::Passed).with("trace_bytes", bytes))
}
