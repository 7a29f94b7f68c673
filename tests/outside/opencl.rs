//! The twins on a real device.

use std::fs;

use serde_json::{Value, json};
use skc::device::opencl::{Kind, adapters};
use skc::device::{Command, Device, OpenCl, Patch, UNWRITTEN};
use tempfile::TempDir;

use crate::common::{Ran, golden_traces};
use crate::{Need, Suite};

pub fn add(suite: &mut Suite) {
    let tests: [(&str, fn()); 8] = [
        ("a_first_try_takes_the_best_device", a_first_try_takes_the_best_device),
        ("golden_traces_replay_in_both_modes", golden_traces_replay_in_both_modes),
        ("a_cpu_runtime_never_passes_for_a_gpu", a_cpu_runtime_never_passes_for_a_gpu),
        ("a_traces_own_source_runs_only_with_trust", a_traces_own_source_runs_only_with_trust),
        ("a_stand_in_that_cannot_serve_is_an_error", a_stand_in_that_cannot_serve_is_an_error),
        ("pinned_replay_catches_an_extra_atomic", pinned_replay_catches_an_extra_atomic),
        ("a_launch_that_hangs_exits_3", a_launch_that_hangs_exits_3),
        ("queues_transfers_and_wait_lists", queues_transfers_and_wait_lists),
    ];
    tests.into_iter().for_each(|(name, test)| suite.add(format!("opencl::{name}"), &[Need::Device], test));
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

fn a_launch_that_hangs_exits_3() {
    if adapters()[0].kind != Kind::Cpu {
        // A GPU that is left spinning harms everything else on it, so time out a correct launch instead.
        skc!("crosscheck", "--timeout", "1e-9").expect(3, "did not finish");
        return;
    }
    let folder = TempDir::new().unwrap();
    let spin = "while (atomic_add(atomics + 1, 0) == 0) {} uint row = PATH_ENTRIES";
    let source = edited_twin(&folder, "fills_expand", "uint row = PATH_ENTRIES", spin);
    let ran = skc!("replay", golden_traces()[1], "--device", "opencl", "--source", source, "--timeout", "3");
    ran.expect(3, "launch 0: the launch of fills_expand did not finish");
}

fn queues_transfers_and_wait_lists() {
    let mut device = OpenCl::open(&adapters()[0], Default::default()).unwrap();
    let [first, second] = [(); 2].map(|()| device.create_queue().unwrap());
    let [a, b] = [1 << 20, 6].map(|words| device.create_buffer("words", words).unwrap());
    device.enqueue(first, Command::Fill { buffer: a, offset: 0, len: 1 << 20, value: 1 }, &[]).unwrap();
    let mut patch = Patch::at(1, vec![2]);
    patch.push(3, &[3, 4]);
    let written = device.enqueue(first, Command::Write { buffer: a, patch }, &[]).unwrap();
    device.enqueue(second, Command::Copy { from: (a, 0), to: (b, 1), len: 5 }, &[written]).unwrap();
    let mut words = [0; 6];
    device.read(second, b, 0, &mut words).unwrap();
    assert_eq!(words, [UNWRITTEN, 1, 2, 1, 3, 4]);
}
