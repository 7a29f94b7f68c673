//! `skc record`

use std::path::PathBuf;

use skc::device::Model;
use skc::host::Config;
use skc::launch_file::LaunchFile;
use skc::traces::Recorder;

use crate::devices::MODEL;
use crate::drawing::DrawingOptions;
use crate::files;
use crate::options::{ModelOptions, RECORDING_SEED};
use crate::outcome::{Ended, Outcome, Status, note};

#[derive(clap::Args)]
pub struct Args {
    /// A drawing, or a launch in a .json or .json.gz file [default: the built-in drawing]
    input: Option<PathBuf>,
    /// The trace to write, by custom with the extension .skct
    #[arg(short, long, value_name = "TRACE")]
    output: PathBuf,
    /// Only the checked model records
    #[arg(long, value_name = "D", value_parser = [MODEL], default_value = MODEL)]
    device: String,
    #[command(flatten)]
    drawing: DrawingOptions,
    #[command(flatten)]
    model: ModelOptions,
}

pub fn run(args: &Args) -> Ended {
    let (input, seed) = (args.input.as_deref(), args.model.seed.unwrap_or(RECORDING_SEED));
    let options = args.model.apply(true).seeded(seed);
    if let Some(path) = input.filter(|path| crate::launch::is_launch(path)) {
        let (launch, mut model) = (files::read(path, LaunchFile::read)?, Model::new(options));
        files::write(&args.output, input, |out| {
            let mut recorder = Recorder::new(&mut model, out, skc::kernels::LAYOUT_VERSION)?;
            launch.run(&mut recorder)?;
            Ok(recorder.finish().map(drop)?)
        })?;
    } else {
        let (drawing, mut image, config) = args.drawing.load(input, Config::ORIGINAL_COHORT)?;
        files::write(&args.output, input, |out| {
            Ok(skc::crosscheck::record(&drawing, &mut image, config, seed, out)?)
        })?;
    }
    let bytes = std::fs::metadata(&args.output).map_or(0, |file| file.len());
    note(&format!("{}: {:.1} MB, seed {seed}", args.output.display(), bytes as f64 / 1e6));
    Ok(Outcome::new(Status::Passed, Some(&args.device)).with("trace_bytes", bytes))
}
