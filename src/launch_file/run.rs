//! Running a launch on a device.

use std::time::Duration;

use skc_device::{Arg, Command, Device, Launch, Patch, Queue};
use skc_sim::Finding;

use super::{Argument, LaunchFile, Start};
use crate::Result;

/// What came of a launch.
#[derive(Clone, Debug)]
pub struct Ran {
    /// The arguments afterwards.
    pub after: Vec<Argument>,
    /// The kernel's time.
    pub elapsed: Duration,
    /// What the model found.
    pub findings: Vec<Finding>,
}

impl LaunchFile {
    /// Runs the launch. Returns the arguments afterwards, and the kernel's time.
    pub fn run(&self, device: &mut dyn Device) -> Result<(Vec<Argument>, Duration)> {
        let Ran { after, elapsed, findings } = self.run_despite_findings(device)?;
        if findings.is_empty() { Ok((after, elapsed)) } else { Err(findings.into()) }
    }

    /// The same, but findings do not cost the results.
    pub fn run_despite_findings(&self, device: &mut dyn Device) -> Result<Ran> {
        let queue = device.create_queue()?;
        let args = self.upload(device, queue)?;
        let named = |name: &str| args.get(self.names.iter().position(|known| known == name)?)?.buffer();
        self.settings.pools(named)?.into_iter().try_for_each(|pool| device.declare_pool(pool))?;

        let launch = Launch { kernel: self.kernel.clone(), grid: self.grid, args };
        let waited =
            device.enqueue(queue, Command::Launch(launch.clone()), &[]).and_then(|event| device.wait(event));
        let checked = waited.and_then(|elapsed| {
            if self.settings.expects_full_pools() {
                device.expect_full_pools().map(|()| elapsed)
            } else {
                Ok(elapsed)
            }
        });
        let (elapsed, findings) = match checked {
            Err(skc_device::Error::Findings(findings)) => (Duration::ZERO, findings),
            other => (other?, Vec::new()),
        };
        let mut after = self.before.clone();
        for (arg, argument) in launch.args.iter().zip(&mut after) {
            if let (Arg::Buffer(buffer), Argument::Buffer(words)) = (arg, argument) {
                device.read(queue, *buffer, 0, words)?;
            }
        }
        launch.buffers().try_for_each(|(_, buffer)| device.release_buffer(buffer))?;
        device.release_queue(queue)?;
        Ok(Ran { after, elapsed, findings })
    }

    fn upload(&self, device: &mut dyn Device, queue: Queue) -> Result<Vec<Arg>> {
        let mut args = Vec::new();
        for ((name, argument), &start) in self.names.iter().zip(&self.before).zip(&self.starts) {
            args.push(match (argument, start) {
                (_, Start::Same(first)) => args[first],
                (Argument::Scalar(value), _) => Arg::Scalar(*value),
                (Argument::Buffer(words), _) => {
                    let buffer = device.create_buffer(name, words.len().try_into().unwrap_or(u32::MAX))?;
                    let patch = if start == Start::Marked {
                        Patch::of_written(words)
                    } else {
                        Patch::at(0, words.clone())
                    };
                    device.enqueue(queue, Command::Write { buffer, patch }, &[])?;
                    Arg::Buffer(buffer)
                }
            });
        }
        Ok(args)
    }
}
