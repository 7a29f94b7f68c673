//! Each launch's device time, as Chrome trace JSON.

use std::path::Path;

use serde_json::json;

use crate::failure::{Ended, Failure};
use crate::files;
use crate::outcome::Outcome;

/// Each input is a process, with its launches laid end to end.
pub fn write(path: &Path, names: &[String], outcomes: &[Outcome]) -> Ended<()> {
    let mut events = Vec::new();
    for (job, (name, outcome)) in names.iter().zip(outcomes).enumerate() {
        events.push(json!({ "ph": "M", "name": "process_name", "pid": job, "args": { "name": name } }));
        let mut now = 0.0;
        for (launch, kernel, milliseconds) in &outcome.timings {
            let length = milliseconds * 1e3;
            events.push(json!({ "ph": "X", "name": kernel, "pid": job, "tid": 0, "ts": now, "dur": length, "args": { "launch": launch } }));
            now += length;
        }
    }
    files::write(path, |out| {
        write!(out, "{}", json!({ "traceEvents": events })).map_err(|error| Failure::about(path, error))
    })
}
