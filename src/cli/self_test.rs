//! Testing a driver before trusting it.

use skc::device::opencl::{Profile, Subgroups};
use skc::device::self_test::{self, Case, Reliance};

use crate::devices::Opened;
use crate::failure::{Ended, Failure};
use crate::outcome::Status;
use crate::progress;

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

pub fn describe(case: &Case) -> String {
    format!("{} fails its self-test ({})", case.name, case.failure.as_deref().unwrap_or_default())
}
