//! Replay reports as text.

use skc::traces::{KernelReport, Mode, Origin, Report};

/// A line for each kernel, with a column for each report.
pub fn kernels(reports: &[Report]) -> String {
    let heading =
        |report: &Report| if report.mode == Mode::Free { "free replay" } else { "pinned replay" }.to_string();
    let mut rows = vec![
        ["kernel", "launches", "source"]
            .map(String::from)
            .into_iter()
            .chain(reports.iter().map(heading))
            .collect::<Vec<_>>(),
    ];
    for (at, kernel) in reports[0].kernels.iter().enumerate() {
        let source = if let Origin::StandIn(file) = &kernel.origin {
            file.trim_start_matches("./").into()
        } else {
            kernel.origin.to_string()
        };
        let results = reports.iter().map(|report| report.kernels.get(at).map_or_else(String::new, result));
        rows.push(
            [kernel.kernel.clone(), kernel.launches().to_string(), source]
                .into_iter()
                .chain(results)
                .collect(),
        );
    }
    aligned(&rows)
}

/// Equally long rows of cells, in columns.
pub fn aligned(rows: &[Vec<String>]) -> String {
    let widths: Vec<usize> = (0..rows[0].len())
        .map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0))
        .collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<String> =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

fn result(kernel: &KernelReport) -> String {
    let counts = [
        (kernel.failed, "FAILED"),
        (kernel.not_judged, "NOT JUDGED"),
        (kernel.identical, "identical"),
        (kernel.equivalent, "equivalent"),
        (kernel.abandoned, "overflowed"),
        (kernel.replayed_free, "replayed free"),
    ];
    let parts: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect();
    parts.join(", ")
}

/// One of the verdicts that a cross-check or replay is made of.
#[derive(serde::Serialize)]
pub struct Check {
    #[serde(skip)]
    pub name: &'static str,
    pub verdict: &'static str,
    pub detail: String,
}

impl Check {
    pub fn new(name: &'static str, passed: Option<bool>, detail: String) -> Self {
        Self {
            name,
            verdict: passed.map_or("not-checked", |passed| if passed { "pass" } else { "fail" }),
            detail,
        }
    }
}

/// Each invariant over all the reports.
pub fn invariants(reports: &[Report]) -> Vec<Check> {
    let check = |at: usize| {
        let tally = &reports[0].invariants[at].tally;
        match reports.iter().find_map(|report| report.invariants[at].violation.as_ref()) {
            Some(violation) => Check::new(tally.invariant, Some(false), violation.to_string()),
            None if tally.launches == 0 => {
                Check::new(tally.invariant, None, "no replayed launch bears on it".into())
            }
            None => Check::new(tally.invariant, Some(true), tally.summary.clone()),
        }
    };
    (0..reports[0].invariants.len()).map(check).collect()
}

/// The checks, then the first mismatch or the reason for doubt.
pub fn conclusion(checks: &[Check], reports: &[Report]) -> String {
    let mut text: String = checks
        .iter()
        .map(|check| format!("{:<11} {}: {}\n", check.name, check.verdict, check.detail))
        .collect();
    if let Some(mismatch) = reports.iter().find_map(|report| report.first_mismatch.as_ref()) {
        text += &format!("\nfirst mismatch: {mismatch}\n");
    }
    if reports.iter().any(|report| report.relaxed) {
        text += "\nfloats are not exact here, so rasterize is judged by the invariants and pixels by a tolerance\n";
    }
    if let Some(doubt) = reports.iter().find_map(Report::doubt) {
        text += &format!("\n{doubt}\n");
    }
    text
}

pub fn by_name(checks: &[Check]) -> serde_json::Map<String, serde_json::Value> {
    checks.iter().map(|check| (check.name.into(), serde_json::json!(check))).collect()
}
