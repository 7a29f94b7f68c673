//! Unmodified OpenCL C on the model. These need clang and llvm-spirv, and some a device or `../shared`.

mod builtins;
mod captures;
mod devices;
mod enqueue;
mod faults;
mod files;
mod language;
mod twins;

use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;

use crate::common::{Ran, command, finish};
use crate::{Need, Suite};

const CLANG: Need = Need::Program("clang-15");

pub fn add(suite: &mut Suite) {
    builtins::add(suite);
    captures::add(suite);
    devices::add(suite);
    enqueue::add(suite);
    faults::add(suite);
    files::add(suite);
    language::add(suite);
    twins::add(suite);
}

/// A folder with `k.cl`, and `k.sim` to launch its kernel `k`.
struct Launch(TempDir);

impl Launch {
    /// `sizes` are the global and local size of one dimension, or all six. Each argument starts with `<`.
    fn new(source: &str, sizes: &[u32], arguments: &str) -> Self {
        let sizes = if let [global, local] = *sizes { &[global, 1, 1, local, 1, 1] } else { sizes };
        let sizes = Vec::from_iter(sizes.iter().map(u32::to_string)).join(" ");
        let sim = format!("k.cl\nk\n{sizes}\n{}\n", arguments.replace('<', "\n<"));
        Self(TempDir::new().unwrap()).with("k.cl", source).with("k.sim", sim)
    }

    fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        std::fs::create_dir_all(self.path(name).with_file_name("")).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs a command line in the folder.
    fn skc(&self, line: &str) -> Ran {
        finish(command(&[]).args(shlex::split(line).unwrap()).current_dir(self.0.path()))
    }

    /// The buffers after a run that must pass.
    #[track_caller]
    fn after(&self, options: &str) -> Value {
        self.skc(&format!("run k.sim --json {options}")).expect(0, "\"pass\"").json()["after"].take()
    }
}

/// The kind and line of each finding.
fn findings(ran: &Ran) -> Vec<(String, u64)> {
    let pair =
        |finding: &Value| (finding["kind"].as_str().unwrap().into(), finding["line"].as_u64().unwrap());
    ran.json()["findings"].as_array().unwrap().iter().map(pair).collect()
}
