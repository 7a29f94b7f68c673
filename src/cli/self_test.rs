//! Testing a driver before trusting it, and `skc devices`.

use serde_json::json;
use skc::device::opencl::{self, Profile, Subgroups};
use skc::device::self_test::{self, Case, Reliance};

use crate::devices::{DeviceOptions, MODEL, Opened, listing};
use crate::failure::{Ended, Failure};
use crate::outcome::{Outcome, Status};
use crate::{progress, worker};

/// A device that gave the known answers.
pub struct Tested {
    pub opened: Opened,
    /// Its floats are not the model's, by choice or because it never promised that.
    pub relaxed: bool,
}

impl Tested {
    /// Opens and tests a device, unless that has been done.
    pub fn once(known: &mut Option<Self>, open: impl FnOnce() -> Ended<Opened>) -> Ended<&mut Self> {
        let tested = known.take().map_or_else(|| Self::new(open()?), Ok)?;
        Ok(known.insert(tested))
    }

    fn new(mut opened: Opened) -> Ended<Self> {
        let Opened::OpenCl(device) = &mut opened else { return Ok(Self { opened, relaxed: false }) };
        progress::doing("the self-test");
        let cases = self_test::relied_on(device)?;
        let floats_differ =
            cases.iter().any(|case| case.reliance == Reliance::ExactFloats && case.failure.is_some());
        let relaxed = device.profile() == Profile::Fast || (floats_differ && !device.adapter().exact_floats);
        match cases
            .iter()
            .find(|case| case.failure.is_some() && (case.reliance == Reliance::Kernels || !relaxed))
        {
            None => Ok(Self { opened, relaxed }),
            Some(case) => {
                let way_round = match case.reliance {
                    Reliance::ExactFloats => "; --profile fast does not need exact floats",
                    _ if device.subgroups() != Subgroups::Emulated => "; --subgroups emulated is a way round",
                    _ => "",
                };
                let message = format!(
                    "the driver of {} is at fault, not a kernel: {}{way_round}",
                    device.adapter().name,
                    describe(case)
                );
                Err(Failure::new(Status::Failed, message))
            }
        }
    }
}

fn describe(case: &Case) -> String {
    format!("{} fails its self-test ({})", case.name, case.failure.as_deref().unwrap_or_default())
}

/// A driver update can make kernels spill that did not before.
fn spills(device: &mut skc::device::OpenCl) -> Ended<Case> {
    let bytes = device.resources(&skc::kernels::RASTERIZE_ALL)?.spill_bytes.filter(|&bytes| bytes > 0);
    Ok(Case {
        name: "width-8 kernel within its registers".into(),
        reliance: Reliance::Avoided,
        failure: bytes.map(|bytes| format!("it spills {bytes} bytes")),
    })
}

pub fn list(options: &DeviceOptions) -> Ended {
    let mut adapters = opencl::adapters();
    adapters.retain(|adapter| options.named().is_none_or(|selector| adapter.matches(selector)));
    let (mut status, mut text, mut devices) =
        (Status::Passed, listing(&[]), vec![json!({ "name": MODEL, "kind": MODEL })]);
    if !adapters.is_empty() {
        text.truncate(text.find('\n').map_or(0, |end| end + 1));
    }
    let test = |job: usize, _: &std::path::Path| {
        progress::doing("the self-test");
        let device = options.open_adapter(&adapters[job])?;
        let mut cases = [self_test::relied_on(device)?, self_test::avoided(device)?].concat();
        cases.extend(
            (device.subgroups() == Subgroups::Native && adapters[job].kind == opencl::Kind::Gpu)
                .then(|| spills(device))
                .transpose()?,
        );
        let matters = |case: &Case| {
            case.reliance == Reliance::Kernels
                || (case.reliance == Reliance::ExactFloats && adapters[job].exact_floats)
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
    };
    worker::run(adapters.len(), options.timeout, worker::Printed::AsNotes, test, |job, outcome, _| {
        let mut device = json!(adapters[job]);
        device["self_test"] = json!({ "verdict": outcome.verdict(), "cases": outcome.get("cases"), "error": outcome.get("error") });
        devices.push(device);
        text += &format!("{}{}", crate::devices::line_of(&adapters[job]), outcome.all_text());
        status = status.or_worse(outcome.status());
    })?;
    Ok(Outcome::new(status, None).with("devices", devices).with_text(text))
}
