//! How a command ends: its text, its JSON and its exit status.

use std::process::ExitCode;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use skc::traces::{Report, Verdict};

use crate::failure::{Ended, Failure};
use crate::progress::{self, note, printable};
use crate::scratch;
use crate::table::{self, Check};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Status {
    Passed = 0,
    Failed = 1,
    NoVerdict = 2,
    DeviceTrouble = 3,
}

impl Status {
    /// A broken device outranks a mismatch, and a mismatch outranks a missing verdict.
    pub fn or_worse(self, other: Self) -> Self {
        let rank = |status: &Self| [0, 2, 1, 3][*status as usize];
        std::cmp::max_by_key(self, other, rank)
    }
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Passed,
            Verdict::Fail => Self::Failed,
            Verdict::Inconclusive => Self::NoVerdict,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    /// Each launch's number, kernel and milliseconds on the device.
    pub timings: Vec<(u64, String, f64)>,
    status: Status,
    json: Value,
    text: String,
    /// For standard error, with or without JSON.
    message: String,
}

impl Outcome {
    pub fn new(status: impl Into<Status>, device: Option<&str>) -> Self {
        let status = status.into();
        let verdict = ["pass", "fail", "inconclusive", "inconclusive"][status as usize];
        let json = json!({ "verdict": verdict, "device": device, "findings": [], "first_mismatch": null });
        Self { status, json, timings: Vec::new(), text: String::new(), message: String::new() }
    }

    pub fn status(&self) -> Status {
        self.status
    }

    pub fn json(&self) -> &Value {
        &self.json
    }

    pub fn get(&self, field: &str) -> &Value {
        &self.json[field]
    }

    pub fn verdict(&self) -> &str {
        self.get("verdict").as_str().unwrap_or_default()
    }

    /// The launch that differed, had a finding, or broke the device.
    pub fn failed_launch(&self) -> Option<u64> {
        ["first_mismatch", "failed_launch"].iter().find_map(|field| self.get(field)["launch"].as_u64())
    }

    /// Tells a reader of a trace whether there was more to it.
    pub fn with_completeness(self, complete: bool) -> Self {
        let note =
            if complete { "" } else { "the trace is incomplete: it ends after its last whole record\n" };
        self.with("complete", complete).with_text(note.into())
    }

    /// Adds each field of a struct.
    pub fn with_all(self, fields: impl Serialize) -> Self {
        let Value::Object(fields) = json!(fields) else { return self };
        fields.into_iter().fold(self, |mut outcome, (name, value)| {
            outcome.json[name] = value;
            outcome
        })
    }

    /// For a command that only looks: it has succeeded, but judged nothing.
    pub fn without_verdict() -> Self {
        Self { json: json!({}), ..Self::new(Status::Passed, None) }
    }

    pub fn all_text(&self) -> String {
        if self.message.is_empty() { self.text.clone() } else { format!("{}\n{}", self.message, self.text) }
    }

    /// The line that says most about a failure.
    pub fn headline(&self) -> String {
        let text = self.all_text();
        let telling =
            text.lines().find(|line| line.starts_with("error") || line.starts_with("first mismatch"));
        telling.unwrap_or(self.verdict()).into()
    }

    /// Adds a failure to keep the results, which never hides what they were.
    pub fn despite(self, failure: Failure) -> Self {
        let message = format!("{}\nerror: {}", self.message, failure.message()).trim_start().into();
        Self { status: self.status.or_worse(failure.status()), message, ..self }
    }

    pub fn despite_any(self, kept: Ended<()>) -> Self {
        kept.err().into_iter().fold(self, Self::despite)
    }

    pub fn with_replays(self, reports: &[Report], checks: &[Check]) -> Self {
        let mismatch = reports.iter().find_map(|report| report.first_mismatch.as_ref());
        let outcome =
            self.with("first_mismatch", mismatch).with("reason", reports.iter().find_map(Report::doubt));
        Self {
            timings: reports[0].timings.clone(),
            ..outcome.with("checks", table::by_name(checks)).with("replays", reports)
        }
    }

    pub fn with(mut self, field: &str, value: impl Serialize) -> Self {
        self.json[field] = json!(value);
        self
    }

    /// Appends to the text.
    pub fn with_text(self, text: String) -> Self {
        Self { text: self.text + &text, ..self }
    }

    /// Ends the text with the verdict.
    pub fn with_verdict_line(mut self) -> Self {
        self.text += &format!("verdict: {}\n", self.verdict());
        self
    }

    pub fn print(self, as_json: bool) -> ExitCode {
        let text = if as_json { format!("{}\n", self.json) } else { printable(&self.text) };
        scratch::yield_to_signals();
        progress::clear();
        if !self.message.is_empty() {
            note(&self.message);
        }
        let status = progress::print(text.as_bytes()).map_or_else(
            |error| {
                note(&format!("error: cannot write the result: {error}"));
                Status::NoVerdict
            },
            |()| self.status,
        );
        ExitCode::from(status as u8)
    }
}
