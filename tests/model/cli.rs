//! Exit statuses, JSON and files, with no OpenCL device.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::{Ran, command, files_in, finish, golden_traces};

fn file(folder: &TempDir, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.path().join(name);
    fs::write(&path, contents).unwrap();
    path
}

/// Runs the command with a loader that finds no runtime.
fn without_opencl(args: &[&dyn AsRef<std::ffi::OsStr>]) -> Ran {
    let empty = TempDir::new().unwrap();
    finish(command(args).env("OCL_ICD_VENDORS", empty.path()).env_remove("OCL_ICD_FILENAMES"))
}

const SQUARE: &str = r#"<svg xmlns="http://www.w3.org/2000/svg" width="30" height="21"><rect x="2" width="9" height="9" fill="red" fill-opacity=".4"/></svg>"#;

#[test]
fn a_first_try_without_opencl_is_model_only_and_uses_every_kernel() {
    let ran = without_opencl(&[&"crosscheck", &"--json"]).expect(0, "pocl-opencl-icd");
    let report = ran.json();
    assert_eq!((&report["verdict"], &report["device"]), (&json!("model-only"), &json!("model")));
    let mut used: Vec<&str> = report["replays"][0]["kernels"]
        .as_array()
        .unwrap()
        .iter()
        .map(|kernel| kernel["kernel"].as_str().unwrap())
        .collect();
    used.sort();
    let mut all = Vec::from_iter(skc::kernels::all().iter().map(|kernel| kernel.name().to_string()));
    all.sort();
    assert_eq!(used, all);
    for check in ["allocation", "prefix", "reclaim", "pixels"] {
        assert_eq!(report["checks"][check]["verdict"], "pass");
    }
}

#[test]
fn anything_but_a_first_try_needs_its_device() {
    let folder = TempDir::new().unwrap();
    let (svg, trace) = (file(&folder, "square.svg", SQUARE), &golden_traces()[0]);
    without_opencl(&[&"crosscheck", &svg]).expect(3, "--device can name");
    without_opencl(&[&"crosscheck", &"--device", &"cpu"]).expect(3, "no device matches");
    without_opencl(&[&"replay", trace]).expect(3, "no device matches \"gpu\"");
    finish(command(&[&"crosscheck"]).env("SKC_DEVICE", "no such thing")).expect(3, "no such thing");
    assert_eq!(without_opencl(&[&"devices", &"--json"]).json()["devices"].as_array().unwrap().len(), 1);
}

#[test]
fn render_writes_a_straight_alpha_png_of_the_asked_width() {
    let folder = TempDir::new().unwrap();
    let (svg, png) = (file(&folder, "Carré rouge.SVG", SQUARE), folder.path().join("out.png"));
    let report = skc!("render", svg, "-o", png, "--width", "100", "--check", "--repeat", "2", "--json")
        .expect(0, "")
        .json();
    assert!(report["frame_ms"].as_f64().unwrap() > 0.0);
    let mut reader = png::Decoder::new(std::io::Cursor::new(fs::read(png).unwrap())).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    assert_eq!(
        (frame.width, frame.height, &pixels[..4], &pixels[40..44]),
        (100, 70, &[0; 4][..], &[255, 0, 0, 102][..])
    );
}

#[test]
fn bad_input_exits_2_and_loses_nothing() {
    let folder = TempDir::new().unwrap();
    let (svg, bad, out) = (
        file(&folder, "square.svg", SQUARE),
        file(&folder, "bad.svg", &SQUARE[..70]),
        file(&folder, "out", "precious"),
    );
    skc!("render", bad, "-o", out).expect(2, "bad.svg: not a readable SVG");
    assert_eq!(
        skc!("crosscheck", bad, "--json").expect(2, "not a readable SVG").json()["verdict"],
        "inconclusive"
    );
    skc!("render", folder.path().join("missing.svg"), "-o", out).expect(2, "missing.svg");
    skc!("render", svg, "-o", out, "--width", "16385").expect(2, "16384 pixels a side");
    skc!("render", svg, "-o", out, "--width", "0").expect(2, "width of 0");
    skc!("render", svg, "-o", out, "--cohort", "0").expect(2, "a cohort has");
    skc!("record", svg, "-o", out, "--pool-blocks", "2").expect(2, "the pool of 2 blocks is too small");
    skc!("render", svg, "-o", svg).expect(2, "overwrite the input");
    assert_eq!(
        (fs::read_to_string(out).unwrap(), fs::read_to_string(svg).unwrap()),
        ("precious".into(), SQUARE.into())
    );
    assert_eq!(files_in(folder.path()).len(), 3);
}

#[test]
fn a_recording_repeats_exactly_and_a_damaged_one_gives_no_verdict() {
    let folder = TempDir::new().unwrap();
    let record = |seed: &str| {
        let path = folder.path().join("built-in.skct");
        skc!("record", "-o", path, "--width", "100", "--seed", seed).expect(0, "");
        fs::read(path).unwrap()
    };
    let mut trace = record("4");
    assert!(trace == record("4") && trace != record("5"));
    let replay = |bytes: &[u8]| skc!("replay", file(&folder, "edited.skct", bytes), "--device", "model");
    replay(&trace).expect(0, "verdict: pass");
    replay(&trace[..trace.len() / 2]).expect(2, "the trace is incomplete");
    replay(SQUARE.as_bytes()).expect(2, "not an skc trace");
    trace[5000] ^= 4;
    replay(&trace).expect(2, "damaged at byte");
}

#[test]
fn golden_traces_replay_on_the_model() {
    for trace in golden_traces() {
        skc!("replay", trace, "--device", "model", "--seed", "77").expect(0, "verdict: pass");
    }
}

fn run(edit: impl FnOnce(&mut Value), mode: &str) -> Ran {
    let mut launch: Value = serde_json::from_str(include_str!("../golden/fills_expand.json")).unwrap();
    edit(&mut launch);
    let folder = TempDir::new().unwrap();
    skc!("run", file(&folder, "launch.json", format!("\u{feff}{launch:#}")), "--json", mode)
}

#[test]
fn run_reports_changed_buffers_and_holds_them_to_the_file() {
    let report = run(|_| {}, "--threads=1").expect(0, "").json();
    assert_eq!(report["after"], json!({ "atomics": [4, 0], "cmds_out": [8, 70, 10, 70, 8, 71, 10, 71] }));
    run(|launch| launch["args"].as_object_mut().unwrap().sort_keys(), "--seed=3").expect(0, "pass");
    let report = run(|launch| launch["after"]["cmds_out"][1] = json!(72), "--fast").expect(1, "").json();
    assert_eq!(report["first_mismatch"]["buffer"], "cmds_out");
    run(|launch| launch["args"]["map"] = json!(3), "--fast").expect(2, "map must be a list");
    run(|launch| launch["kernel"] = json!("suffix"), "--fast").expect(2, "no kernel named");
}

#[test]
fn a_wild_id_or_count_is_a_finding_in_both_modes() {
    for mode in ["--fast", "--seed=1"] {
        for (buffer, word) in [("map", 0), ("blocks", 3)] {
            let report = run(|launch| launch["args"][buffer][word] = json!(4_000_000_001u32), mode)
                .expect(1, "")
                .json();
            let finding = &report["findings"][0];
            assert_eq!(
                (&finding["kind"], &finding["kernel"]),
                (&json!("out-of-bounds"), &json!("fills_expand"))
            );
            assert!(
                finding["file"].as_str().unwrap().ends_with("fills_expand.rs")
                    && finding["line"].as_u64() > Some(0)
            );
        }
    }
}

#[test]
fn a_finding_has_its_snippet_field_and_command_far_from_the_sources() {
    let folder = TempDir::new().unwrap();
    // The command buffer is too short, and the name needs quoting.
    let launch =
        include_str!("../golden/fills_expand.json").replace("\"atomics\": [0, 0]", "\"atomics\": [1, 0]");
    file(&folder, "it's; wild.json", launch);
    let in_folder = |args: &[&dyn AsRef<std::ffi::OsStr>]| finish(command(args).current_dir(folder.path()));
    let report = in_folder(&[&"explore", &"it's; wild.json", &"--json"]).expect(1, "").json();
    let finding = &report["findings"][0];
    assert_eq!(
        (&finding["buffer"], &finding["index"], &finding["lane"]),
        (&json!("cmds_out"), &json!(4), &json!(2))
    );
    assert!(
        finding["field"] == "rasterize command 4, list entry"
            && finding["snippet"].as_str().unwrap().contains(".store(args.cmds_out")
    );
    let repeated = finish(
        std::process::Command::new("sh")
            .arg("-c")
            .arg(report["repeat"].as_str().unwrap())
            .current_dir(folder.path()),
    );
    assert_eq!(repeated.expect(1, "").json()["findings"], report["findings"]);
    in_folder(&[&"run", &"it's; wild.json"]).expect(1, "sg.when(is_batch).store(");
    in_folder(&[&"run", &"it's; wild.json", &"--allow", &"out-of-bounds"]).expect(1, "first mismatch");
}

#[test]
fn explore_prints_a_command_that_repeats_a_failure_that_needs_a_schedule() {
    let mut launch: Value = serde_json::from_str(include_str!("../golden/fills_expand.json")).unwrap();
    let folder = TempDir::new().unwrap();
    skc!("explore", file(&folder, "right.json", launch.to_string()), "--exhaustive=5")
        .expect(2, "more schedules than");
    skc!("explore", folder.path().join("right.json"), "--seeds", "7..27").expect(0, "20 schedules");
    // There is room for one fill's commands, so which fill's stay depends on who comes first.
    launch["args"]["cmds_out"] = json!([0, 0, 0, 0]);
    launch["after"] = json!({});
    let path = file(&folder, "short.json", launch.to_string());
    for search in ["--seeds=0..100", "--exhaustive"] {
        let report = skc!("explore", path, "--allow", "out-of-bounds", search, "--json").expect(1, "").json();
        assert_eq!(report["findings"][0]["kind"], "order-dependence");
        let repeated =
            finish(std::process::Command::new("sh").arg("-c").arg(report["repeat"].as_str().unwrap()));
        assert_eq!(repeated.expect(1, "").json()["findings"], report["findings"]);
    }
}

#[test]
fn a_wild_work_size_ends_quickly_with_a_finding() {
    for mode in ["--fast", "--threads=1", "--seed=1"] {
        run(|launch| launch["work_size"] = json!(5_000_000), mode).expect(1, "out-of-bounds");
    }
}

#[test]
fn stats_count_by_kernel_and_line() {
    let stats = &run(|_| {}, "--stats").expect(0, "").json()["stats"][0];
    assert_eq!(
        (&stats["kernel"], &stats["subgroups"], &stats["counts"]["atomics"]),
        (&json!("fills_expand"), &json!(2), &json!(2))
    );
    assert!(stats["lines"].as_array().unwrap().len() > 5);
}

#[test]
fn the_built_in_drawing_is_clean_and_the_same_under_a_thousand_seeds() {
    skc!("explore", "--seeds", "0..1000").expect(0, "1000 schedules");
}
