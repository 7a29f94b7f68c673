//! Loading a launch.

use std::path::{Path, PathBuf};

use skc::launch_file::{Build, Format, LaunchFile};

use crate::failure::{Ended, Failure};
use crate::files;

pub fn is_launch(path: &Path) -> bool {
    Format::of(path).is_some()
}

/// The files that a launch was read from.
pub fn files_of(path: &Path, launch: &LaunchFile) -> Vec<PathBuf> {
    let program = &launch.kernel.program;
    let within = walkdir::WalkDir::new(path).into_iter().flatten().map(|entry| entry.into_path());
    let sources = program.files().into_keys().chain([&*program.name]).map(PathBuf::from);
    // A trace in a capture's folder is no part of it.
    within
        .filter(|path| !files::has_extension(path, files::TRACE))
        .chain(sources)
        .chain([path.with_extension("toml")])
        .collect()
}

#[derive(clap::Args)]
pub struct LaunchOptions {
    /// Lanes in a subgroup, for a kernel that requires no number [default: 16]
    #[arg(long, value_name = "N", value_parser = clap::builder::TypedValueParser::try_map(clap::builder::PossibleValuesParser::new(["8", "16", "32"]), |text| text.parse::<u32>()))]
    subgroup_size: Option<u32>,
    /// The steps after which a subgroup counts as hung: each global access, turn of a loop and 32 operations in it
    #[arg(long, value_name = "N")]
    step_limit: Option<u64>,
}

impl LaunchOptions {
    pub fn open(&self, path: &Path, build_options: Option<&str>) -> Ended<LaunchFile> {
        let build = Build { options: build_options.map(String::from), subgroup_size: self.subgroup_size };
        LaunchFile::open(path, &build).map_err(|error| Failure::about(path, error))
    }

    pub fn apply(&self, options: skc::sim::Options) -> skc::sim::Options {
        skc::sim::Options { step_limit: self.step_limit.unwrap_or(options.step_limit), ..options }
    }
}
