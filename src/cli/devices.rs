//! Choosing a device.

use std::time::Duration;

use skc::device::opencl::{self, Adapter, Profile, Subgroups};
use skc::device::{Device, Model, OpenCl};

use crate::failure::{Ended, Failure};
use crate::options::CheckOptions;
use crate::outcome::{Outcome, Status};
use crate::worker::{self, Printed};
use crate::{progress, stats};

pub const MODEL: &str = "model";
pub const MODEL_LINE: &str = "model   the Gen9 model\n";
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
    pub timeout: Duration,
    /// Build options: exact, debug, or fast with relaxed math
    #[arg(long, value_name = "P", default_value = "exact")]
    profile: Profile,
    #[arg(from_global)]
    pub json: bool,
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| *seconds > 0.0);
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or("expected a positive number")
}

pub enum Opened {
    Model(Box<Model>),
    /// Never released: opencl3 panics if that fails, as it may after a kernel's fault.
    OpenCl(&'static mut OpenCl),
}

impl Opened {
    pub fn device(&mut self) -> &mut dyn Device {
        match self {
            Self::Model(model) => &mut **model,
            Self::OpenCl(device) => &mut **device,
        }
    }

    pub fn is_model(&self) -> bool {
        matches!(self, Self::Model(_))
    }

    pub fn describe(&self) -> String {
        let Self::OpenCl(device) = self else { return MODEL.into() };
        let (Adapter { name, platform, driver, .. }, subgroups) = (device.adapter(), device.subgroups());
        format!("{name} ({platform}, driver {driver}), {subgroups} subgroups")
    }

    pub fn outcome(&self, status: impl Into<Status>) -> Outcome {
        match self {
            Self::Model(_) => Outcome::new(status, Some(MODEL)),
            Self::OpenCl(device) => {
                Outcome::new(status, Some(device.name())).with("subgroups", device.subgroups())
            }
        }
    }

    pub fn require_opencl(&self, option: &str) -> Ended<()> {
        let message = format!("{option} needs an OpenCL device");
        if self.is_model() { Err(Failure::refusal(message)) } else { Ok(()) }
    }

    /// Sets up what only the checked model can do. Asking it of anything else is an error.
    pub fn check(&mut self, wanted: bool, options: &CheckOptions, stats: bool) -> Ended<()> {
        let is_checked =
            if let Self::Model(model) = self { model.machine().options().checked } else { false };
        match self {
            Self::Model(model) if is_checked => {
                options.allow.iter().for_each(|allow| model.machine().allow(allow.clone()));
                if stats {
                    model.machine().count();
                }
                Ok(())
            }
            _ if wanted || stats => Err(Failure::refusal("only the checked model has checkers and counters")),
            _ => Ok(()),
        }
    }

    /// Adds the counters to a command's outcome, if they were asked for.
    pub fn add_stats(&mut self, outcome: Outcome, stats: bool) -> Outcome {
        let (Self::Model(model), true) = (self, stats) else { return outcome };
        let stats = model.machine().count();
        outcome.with("stats", stats::json(stats)).with_text(stats::text(stats))
    }
}

impl DeviceOptions {
    pub fn named(&self) -> Option<&str> {
        self.device.as_deref().filter(|name| !name.is_empty())
    }

    pub fn is_model(&self, default: &str) -> bool {
        self.named().unwrap_or(default).eq_ignore_ascii_case(MODEL)
    }

    /// Does the work in a worker, unless it is on the model, which is the default.
    pub fn isolating(&self, what: &str, work: impl Fn() -> Ended) -> Ended {
        let announced = || {
            progress::doing(what);
            work()
        };
        let printed = if self.json { Printed::AsNotes } else { Printed::AsOutput };
        if self.is_model(MODEL) { announced() } else { worker::run_one(self.timeout, printed, announced) }
    }

    /// Opens the named device, or else `default`. It never settles for another.
    pub fn open(&self, default: &str, model: skc::sim::Options) -> Ended<Opened> {
        let selector = self.named().unwrap_or(default);
        if self.is_model(default) {
            return Ok(Opened::Model(Box::new(skc_spirv::model(model))));
        }
        let adapters = opencl::adapters();
        let Some(adapter) = adapters.iter().find(|adapter| adapter.matches(selector)) else {
            let message =
                format!("no device matches {selector:?}. --device can name:\n{}", listing(&adapters));
            return Err(Failure::new(Status::DeviceTrouble, message.trim_end()));
        };
        Ok(Opened::OpenCl(self.open_adapter(adapter)?))
    }

    pub fn open_adapter(&self, adapter: &Adapter) -> Ended<&'static mut OpenCl> {
        let Self { subgroups, timeout, profile, .. } = *self;
        let options = opencl::Options { subgroups, timeout, profile, ..Default::default() };
        Ok(Box::leak(Box::new(OpenCl::open(adapter, options)?)))
    }
}

pub fn line_of(adapter: &Adapter) -> String {
    format!(
        "{adapter}; subgroups: {}\n",
        Vec::from_iter(adapter.subgroups.iter().map(Subgroups::to_string)).join(", ")
    )
}

pub fn listing(adapters: &[Adapter]) -> String {
    let mut text = MODEL_LINE.to_string();
    text.extend(adapters.iter().map(line_of));
    if adapters.is_empty() {
        text += &format!("{HOW_TO_INSTALL}\n");
    }
    text
}
