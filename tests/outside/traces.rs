//! `skc trace` with a device, Oclgrind and a browser.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::common::{finish, golden_traces};
use crate::opencl::edited_twin;
use crate::{Need, Suite, shared};

pub fn add(suite: &mut Suite) {
    let mut add = |name: &str, needs: &[Need], test: fn()| suite.add(format!("traces::{name}"), needs, test);
    add(
        "a_failure_in_a_large_drawing_shrinks",
        &[Need::Device, Need::Shared],
        a_failure_in_a_large_drawing_shrinks,
    );
    add(
        "a_devices_recording_replays_and_compares",
        &[Need::Device],
        a_devices_recording_replays_and_compares,
    );
    add(
        "oclgrind_runs_an_extracted_launch",
        &[Need::Program("oclgrind-kernel")],
        oclgrind_runs_an_extracted_launch,
    );
    add("the_page_shows_a_failure", &[Need::Device, Need::Program("chromium")], the_page_shows_a_failure);
}

pub fn broken_prefix(folder: &TempDir) -> String {
    edited_twin(folder, "prefix", "tts_row(tts), tts_dy(tts));", "tts_row(tts), -tts_dy(tts));")
}

fn a_failure_in_a_large_drawing_shrinks() {
    let (folder, drawing) = (TempDir::new().unwrap(), shared("corpus/drawings/france-communes.svgz"));
    let [whole, alone, fewer, small] =
        ["whole.skct", "alone.skct", "fewer.skct", "small.svg"].map(|it| folder.path().join(it));
    let source = broken_prefix(&folder);
    let mismatch = |trace: &Path| {
        let ran = skc!("replay", trace, "--device=opencl", "--source", source, "--launches=..200", "--json");
        ran.expect(1, "").json()["first_mismatch"].clone()
    };
    skc!("record", drawing, "-o", whole).expect(0, "");
    let found = mismatch(&whole);
    skc!("trace", "extract", whole, "--launch", found["launch"].to_string(), "-o", alone).expect(0, "prefix");
    assert!(
        ["kernel", "buffer", "word", "detail"].iter().all(|field| mismatch(&alone)[field] == found[field])
    );
    skc!("replay", alone, "--device=opencl").expect(0, "verdict: pass");

    let shrink = |input: &Path, output: &Path| {
        skc!("trace", "shrink", input, "--device=opencl", "--source", source, "-o", output, "--json")
            .expect(0, "")
            .json()
    };
    let left = shrink(&whole, &fewer);
    assert!(
        left["launches"] == 1 && left["work_groups"].as_u64() < left["work_groups_before"].as_u64(),
        "{left}"
    );
    assert_eq!(mismatch(&fewer)["kernel"], "prefix");
    skc!("replay", fewer, "--device=opencl").expect(0, "verdict: pass");
    let left = shrink(&drawing, &small);
    assert!(left["paths"].as_u64() <= Some(3) && left["segments"].as_u64() <= Some(4), "{left}");
    skc!("crosscheck", small, "--device=opencl", "--source", source).expect(1, "(prefix)");
}

fn a_devices_recording_replays_and_compares() {
    let folder = TempDir::new().unwrap();
    let [model, device, broken] =
        ["model.skct", "device.skct", "broken.skct"].map(|name| folder.path().join(name));
    skc!("record", "-o", model).expect(0, "");
    skc!("record", "-o", device, "--device=opencl").expect(0, "");
    skc!("replay", device, "--device=model", "--seed=3").expect(0, "verdict: pass");
    skc!("replay", device, "--device=opencl").expect(0, "verdict: pass");
    skc!("trace", "diff", model, device).expect(0, "verdict: pass");
    skc!("record", "-o", broken, "--device=opencl", "--source", broken_prefix(&folder)).expect(0, "");
    skc!("trace", "diff", device, broken).expect(1, "(prefix), bp_elems[");
}

fn oclgrind_runs_an_extracted_launch() {
    let (folder, trace) = (TempDir::new().unwrap(), &golden_traces()[0]);
    let launches = skc::traces::list(fs::File::open(trace).unwrap()).unwrap().launches;
    let launch = launches.iter().find(|launch| launch.kernel == "prefix").unwrap().launch.to_string();
    for name in ["a launch.sim", "a.json"] {
        skc!("trace", "extract", trace, "--launch", launch, "-o", folder.path().join(name)).expect(0, "");
    }
    let dump = finish(Command::new("oclgrind-kernel").arg("a launch.sim").current_dir(&folder))
        .expect(0, "bp_elems")
        .out;
    let words = dump.lines().filter_map(|line| line.split_once(" = ")?.1.parse::<u32>().ok());
    let recorded: Value = serde_json::from_slice(&fs::read(folder.path().join("a.json")).unwrap()).unwrap();
    assert!(Value::from_iter(words) == recorded["after"]["bp_elems"]);
}

/// The page's elements once its script has run.
fn opened(page: &Path, fragment: &str) -> String {
    let (profile, mut browser) = (TempDir::new().unwrap(), Command::new("chromium"));
    browser.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    browser.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--virtual-time-budget=20000",
    ]);
    // Chromium refuses to start as root with its sandbox.
    browser.args((finish(Command::new("id").arg("-u")).out.trim() == "0").then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", profile.path().display()));
    let dom = finish(browser.arg("--dump-dom").arg(format!("file://{}{fragment}", page.display())))
        .expect(0, "</main>")
        .out;
    dom[..dom.find("</main>").unwrap()].into()
}

fn the_page_shows_a_failure() {
    let folder = TempDir::new().unwrap();
    let (drawing, page) = (folder.path().join("<i>a&b.svg"), folder.path().join("page.html"));
    fs::rename(crate::opencl::triangle(&folder, "a.svg"), &drawing).unwrap();
    let source = edited_twin(&folder, "render", "sum += args.edges[", "sum -= args.edges[");
    skc!("crosscheck", drawing, "--device=opencl", "--source", source, "--report", page)
        .expect(1, "(render)");

    let dom = opened(&page, "");
    for text in [
        ">fail<",
        "&lt;i&gt;a&amp;b.svg",
        "class=\"culprit\"",
        ": render</b>",
        "raster head 1<",
        "pixels differ",
    ] {
        assert!(dom.contains(text), "no {text} in {dom}");
    }
    assert_eq!(dom.matches("<img src=\"data:image/png").count(), 3);
    let early = opened(&page, "#launch=3");
    assert!(
        ["Launch 3: paths_copy", "raster head 0<", "path head 1<"].iter().all(|text| early.contains(text)),
        "{early}"
    );
}
