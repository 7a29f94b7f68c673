//! The manual's shell blocks, run as they stand on files with the names that they use.

use crate::common::{Folder, blocks_in, manual};
use crate::traces::broken_prefix;
use crate::{Need, Suite};

/// A block shows this after each command that exits 1.
const MISMATCH: &str = "#   first mismatch";

/// `.ci/run` does the installing, building and testing itself, and no application is captured here.
const PRELUDE: &str = r#"set -eu
    cargo() { :; }; apt() { :; }; cliloader() { :; }; scripts/install-opencl() { echo "${OCL_ICD_VENDORS-}"; }
    export SKC_DEVICE=cpu
    mkdir -p mine/include drawings; cp map.svg drawings; cp map.svg drawing.svg
    for trace in map tiger; do skc record map.svg --pool-blocks 1024 -o $trace.skct; done
    skc() { status=0; command skc "$@" || status=$?; echo $status >>statuses; }
"#;

pub fn add(suite: &mut Suite) {
    for (name, page) in manual() {
        let script = blocks_in(&page, "sh").concat();
        if script.lines().any(|line| line.starts_with("skc ")) {
            let needs = [Need::CpuRuntime, Need::Program("clang-15")];
            suite.add(format!("manual::{name}"), &needs, move || run(&script));
        }
    }
}

fn run(script: &str) {
    let prefix = include_str!("../../kernels/src/twins/prefix.cl");
    let capture = [
        ("kernel.cl", "kernel void blend(global char *a) { a[get_global_id(0)]++; }"),
        ("kernelName.txt", "blend"),
        ("worksizes.txt", "4\n0\n0\n"),
        ("Argument0.bin", "a handle"),
        ("Pre/Enqueue_0_Arg_0_Buffer.bin", "abcd"),
        ("Post/Enqueue_0_Arg_0_Buffer.bin", "bcde"),
    ];
    let folder = Folder::new()
        .with(
            "map.svg",
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="99" height="99"><circle r="80"/></svg>"#,
        )
        .with("mine/prefix.cl", prefix);
    let broken = std::fs::read(broken_prefix(&folder.0).trim_start_matches("prefix=")).unwrap();
    let folder = folder.with("mine.cl", broken);
    let folder = capture.iter().fold(folder, |folder, (name, text)| {
        folder.with(&format!("dump/Replay/Enqueue_0_blend/{name}"), text)
    });

    let ran = folder.sh(&[PRELUDE, script].concat()).expect(0, "");
    let lines = Vec::from_iter(script.lines().chain([""]));
    let commands = lines.array_windows().filter(|[line, _]| line.starts_with("skc "));
    let expected =
        String::from_iter(commands.map(|[_, next]| if next.starts_with(MISMATCH) { "1\n" } else { "0\n" }));
    assert_eq!(String::from_utf8_lossy(&folder.read("statuses")), expected, "{}{}", ran.out, ran.err);
}
