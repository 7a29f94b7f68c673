//! What a twin takes on Gen9, from Intel's offline compiler. No such GPU is needed, and none runs it.

use std::process::Command;

use serde::Serialize;
use skc_device::opencl::{Profile, Subgroups, Target};
use skc_device::{Descriptor, Error as DeviceError};
use skc_sim::MAX_LOCAL_BYTES;

use crate::Result;

const REGISTERS: u64 = 128;

/// A kernel's figures for Skylake.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Budget {
    /// The width that it was compiled for.
    pub simd: u64,
    /// The registers of 32 bytes that its thread is given.
    pub registers: u64,
    /// A thread's scratch memory: registers that did not fit, and private arrays that are not in registers.
    pub spill_bytes: u64,
    /// Local memory for a work-group.
    pub local_bytes: u64,
    /// The limits that it breaks. The compiler itself accepts these.
    pub broken: Vec<String>,
}

/// Compiles a kernel's program with `ocloc`.
pub fn budget(kernel: &Descriptor) -> Result<Budget> {
    let (folder, entry) = (tempfile::tempdir()?, &kernel.signature.entry);
    let source = folder.path().join("twin.cl");
    std::fs::write(&source, &kernel.program.source)?;
    let options = Target { subgroups: Subgroups::Native, profile: Profile::Exact, exact_floats: true }
        .build_options(kernel, false);
    let mut ocloc = Command::new("ocloc");
    ocloc.args([
        "compile",
        "-device",
        "skl",
        "--format",
        "zebin",
        "-output_no_suffix",
        "-output",
        "twin",
        "-options",
        &options,
    ]);
    let missing = |error| {
        DeviceError::Unavailable(format!(
            "cannot run ocloc ({error}); on Debian 12, `apt install intel-opencl-icd`"
        ))
    };
    let output =
        ocloc.arg("-file").arg(&source).arg("-out_dir").arg(folder.path()).output().map_err(missing)?;
    let log = String::from_utf8_lossy_owned([output.stdout, output.stderr].concat());

    // The figures are YAML in a section of the binary. The log warns of only some spills.
    let binary = ["twin", "twin.bin"]
        .iter()
        .find_map(|name| std::fs::read(folder.path().join(name)).ok())
        .unwrap_or_default();
    let binary = String::from_utf8_lossy(&binary);
    let own = binary.split("- name:").find(|part| part.split_whitespace().next() == Some(entry));
    let number_after =
        |text: &str, label: &str| text.split(label).nth(1)?.split_whitespace().next()?.parse::<u64>().ok();
    let Some((own, simd, registers)) =
        own.and_then(|own| Some((own, number_after(own, "simd_size:")?, number_after(own, "grf_count:")?)))
    else {
        return Err(DeviceError::Build {
            program: kernel.program.name.clone(),
            log: format!("ocloc gave no {entry}\n{log}"),
        }
        .into());
    };
    let scratch = own.split("per_thread_memory_buffers:").nth(1).unwrap_or_default();
    let spill_bytes = scratch.split("- type:").filter_map(|buffer| number_after(buffer, "size:")).sum();
    let local_bytes = number_after(own, "slm_size:").unwrap_or(0);
    let limits = [
        (spill_bytes > 0, format!("it spills to {spill_bytes} bytes of scratch memory")),
        (registers > REGISTERS, format!("it needs more than {REGISTERS} registers")),
        (
            local_bytes > MAX_LOCAL_BYTES as u64,
            format!("it has more than {MAX_LOCAL_BYTES} bytes of local memory"),
        ),
        (
            simd != u64::from(kernel.signature.width),
            format!("it is not {} lanes wide", kernel.signature.width),
        ),
    ];
    Ok(Budget {
        simd,
        registers,
        spill_bytes,
        local_bytes,
        broken: limits.into_iter().filter_map(|(is_broken, limit)| is_broken.then_some(limit)).collect(),
    })
}
