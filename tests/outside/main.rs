//! Tests that need something from outside: an OpenCL device, or the corpus and reference files in
//! `../shared`. They show as ignored where that is missing, unless `SKC_REQUIRE_DEVICE` is set.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod broken_twins;
mod corpus;
mod opencl;
mod opencl_c;

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Trial};
use skc::device::opencl::{Adapter, Subgroups, adapters};

/// What a test needs.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    Device,
    NativeSubgroups,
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
    broken_twins::add(&mut suite);
    opencl_c::add(&mut suite);
    corpus::add(&mut suite);
    libtest_mimic::run(&Arguments::from_args(), suite.trials).exit_code()
}
