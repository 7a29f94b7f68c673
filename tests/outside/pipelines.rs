//! What a CI pipeline gets: batches, JUnit, a trace of each bad launch, and timings.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::common::golden_traces;
use crate::opencl::{edited_twin, triangle};
use crate::{Need, Suite};

/// Where fills_expand's twin takes a fault.
const ANCHOR: &str = "uint row = PATH_ENTRIES";

pub fn add(suite: &mut Suite) {
    let mut add = |name: &str, need: Need, test: fn()| suite.add(format!("pipelines::{name}"), &[need], test);
    add("a_batch_goes_on_after_a_failure", Need::Device, a_batch_goes_on_after_a_failure);
    add("random_workloads_pass", Need::Device, || {
        skc!("crosscheck", "--random=10", "--device=opencl").expect(0, "11 of 11 passed");
    });
    add("other_profiles_pass", Need::Device, other_profiles_pass);
    add("a_twin_that_loops_for_ever", Need::CpuRuntime, || {
        is_reported("while (atomic_add(atomics + 1, 0) == 0) {}", "--timeout=3", 3, "did not finish")
    });
    add("a_twin_that_crashes", Need::CpuRuntime, || {
        is_reported("*(global volatile uint *)(size_t)(8 + atomics[1]) = 1;", "--timeout=60", 3, "crashed")
    });
    // The runtimes with subgroups are also those with variables in a program.
    let needs = [Need::CpuRuntime, Need::NativeSubgroups];
    suite.add("pipelines::a_twin_that_goes_wrong_now_and_then", &needs, a_twin_that_goes_wrong_now_and_then);
}

fn a_batch_goes_on_after_a_failure() {
    let folder = TempDir::new().unwrap();
    let [junit, times] = ["junit.xml", "times.json"].map(|name| folder.path().join(name));
    fs::write(folder.path().join("a <b>&\u{1b}.svg"), "not a drawing").unwrap();
    triangle(&folder, "b.SVG");
    let ran = skc!(
        "crosscheck",
        folder.path(),
        "--device=opencl",
        "--junit",
        junit,
        "--chrome-trace",
        times,
        "--json"
    );
    let report = ran.expect(2, "").json();
    assert!(report["results"][0]["verdict"] == "inconclusive" && report["results"][1]["verdict"] == "pass");

    let junit = fs::read_to_string(junit).unwrap();
    let xml = resvg::usvg::roxmltree::Document::parse(&junit).unwrap();
    let cases = Vec::from_iter(xml.descendants().filter(|node| node.has_tag_name("testcase")));
    assert!(cases.len() == 2 && cases[0].attribute("name").unwrap().contains("a <b>&"));
    let errors = cases.iter().map(|case| case.children().any(|child| child.has_tag_name("error")));
    assert_eq!(Vec::from_iter(errors), [true, false]);

    let times: Value = serde_json::from_slice(&fs::read(times).unwrap()).unwrap();
    let is_prefix = |event: &Value| event["name"] == "prefix" && event["dur"].as_f64().unwrap() > 0.0;
    assert!(times["traceEvents"].as_array().unwrap().iter().any(is_prefix));
}

fn other_profiles_pass() {
    skc!("replay", golden_traces()[1], "--device=opencl", "--profile=debug").expect(0, "verdict: pass");
    skc!("crosscheck", "--profile=fast").expect(0, "off by more than 16 in 255");
    let folder = TempDir::new().unwrap();
    let broken =
        edited_twin(&folder, "prefix", "tts_row(tts), tts_dy(tts));", "tts_row(tts), -tts_dy(tts));");
    skc!("crosscheck", "--profile=fast", "--source", broken).expect(1, "(prefix)");
}

/// Two inputs each fail in their launch, and leave a trace that fails alike and is sound without the fault.
fn is_reported(fault: &str, option: &str, status: i32, text: &str) {
    let (folder, trace) = (TempDir::new().unwrap(), &golden_traces()[1]);
    let source = edited_twin(&folder, "fills_expand", ANCHOR, &format!("{fault} {ANCHOR}"));
    let junit = folder.path().join("junit.xml");
    let ran =
        skc!("replay", trace, trace, "--device=cpu", "--source", source, option, "--junit", junit, "--json");
    let report = ran.expect(status, "").json();
    let junit = fs::read_to_string(junit).unwrap();
    assert!(junit.contains(text) && junit.contains("launch 0") && junit.contains("fills_expand"), "{junit}");

    let [first, second] = [0, 1].map(|job| report["results"][job]["failure_trace"].as_str().unwrap());
    skc!("replay", first, "--device=cpu", "--source", source, option).expect(status, text);
    skc!("replay", second, "--device=cpu").expect(0, "verdict: pass");

    let small = folder.path().join("small.skct");
    let shrunk = skc!("trace", "shrink", trace, "--device=cpu", "--source", source, option, "-o", small);
    shrunk.expect(0, "kept a hang or crash in fills_expand").expect(0, "work-groups: 1 of 2");
    skc!("replay", small, "--device=cpu", "--source", source, option).expect(status, text);
}

fn a_twin_that_goes_wrong_now_and_then() {
    // A variable of the program outlives its launches, so this goes wrong in every hundredth.
    let folder = TempDir::new().unwrap();
    let fault = format!(
        "static global uint runs; if (get_global_id(0) == 0 && ++runs % 100 == 0) atomics[1] = 7; {ANCHOR}"
    );
    let (source, junit) =
        (edited_twin(&folder, "fills_expand", ANCHOR, &fault), folder.path().join("junit.xml"));
    let replay = |repeat: &str| {
        skc!(
            "replay",
            golden_traces()[1],
            "--device=cpu",
            "--source",
            source,
            "--build-options=-cl-std=CL3.0",
            repeat,
            "--junit",
            junit
        )
    };
    replay("--repeat=1").expect(0, "verdict: pass");
    replay("--repeat=300").expect(1, "3 of 300 differed").expect(1, "that launch alone");
    assert!(fs::read_to_string(&junit).unwrap().contains("first mismatch: launch 0 (fills_expand)"));
}
