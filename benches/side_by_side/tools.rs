//! Running `skc` and the peers, and timing.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use crate::Result;

/// The command under test. `SKC_BINARY` and `SKC_PEERS` serve a machine that has only the built programs.
pub fn skc(command: &str) -> Command {
    let mut skc = Command::new(std::env::var_os("SKC_BINARY").unwrap_or(env!("CARGO_BIN_EXE_skc").into()));
    skc.args([command, "--json"]);
    skc
}

/// The other renderers, in a package of their own that is built on first use.
pub fn peers(command: &str, drawing: &Path, width: u32) -> Result<Value> {
    static PEERS: LazyLock<PathBuf> = LazyLock::new(|| {
        std::env::var_os("SKC_PEERS").map(PathBuf::from).unwrap_or_else(|| {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/peers");
            let build = ["build", "--release", "--features", "gpu", "--target-dir", "target"];
            // Without the program, each use says so.
            let _ = Command::new(env!("CARGO")).args(build).current_dir(&folder).status();
            folder.join("target/release/peers")
        })
    });
    json(Command::new(&*PEERS).arg(command).arg(drawing).arg(width.to_string()))
}

/// What a command prints, if it succeeds.
pub fn json(command: &mut Command) -> Result<Value> {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    let output = command.stderr(Stdio::null()).output().map_err(|error| format!("{program}: {error}"))?;
    let json: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    match (json["error"].as_str(), &json["first_mismatch"]["kernel"]) {
        _ if output.status.success() => Ok(json),
        (Some(error), _) => Err(error.lines().next().unwrap_or_default().into()),
        (_, Value::String(kernel)) => Err(format!("{} gets {kernel} wrong", json["device"]).into()),
        _ => Err(format!("{program} ended with {}", output.status).into()),
    }
}

/// A number in a result that several cells draw on.
pub fn number(json: &Result<Value>, field: &str) -> Result<f64> {
    let json = json.as_ref().map_err(ToString::to_string)?;
    Ok(json[field].as_f64().ok_or(format!("no {field} in {json}"))?)
}

pub fn name_of(drawing: &Path) -> String {
    drawing.file_stem().unwrap_or_default().display().to_string()
}

/// A file's path in a folder that lasts as long as the first value.
pub fn scratch(name: &str) -> Result<(TempDir, PathBuf)> {
    let folder = TempDir::new()?;
    let path = folder.path().join(name);
    Ok((folder, path))
}

pub fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

/// The median of at least nine runs and half a second, after three to warm up.
pub fn median_ms(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    (0..3).try_for_each(|_| work())?;
    let (begin, mut times) = (Instant::now(), Vec::new());
    while times.len() < 9 || begin.elapsed() < Duration::from_millis(500) {
        let start = Instant::now();
        work()?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    Ok(median(times))
}

/// Other work on a machine only ever slows a run, so each cell is the least of five figures, taken in turn.
/// `measure` gets the round, the cell and its least so far. A cell that fails is not tried again.
pub fn least_in_turn(
    cells: usize,
    mut measure: impl FnMut(usize, usize, f64) -> Result<f64>,
) -> Vec<Result<f64>> {
    let mut cells = Vec::from_iter((0..cells).map(|_| Ok(f64::INFINITY)));
    for round in 0..5 {
        for (at, cell) in cells.iter_mut().enumerate() {
            if let Ok(least) = *cell {
                *cell = measure(round, at, least).map(|ms| ms.min(least));
            }
        }
    }
    cells
}
