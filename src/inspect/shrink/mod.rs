//! Making a failing drawing or trace smaller, while it still fails in the same way.

mod drawing;
mod trace;

use std::fmt;

use serde::{Deserialize, Serialize};
use skc_device::{Device, Error as DeviceError};
use skc_traces::{Catalog, Launches, Options};

use crate::{Error, Result};
pub use drawing::{SmallDrawing, drawing};
pub use trace::{SmallTrace, trace};

/// What must stay the same.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symptom {
    /// The kernel at fault.
    pub kernel: String,
    /// A finding's kind and line, the buffer of a mismatch, or what else a [`Judge`] saw.
    pub sign: String,
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} in {}", self.sign, self.kernel)
    }
}

/// A failure, and the launch that it shows in.
pub type Failure = (Symptom, Option<u64>);

/// Tells how candidates fail. A [`Trial`] does so in this process, and so cannot outlive a crash.
pub trait Judge {
    /// Replays a trace, or only one kernel's launches in it.
    fn failure(&mut self, trace: &[u8], kernel: Option<&str>) -> Result<Option<Failure>>;
}

/// How to replay each candidate.
pub struct Trial<'a> {
    /// The device.
    pub device: &'a mut dyn Device,
    /// The kernels.
    pub catalog: &'a Catalog,
    /// The options. Their launches count for the first replay only.
    pub options: Options,
    /// How often a candidate is replayed before it counts as passing.
    pub repeat: u32,
}

impl Judge for Trial<'_> {
    fn failure(&mut self, trace: &[u8], kernel: Option<&str>) -> Result<Option<Failure>> {
        let launches = kernel.map_or(self.options.launches.clone(), |kernel| Launches::Kernel(kernel.into()));
        let options = Options { launches, stop_early: true, ..self.options.clone() };
        for _ in 0..self.repeat.max(1) {
            match crate::crosscheck::replay(trace, self.device, self.catalog, &options) {
                Ok(report) => {
                    if let Some(found) = report.first_mismatch {
                        let sign = format!("a mismatch of {}", found.buffer);
                        return Ok(Some((Symptom { kernel: found.kernel, sign }, Some(found.launch))));
                    }
                }
                Err(error) => return finding_in(error).map(Some),
            }
        }
        Ok(None)
    }
}

impl dyn Judge + '_ {
    /// Finds what to keep.
    fn first(&mut self, trace: Result<impl AsRef<[u8]>>) -> Result<Failure> {
        let failure = trace
            .map_or_else(|error| finding_in(error).map(Some), |trace| self.failure(trace.as_ref(), None))?;
        failure.ok_or(Error::Invalid("it does not fail, so there is nothing to shrink".into()))
    }

    /// A candidate that cannot be recorded or replayed merely fails in another way. A broken device is an error.
    fn fails_alike(&mut self, trace: Result<impl AsRef<[u8]>>, symptom: &Symptom) -> Result<bool> {
        let failure = match trace {
            Ok(trace) => self.failure(trace.as_ref(), Some(&symptom.kernel)),
            Err(error) => return Ok(finding_in(error).is_ok_and(|found| found.0 == *symptom)),
        };
        match failure {
            Err(Error::Trace(skc_traces::Error::Refused(_))) => Ok(false),
            failure => Ok(failure?.is_some_and(|found| found.0 == *symptom)),
        }
    }
}

/// The model's finding, if that is what an error is.
fn finding_in(error: Error) -> Result<Failure> {
    let (findings, launch) = match &error {
        Error::Device(DeviceError::Findings(findings)) => (findings, None),
        Error::Trace(skc_traces::Error::Device { source: DeviceError::Findings(findings), launch }) => {
            (findings, *launch)
        }
        _ => return Err(error),
    };
    let Some(first) = findings.first() else { return Err(error) };
    let site = first.at.site.map_or(String::new(), |site| format!(" at {}:{}", site.file, site.line));
    Ok((Symptom { kernel: first.at.kernel.into(), sign: format!("{}{site}", first.kind.name()) }, launch))
}

/// Drops ever shorter stretches of a list while what is left still fails.
fn minimise<T: Clone>(mut items: Vec<T>, mut fails: impl FnMut(&[T]) -> Result<bool>) -> Result<Vec<T>> {
    let mut stretch = items.len();
    while stretch > 0 {
        stretch = stretch.min(items.len()).div_ceil(2);
        // From the back, so that the places still to be tried stay put.
        for start in (0..items.len()).step_by(stretch.max(1)).rev() {
            let rest = [&items[..start], &items[items.len().min(start + stretch)..]].concat();
            if fails(&rest)? {
                items = rest;
            }
        }
        stretch -= usize::from(stretch == 1);
    }
    Ok(items)
}

#[cfg(test)]
mod tests {
    #[test]
    fn exactly_the_needed_items_are_left_after_few_trials() {
        for needed in [&[][..], &[0], &[9999], &[17, 5000, 5001]] {
            let mut trials = 0;
            let fails = |items: &[u32]| {
                trials += 1;
                Ok(needed.iter().all(|item| items.contains(item)))
            };
            assert_eq!(super::minimise((0..10_000).collect(), fails).unwrap(), needed);
            assert!(trials < 120, "{trials}");
        }
    }
}
