//! `skc record`

use std::path::PathBuf;

use skc::crosscheck::{draw_and_release, record_on};
use skc::device::Device;
use skc::host::Config;

use crate::devices::{DeviceOptions, MODEL};
use crate::drawing::DrawingOptions;
use crate::failure::Ended;
use crate::launch::LaunchOptions;
use crate::options::{CheckOptions, ModelOptions, RECORDING_SEED};
use crate::outcome::Status;
use crate::progress::note;
use crate::sources::SourceOptions;
use crate::{files, launch};

#[derive(clap::Args)]
pub struct Args {
    /// A drawing, or a launch: a .sim, .json or .json.gz file, or a capture folder [default: the built-in drawing]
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
    #[command(flatten)]
    launch: LaunchOptions,
    #[command(flatten)]
    checks: CheckOptions,
}

pub fn run(args: &Args) -> Ended {
    args.device.isolating("recording", || record(args))
}

fn record(args: &Args) -> Ended {
    type Work = Box<dyn FnOnce(&mut dyn Device) -> skc::Result<()>>;
    let (input, seed) = (args.input.as_deref(), args.model.seed.unwrap_or(RECORDING_SEED));
    let (options, mut allow, mut catalog) =
        (args.launch.apply(args.model.apply(true).seeded(seed)), args.checks.allow.clone(), None);
    let outputs = files::trace_outputs(&args.output);
    files::refuse_to_overwrite(&outputs, input.into_iter().chain(args.sources.files()))?;
    let work: Work = if let Some(path) = input.filter(|path| launch::is_launch(path)) {
        let launch = args.sources.launch(path, &args.launch)?;
        files::refuse_to_overwrite(&outputs, launch::files_of(path, &launch))?;
        allow.extend(launch.settings.allow.iter().cloned());
        Box::new(move |device| launch.run(device).map(drop))
    } else {
        catalog = Some(args.sources.catalog()?);
        let (drawing, mut image, config) = args.drawing.load(input, Config::ORIGINAL_COHORT)?;
        let config = args.model.host(config);
        Box::new(move |device| draw_and_release(&drawing, &mut image, config, device))
    };
    let mut opened = args.device.open(MODEL, options)?;
    args.sources.apply(&mut opened);
    opened.check(false, &CheckOptions { allow }, false)?;
    files::write_trace(&args.output, |out| Ok(record_on(opened.device(), catalog.as_ref(), out, work)?))?;

    let bytes = std::fs::metadata(&args.output).map_or(0, |file| file.len());
    let schedule = if opened.is_model() { format!("seed {seed}") } else { opened.describe() };
    note(&format!("{}: {:.1} MB, {schedule}", args.output.display(), bytes as f64 / 1e6));
    Ok(opened.outcome(Status::Passed).with("trace_bytes", bytes))
}
