//! The twins on a real device.

use std::fs;

use serde_json::{Value, json};
use skc::device::opencl::{Kind, adapters};
use tempfile::TempDir;

use crate::common::{Ran, golden_traces};
use crate::{Need, Suite};

pub fn add(suite: &mut Suite) {
    let tests: [(&str, fn()); 6] = [
        ("a_first_try_takes_the_best_device", a_first_try_takes_the_best_device),
        ("golden_traces_replay_in_both_modes", golden_traces_replay_in_both_modes),
        ("a_cpu_runtime_never_passes_for_a_gpu", a_cpu_runtime_never_passes_for_a_gpu),
        ("a_traces_own_source_runs_only_with_trust", a_traces_own_source_runs_only_with_trust),
        ("a_stand_in_that_cannot_serve_is_an_error", a_stand_in_that_cannot_serve_is_an_error),
        ("pinned_replay_catches_an_extra_atomic", pinned_replay_catches_an_extra_atomic),
    ];
    tests.into_iter().for_each(|(name, test)| suite.add(format!("opencl::{name}"), &[Need::Device], test));
    suite.add("opencl::work_shared_out_as_for_a_gpu_passes", &[Need::Device], || {
        passes_crosscheck(skc!("crosscheck", "--breadth=4224", "--width=800", "--json"));
    });
    suite.add("opencl::emulation_works_beside_native_subgroups", &[Need::NativeSubgroups], || {
        assert_eq!(
            passes_crosscheck(skc!("crosscheck", "--subgroups", "emulated", "--json"))["subgroups"],
            "emulated"
        );
    });
}

#[track_caller]
pub fn passes_crosscheck(ran: Ran) -> Value {
    let report = ran.expect(0, "").json();
    assert_eq!((&report["verdict"], &report["alone"]["differing"]), (&json!("pass"), &json!(0)));
    assert_eq!(report["alone"]["pool"]["free"].as_u64().unwrap(), report["alone"]["pool"]["blocks"]);
    for check in ["allocation", "prefix", "reclaim", "pixels"] {
        assert_eq!(report["checks"][check]["verdict"], "pass");
    }
    report
}

/// Writes a kernel's program with one piece of text replaced, and returns the value for `--source`.
pub fn edited_twin(folder: &TempDir, kernel: &str, from: &str, to: &str) -> String {
    let (program, path) =
        (skc::kernels::find(kernel).unwrap().program.clone(), folder.path().join("edited.cl"));
    assert_eq!(program.source.matches(from).count(), 1, "{from}");
    fs::write(&path, program.source.replace(from, to)).unwrap();
    format!("{kernel}={}", path.display())
}

pub fn triangle(folder: &TempDir, name: &str) -> std::path::PathBuf {
    let path = folder.path().join(name);
    let svg =
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30"><path d="M1 1 38 5 9 28z"/></svg>"#;
    fs::write(&path, svg).unwrap();
    path
}

fn a_first_try_takes_the_best_device() {
    let report = passes_crosscheck(skc!("crosscheck", "--json"));
    assert_eq!(report["device"], adapters()[0].name);
    assert!(
        report["replays"][1]["kernels"].as_array().unwrap().iter().all(|kernel| kernel["replayed_free"] == 0)
    );
}

fn golden_traces_replay_in_both_modes() {
    for trace in golden_traces() {
        skc!("replay", trace, "--device", "opencl").expect(0, "verdict: pass");
        skc!("replay", trace, "--device", "opencl", "--pinned").expect(0, "verdict: pass");
    }
}

fn a_cpu_runtime_never_passes_for_a_gpu() {
    let status = if adapters()[0].kind == Kind::Gpu { 0 } else { 3 };
    skc!("replay", golden_traces()[1]).expect(status, &adapters()[0].name);
    skc!("crosscheck", triangle(&TempDir::new().unwrap(), "a.svg")).expect(status, &adapters()[0].name);
}

fn a_traces_own_source_runs_only_with_trust() {
    let trace = &golden_traces()[1];
    skc!("replay", trace, "--device", "opencl", "--recorded-source").expect(2, "--trust");
    let report = skc!("replay", trace, "--device", "opencl", "--recorded-source", "--trust", "--json")
        .expect(0, "")
        .json();
    assert_eq!(report["replays"][0]["kernels"][0]["origin"], "trace");
}

fn a_stand_in_that_cannot_serve_is_an_error() {
    let folder = TempDir::new().unwrap();
    let cases = [
        ("fills_expand", "uint row = PATH_ENTRIES", "uint row = MISSPELT", "MISSPELT"),
        (
            "fills_expand",
            "skc_kernel_fills_expand",
            "skc_kernel_other",
            "has no kernel skc_kernel_fills_expand",
        ),
        ("fills_expand", "*cmds_out SKC_PINS", "*cmds_out, uint extra", "takes 6 arguments"),
        ("prefix", "uint meta = meta_of", "uint meta =  meta_of", "no replayed launch uses prefix"),
    ];
    for (kernel, from, to, expected) in cases {
        skc!(
            "replay",
            golden_traces()[1],
            "--device",
            "opencl",
            "--source",
            edited_twin(&folder, kernel, from, to)
        )
        .expect(2, expected);
    }
}

fn pinned_replay_catches_an_extra_atomic() {
    let folder = TempDir::new().unwrap();
    let source = edited_twin(
        &folder,
        "fills_expand",
        "uint first = reserve(",
        "reserve(sg, atomics, 0, 0); uint first = reserve(",
    );
    skc!("replay", golden_traces()[1], "--device", "opencl", "--source", source).expect(0, "verdict: pass");
    skc!("replay", golden_traces()[1], "--device", "opencl", "--source", source, "--pinned")
        .expect(1, "made atomics with other");
}
