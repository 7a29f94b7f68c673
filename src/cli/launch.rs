//! Loading a launch.

use std::path::Path;

use skc::launch_file::{Build, Format, LaunchFile};

use crate::outcome::{Ended, Failure};

pub fn is_launch(path: &Path) -> bool {
    Format::of(path).is_some()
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
