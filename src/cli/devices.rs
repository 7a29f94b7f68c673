//! Choosing a device, and `skc devices`.

use std::time::Duration;

use serde_json::json;
use skc::device::opencl::{self, Adapter, Subgroups};
use skc::device::{Device, Model, OpenCl};

use crate::outcome::{Ended, Failure, Outcome, Status};

pub const MODEL: &str = "model";
pub const HOW_TO_INSTALL: &str = "To get an OpenCL device, install your GPU's driver, or a CPU runtime: on Debian or Ubuntu, `apt install pocl-opencl-icd`.";

#[derive(clap::Args)]
pub struct DeviceOptions {
    /// model, opencl (the best one), gpu, cpu, an index or part of a name
    #[arg(long, value_name = "D", env = "SKC_DEVICE")]
    device: Option<String>,
    /// native, ptx or emulated [default: the first that the device offers]
    #[arg(long, value_name = "M")]
    subgroups: Option<Subgroups>,
    /// Seconds that one launch may take on an OpenCL device
    #[arg(long, value_name = "S", default_value = "60", value_parser = parse_seconds)]
    timeout: Duration,
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| *seconds > 0.0);
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or("expected a positive number")
}

pub struct Opened {
    pub device: Box<dyn Device>,
    /// Nothing for the model.
    pub opencl: Option<(Adapter, Subgroups)>,
}

impl Opened {
    pub fn describe(&self) -> String {
        let Some((adapter, subgroups)) = &self.opencl else { return MODEL.into() };
        let floats = if adapter.exact_floats { "" } else { "; it does not promise exactly rounded floats" };
        format!(
            "{} ({}, driver {}), {subgroups} subgroups{floats}",
            adapter.name, adapter.platform, adapter.driver
        )
    }

    pub fn outcome(&self, status: impl Into<Status>) -> Outcome {
        Outcome::new(status, Some(self.device.name()))
            .with("subgroups", self.opencl.as_ref().map(|(_, way)| way))
    }

    /// The model runs Rust ports, so it would pass whatever the OpenCL C says.
    pub fn require_opencl(&self, option: &str) -> Ended<()> {
        let refusal = || {
            Failure::new(
                Status::NoVerdict,
                format!("{option} needs an OpenCL device: the model runs only Rust ports"),
            )
        };
        self.opencl.as_ref().map(drop).ok_or_else(refusal)
    }
}

impl DeviceOptions {
    pub fn named(&self) -> Option<&str> {
        self.device.as_deref().filter(|name| !name.is_empty())
    }

    /// Opens the named device, or else `default`. It never settles for another.
    pub fn open(&self, default: &str, model: skc::sim::Options) -> Ended<Opened> {
        let selector = self.named().unwrap_or(default);
        if selector.eq_ignore_ascii_case(MODEL) {
            return Ok(Opened { device: Box::new(Model::new(model)), opencl: None });
        }
        let adapters = opencl::adapters();
        let Some(adapter) = adapters.iter().find(|adapter| adapter.matches(selector)) else {
            let message =
                format!("no device matches {selector:?}. --device can name:\n{}", listing(&adapters));
            return Err(Failure::new(Status::DeviceTrouble, message.trim_end()));
        };
        let device =
            OpenCl::open(adapter, opencl::Options { subgroups: self.subgroups, timeout: self.timeout })?;
        Ok(Opened { opencl: Some((adapter.clone(), device.subgroups())), device: Box::new(device) })
    }
}

fn listing(adapters: &[Adapter]) -> String {
    let mut text = format!("{MODEL}   the Gen9 model\n");
    for adapter in adapters {
        let ways: Vec<String> = adapter.subgroups.iter().map(Subgroups::to_string).collect();
        text += &format!("{adapter}; subgroups: {}\n", ways.join(", "));
    }
    if adapters.is_empty() {
        text += &format!("{HOW_TO_INSTALL}\n");
    }
    text
}

pub fn list() -> Outcome {
    let adapters = opencl::adapters();
    let devices: Vec<_> = [json!({ "name": MODEL, "kind": MODEL })]
        .into_iter()
        .chain(adapters.iter().map(|adapter| json!(adapter)))
        .collect();
    Outcome::plain(json!({ "devices": devices })).with_text(listing(&adapters))
}
