//! Loading a launch.

use std::path::Path;

pub fn is_launch(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    name.ends_with(".json") || name.ends_with(".json.gz")
}
