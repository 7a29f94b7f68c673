//! Findings as the command reports them: with SKC's field names and source lines.

use serde_json::{Value, json};
use skc::device::Auditor;
use skc::inspect::{line_of, source_of};
use skc::kernels::Ledger;
use skc::sim::{Finding, Kind};

/// As text, and as JSON.
pub fn report(mut findings: Vec<Finding>) -> (String, Vec<Value>) {
    let is_ours = |finding: &&mut Finding| {
        finding.kind == Kind::MissingWait || skc::kernels::find(finding.at.kernel).is_some()
    };
    for place in findings.iter_mut().filter(is_ours).filter_map(|finding| finding.place.as_mut()) {
        place.field = Ledger::default().field(None, &place.buffer, place.word as usize);
    }
    let with_snippet = |finding: &Finding| {
        let mut json = json!(finding);
        json["snippet"] = json!(finding.at.site.as_ref().and_then(line_of));
        json
    };
    (
        findings.iter().map(|finding| finding.render(source_of) + "\n\n").collect(),
        findings.iter().map(with_snippet).collect(),
    )
}

pub fn own_arguments() -> Vec<String> {
    std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect()
}

/// These arguments, or else the command's own, quoted for a shell.
pub fn command_line(arguments: Option<Vec<String>>) -> String {
    // No argument of a process holds a zero byte, which is all that cannot be quoted.
    shlex::try_join(arguments.unwrap_or_else(own_arguments).iter().map(String::as_str)).unwrap_or_default()
}
