//! A JUnit report, with a test for each input.

use std::path::Path;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::failure::{Ended, Failure};
use crate::files;
use crate::outcome::{Outcome, Status};

pub fn write(path: &Path, names: &[String], outcomes: &[Outcome]) -> Ended<()> {
    let case = |(name, outcome): (&String, &Outcome)| {
        let mut status = match outcome.status() {
            Status::Passed => TestCaseStatus::success(),
            Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            _ => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        status.set_message(outcome.headline()).set_description(outcome.all_text());
        let mut case = TestCase::new(name.as_str(), status);
        case.set_classname(outcome.get("device").as_str().unwrap_or("skc"))
            .set_system_out(outcome.all_text());
        case
    };
    let (mut report, mut suite) = (Report::new("skc"), TestSuite::new("skc"));
    suite.add_test_cases(names.iter().zip(outcomes).map(case));
    report.add_test_suite(suite);
    files::write(path, |out| {
        report.serialize(out).map_err(|error| Failure::about(path, std::io::Error::other(error)))
    })
}
