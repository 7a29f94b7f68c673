//! `skc trace extract`

use std::io::Write;
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;
use skc::inspect::{launch_json, launch_sim};
use skc::traces::Excerpt;

use crate::failure::{Ended, Failure};
use crate::files;
use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    trace: PathBuf,
    /// The launch, counted from 0
    #[arg(long, value_name = "N")]
    launch: u64,
    /// A .skct trace, a .json or .json.gz launch, or an Oclgrind .sim, whose source goes beside it
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(args: &Args) -> Ended {
    let excerpt = super::read(&args.trace, |trace| Excerpt::cut(trace, args.launch))?;
    let save = |path: &Path, write: &dyn Fn(&mut dyn Write) -> skc::Result<()>| {
        files::refuse_to_overwrite([&path.into()], [&args.trace])?;
        files::write(path, |out| write(out).map_err(|error| Failure::about(path, error)))
    };
    let (name, mut written) =
        (args.output.file_name().unwrap_or_default().to_string_lossy(), vec![args.output.clone()]);
    let is = |extension: &str| name.to_lowercase().ends_with(extension);
    if is(".skct") {
        save(&args.output, &|out| Ok(excerpt.write(out)?))?;
    } else if is(".json") {
        save(&args.output, &|out| launch_json(&excerpt, out))?;
    } else if is(".json.gz") {
        save(&args.output, &|out| {
            let mut packed = std::io::BufWriter::new(GzEncoder::new(out, flate2::Compression::fast()));
            launch_json(&excerpt, &mut packed)?;
            Ok(packed.into_inner().map_err(std::io::Error::from)?.finish().map(drop)?)
        })?;
    } else if is(".sim") {
        // Not NAME.cl, which may well be the user's own kernel.
        let source = format!("{}.cl", name.replace(|c: char| c.is_whitespace() || c == '#', "_"));
        let sim = launch_sim(&excerpt, &source)?;
        written.push(args.output.with_file_name(source));
        save(&written[1], &|out| Ok(out.write_all(sim.source.as_bytes())?))?;
        save(&args.output, &|out| Ok(out.write_all(sim.launch.as_bytes())?))?;
    } else {
        return Err(Failure::refusal(format!("{name}: the name must end in .skct, .json, .json.gz or .sim")));
    }
    let written = Vec::from_iter(written.iter().map(|path| path.display().to_string()));
    let text = format!("launch {} ({}): {}\n", args.launch, excerpt.kernel.name(), written.join(" and "));
    Ok(Outcome::without_verdict()
        .with("launch", args.launch)
        .with("kernel", excerpt.kernel.name())
        .with("files", written)
        .with_text(text))
}
