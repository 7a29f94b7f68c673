//! Tests that need something from outside: an OpenCL device, a program, or the corpus and reference files
//! in `../shared`. They show as ignored where that is missing; `SKC_REQUIRE_DEVICE` and
//! `SKC_REQUIRE_PROGRAMS` make that a failure.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod broken_twins;
mod corpus;
mod device_layer;
mod manual;
mod opencl;
mod opencl_c;
mod pipelines;
mod processes;
mod traces;

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Trial};
use skc::device::opencl::{Adapter, Subgroups, adapters};

/// What a test needs.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    Device,
    NativeSubgroups,
    /// A device that a wild kernel cannot harm.
    CpuRuntime,
    /// Part of the best device's line in `skc devices`.
    Platform(&'static str),
    /// A program on `PATH`.
    Program(&'static str),
    Shared,
}

struct Suite {
    trials: Vec<Trial>,
    adapter: Option<Adapter>,
}

impl Suite {
    fn add(&mut self, name: impl Into<String>, needs: &[Need], test: impl FnOnce() + Send + 'static) {
        let is_met = |need: &Need| match need {
            Need::Device => self.adapter.is_some(),
            Need::NativeSubgroups => {
                self.adapter.as_ref().is_some_and(|it| it.subgroups.contains(&Subgroups::Native))
            }
            Need::CpuRuntime => self.adapter.as_ref().is_some_and(|it| it.matches("cpu")),
            Need::Platform(name) => self.adapter.as_ref().is_some_and(|it| it.to_string().contains(name)),
            Need::Program(name) => {
                let is_there = std::process::Command::new(name).arg("--version").output().is_ok();
                assert!(is_there || std::env::var_os("SKC_REQUIRE_PROGRAMS").is_none(), "{name} is missing");
                is_there
            }
            Need::Shared => shared("").is_dir(),
        };
        let run = move || {
            test();
            Ok(())
        };
        self.trials.push(Trial::test(name, run).with_ignored_flag(!needs.iter().all(is_met)));
    }
}

fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path)
}

fn main() -> std::process::ExitCode {
    let mut suite = Suite { trials: Vec::new(), adapter: adapters().into_iter().next() };
    if let Ok(required) = std::env::var("SKC_REQUIRE_DEVICE") {
        assert!(
            suite.adapter.as_ref().is_some_and(|it| it.matches(&required)),
            "the best device is not {required:?}"
        );
    }
    opencl::add(&mut suite);
    device_layer::add(&mut suite);
    pipelines::add(&mut suite);
    traces::add(&mut suite);
    processes::add(&mut suite);
    manual::add(&mut suite);
    broken_twins::add(&mut suite);
    opencl_c::add(&mut suite);
    corpus::add(&mut suite);
    libtest_mimic::run(&Arguments::from_args(), suite.trials).exit_code()
}
