//! The counters of `--stats`, as text and as JSON.

use serde_json::{Value, json};
use skc::sim::{Counts, KernelStats, Stats};

use crate::table;

pub fn text(stats: &Stats) -> String {
    let headings = [
        "kernel or line",
        "operations",
        "lanes active",
        "atomics",
        "conflicting",
        "bank conflicts",
        "64-byte lines",
        "occupancy",
    ];
    let percent = |share: f64| format!("{:.0}%", 100.0 * share);
    let mut rows = vec![headings.map(String::from).to_vec()];
    for (name, kernel) in &stats.kernels {
        let row = |label: String, counts: &Counts, occupancy: String| {
            let numbers =
                [counts.atomics, counts.atomic_conflicts, counts.bank_conflicts, counts.lines_touched];
            let first = [label, counts.operations.to_string(), percent(kernel.lane_utilisation(counts))];
            first.into_iter().chain(numbers.map(|number| number.to_string())).chain([occupancy]).collect()
        };
        rows.push(row(name.to_string(), &kernel.total(), percent(kernel.occupancy())));
        let file_name = |file: &'static str| file.rsplit(['/', '\\']).next().unwrap_or(file);
        rows.extend(kernel.lines.iter().map(|((file, line), counts)| {
            row(format!("  {}:{line}", file_name(file)), counts, String::new())
        }));
    }
    table::aligned(&rows)
}

pub fn json(stats: &Stats) -> Vec<Value> {
    let with_counts = |mut json: Value, kernel: &KernelStats, counts: &Counts| {
        json["lane_utilisation"] = json!(kernel.lane_utilisation(counts));
        json["counts"] = json!(counts);
        json
    };
    let of_kernel = |(name, kernel): &(&str, KernelStats)| {
        let lines = kernel
            .lines
            .iter()
            .map(|((file, line), counts)| with_counts(json!({ "file": file, "line": line }), kernel, counts));
        let (launches, subgroups, lines) = (kernel.launches, kernel.subgroups, Vec::from_iter(lines));
        let json = json!({ "kernel": name, "launches": launches, "subgroups": subgroups, "occupancy": kernel.occupancy(), "lines": lines });
        with_counts(json, kernel, &kernel.total())
    };
    stats.kernels.iter().map(of_kernel).collect()
}
