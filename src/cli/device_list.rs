//! `skc devices`

use serde_json::json;
use skc::device::OpenCl;
use skc::device::opencl::{self, Adapter, Subgroups};
use skc::device::self_test::{self, Case, Reliance};

use crate::devices::{DeviceOptions, MODEL, MODEL_LINE, line_of, listing};
use crate::failure::Ended;
use crate::outcome::{Outcome, Status};
use crate::self_test::describe;
use crate::{progress, worker};

pub fn run(options: &DeviceOptions) -> Ended {
    let mut adapters = opencl::adapters();
    adapters.retain(|adapter| options.named().is_none_or(|selector| adapter.matches(selector)));
    let mut text = if adapters.is_empty() { listing(&[]) } else { MODEL_LINE.into() };
    let (mut status, mut devices) = (Status::Passed, vec![json!({ "name": MODEL, "kind": MODEL })]);
    let work = |job: usize, _: &std::path::Path| test(options, &adapters[job]);
    worker::run(adapters.len(), options.timeout, worker::Printed::AsNotes, work, |job, outcome, _| {
        let mut device = json!(adapters[job]);
        device["self_test"] = json!({ "verdict": outcome.verdict(), "cases": outcome.get("cases"), "error": outcome.get("error") });
        devices.push(device);
        text += &format!("{}{}", line_of(&adapters[job]), outcome.all_text());
        status = status.or_worse(outcome.status());
    })?;
    Ok(Outcome::new(status, None).with("devices", devices).with_text(text))
}

fn test(options: &DeviceOptions, adapter: &Adapter) -> Ended {
    progress::doing("the self-test");
    let device = options.open_adapter(adapter)?;
    let mut cases = [self_test::relied_on(device)?, self_test::avoided(device)?].concat();
    cases.extend(
        (device.subgroups() == Subgroups::Native && adapter.kind == opencl::Kind::Gpu)
            .then(|| spills(device))
            .transpose()?,
    );
    let matters = |case: &Case| {
        case.reliance == Reliance::Kernels || (case.reliance == Reliance::ExactFloats && adapter.exact_floats)
    };
    let failed: Vec<&Case> = cases.iter().filter(|case| case.failure.is_some()).collect();
    let line = |case: &&Case| {
        format!(
            "     {}{}\n",
            describe(case),
            if matters(case) { "" } else { ", which skc does not rely on" }
        )
    };
    let text = format!(
        "   {} subgroups: {} of {} self-tests pass\n{}",
        device.subgroups(),
        cases.len() - failed.len(),
        cases.len(),
        String::from_iter(failed.iter().map(line))
    );
    let status = if failed.into_iter().any(matters) { Status::Failed } else { Status::Passed };
    Ok(Outcome::new(status, None).with("cases", &cases).with_text(text))
}

/// A driver update can make kernels spill that did not before.
fn spills(device: &mut OpenCl) -> Ended<Case> {
    let bytes = device.resources(&skc::kernels::RASTERIZE_ALL)?.spill_bytes.filter(|&bytes| bytes > 0);
    Ok(Case {
        name: "width-8 kernel within its registers".into(),
        reliance: Reliance::Avoided,
        failure: bytes.map(|bytes| format!("it spills {bytes} bytes")),
    })
}
