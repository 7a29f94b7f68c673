//! `skc run` beside `oclgrind-kernel`, on the same source and launch. Each figure is a whole process, with the
//! program cache warm. A run counts only if it prints the dump that the checked model does.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde_json::Value;

const LAUNCHES: [&str; 4] = ["nbody", "matrix", "histogram", "sort"];
const OUR_RUNS: usize = 7;

/// The seconds that a command takes, and what it prints, if it succeeds.
fn run(program: &str, arguments: &[&str]) -> Option<(f64, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/opencl_c");
    let start = Instant::now();
    let output = Command::new(program).args(arguments).current_dir(folder).output().ok()?;
    output
        .status
        .success()
        .then(|| (start.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stdout).into()))
}

/// The median time.
fn ours(arguments: &[&str]) -> (f64, String) {
    let once = |_| {
        run(env!("CARGO_BIN_EXE_skc"), arguments).expect("skc runs the launch, given clang and llvm-spirv")
    };
    let mut runs = Vec::from_iter((0..=OUR_RUNS).map(once).skip(1));
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    runs.swap_remove(OUR_RUNS / 2)
}

/// Integers must be equal. Floats may be off by a ten-thousandth of the largest, for Oclgrind rounds otherwise.
fn is_same_dump(ours: &str, theirs: &str) -> bool {
    let numbers = |dump: &str| {
        Vec::from_iter(dump.lines().filter_map(|line| line.split_once(" = ")?.1.parse::<f64>().ok()))
    };
    let (a, b) = (numbers(ours), numbers(theirs));
    let allowed = if ours.contains('.') {
        1e-4 * a.iter().fold(0.0, |largest, number| number.abs().max(largest))
    } else {
        0.0
    };
    !a.is_empty() && a.len() == b.len() && a.iter().zip(&b).all(|(a, b)| (a - b).abs() <= allowed)
}

/// The kernel's own time, for a program that enqueues kernels. Only a runtime with a device queue runs it.
fn nested() {
    for device in ["model", "cpu"] {
        let arguments = ["run", "nested.sim", "--fast", "--repeat", "5", "--json", "--device", device];
        let json = run(env!("CARGO_BIN_EXE_skc"), &arguments)
            .and_then(|(_, json)| serde_json::from_str::<Value>(&json).ok());
        match json.filter(|json| json["after"]["count"][0] == 50 * 1001) {
            Some(json) => println!(
                "50,000 children on {}: {:.1} ms",
                json["device"],
                json["run_ms"].as_f64().unwrap_or(f64::NAN)
            ),
            None => println!("50,000 children on {device}: it does not run them"),
        }
    }
}

fn main() {
    let wanted = Vec::from_iter(std::env::args().skip(1).filter(|argument| !argument.starts_with('-')));
    println!("{:10} {:8} {:>9} {:>10} {:>6}  with", "launch", "mode", "skc, ms", "Oclgrind", "ratio");
    for name in LAUNCHES.into_iter().filter(|name| wanted.is_empty() || wanted.iter().any(|it| it == name)) {
        let file = format!("{name}.sim");
        let ((checked, dump), (fast, fast_dump)) = (ours(&["run", &file]), ours(&["run", "--fast", &file]));
        assert_eq!(dump, fast_dump, "both modes give one result");
        let checks: &[&[&str]] = &[&["--data-races", "--uninitialized"], &["--data-races"]];
        for (mode, seconds, choices) in [("checked", checked, checks), ("fast", fast, &[&[]])] {
            let theirs = choices.iter().find_map(|options| {
                let (seconds, printed) = run("oclgrind-kernel", &[options, &[file.as_str()][..]].concat())?;
                is_same_dump(&dump, &printed).then(|| (seconds, options.join(" ")))
            });
            let beside = theirs
                .map_or("Oclgrind is missing, or gave no right dump".into(), |(theirs, options)| {
                    format!("{:10.0} {:5.0}x  {options}", 1e3 * theirs, theirs / seconds)
                });
            println!("{name:10} {mode:8} {:9.1} {beside}", 1e3 * seconds);
        }
    }
    if wanted.is_empty() || wanted.iter().any(|it| it == "nested") {
        nested();
    }
}
