//! A `.sim` file from its second line on, then `~` and its TOML file. The program is `arguments.cl`.
#![no_main]

use std::sync::LazyLock;

use skc::device::Program;
use skc::launch_file::{Build, LaunchFile};
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    let program = Program::new("arguments.cl", include_str!("../../arguments.cl"), &[]);
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("k.spv"), skc_spirv::module_of(&program, "").unwrap()).unwrap();
    folder
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let size = |rest: &str| rest.split([' ', '\t', '\r', '\n', '>']).next()?.parse::<u32>().ok();
    if text.split("size=").filter_map(size).any(|size| size as usize > skc_fuzz::MAX_WORDS) {
        return;
    }
    let ((sim, toml), path) = (text.split_once('~').unwrap_or((&text, "")), FOLDER.path().join("k.sim"));
    std::fs::write(&path, format!("k.spv\n{sim}")).unwrap();
    std::fs::write(path.with_extension("toml"), toml).unwrap();
    LaunchFile::open(&path, &Build::default()).iter().for_each(skc_fuzz::run);
});
