//! What the targets share. An error is a right answer to their input; a panic, hang or huge allocation is not.

use skc::device::{Grid, Model};
use skc::launch_file::LaunchFile;
use skc::sim::Options;

/// Work that is within skc's limits but above these is only slow, so the targets skip it.
pub const MAX_WORDS: usize = 1 << 20;
const MAX_ITEMS: u32 = 1 << 12;

pub fn is_small(grid: Grid) -> bool {
    grid.items() <= MAX_ITEMS && grid.group_count() <= MAX_ITEMS
}

/// The checked model, with little patience.
pub fn model() -> Model {
    skc_spirv::model(Options { step_limit: 1 << 8, ..Options::checked() })
}

/// What `skc run` does with a launch.
pub fn run(launch: &LaunchFile) {
    if is_small(launch.grid)
        && let Ok(ran) = launch.run_despite_findings(&mut model())
    {
        launch.dump(&ran.after);
        launch.compare(launch.expected.as_ref().unwrap_or(&launch.before), &ran.after);
        ran.findings.iter().for_each(|finding| drop(finding.to_string()));
    }
}
