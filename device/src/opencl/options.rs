//! How programs are built and run.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde::Serialize;

use super::Subgroups;
use crate::{Cache, Descriptor, Program};

const WARP: u32 = 32;

/// A set of build options.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    /// Floats round as on the model.
    #[default]
    Exact,
    /// The same, with debug information and argument names.
    Debug,
    /// The original's relaxed math, whose results differ from device to device.
    Fast,
}

impl FromStr for Profile {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let all = [("exact", Self::Exact), ("debug", Self::Debug), ("fast", Self::Fast)];
        all.into_iter()
            .find(|(known, _)| *known == name)
            .map(|(_, profile)| profile)
            .ok_or("expected exact, debug or fast")
    }
}

/// How an [`OpenCl`](super::OpenCl) device builds and runs kernels.
#[derive(Clone, Debug)]
pub struct Options {
    /// By default, the best way that the device offers.
    pub subgroups: Option<Subgroups>,
    /// The build options.
    pub profile: Profile,
    /// Where binaries are kept: by default `SKC_CACHE`, or else `skc` in the user's cache folder.
    pub cache: Option<PathBuf>,
    /// How long one command may take.
    pub timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        let Cache(cache) = Cache::default();
        Self { subgroups: None, profile: Profile::Exact, cache, timeout: Duration::from_secs(60) }
    }
}

/// All that decides a program's build options, besides the kernel.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// How it gets subgroups.
    pub subgroups: Subgroups,
    /// The profile.
    pub profile: Profile,
    /// Whether the device can be asked for correctly rounded division and square root.
    pub exact_floats: bool,
}

impl Target {
    /// How many of a kernel's subgroups share a work-group.
    pub fn pack(self, kernel: &Descriptor) -> u32 {
        self.pack_for(&kernel.program, kernel.signature.width)
    }

    fn pack_for(self, program: &Program, width: u32) -> u32 {
        if self.subgroups == Subgroups::Ptx && program.uses_header { (WARP / width.max(1)).max(1) } else { 1 }
    }

    /// What goes ahead of a user's subgroup kernel, so that it has subgroups, and as wide as on the model.
    pub(super) fn prelude(self, program: &Program) -> &'static str {
        const FIXED_WIDTH: &str = "#if defined(cl_intel_required_subgroup_size) || defined(cl_intel_subgroups)\n\
            #define __kernel __attribute__((intel_reqd_sub_group_size(SKC_LANES))) __kernel\n#define kernel __kernel\n#endif\n";
        match self.subgroups {
            _ if !program.names_subgroups() => "",
            Subgroups::Ptx => include_str!("ptx_subgroups.h"),
            Subgroups::Native => FIXED_WIDTH,
            Subgroups::Emulated => "",
        }
    }

    /// The options for a kernel's program.
    pub fn build_options(self, kernel: &Descriptor, pinned: bool) -> String {
        self.options_for(&kernel.program, kernel.name(), kernel.signature.width, pinned)
    }

    /// The same, given only the kernel's short name and its width.
    pub fn options_for(self, program: &Program, kernel: &str, width: u32, pinned: bool) -> String {
        const RELAXED: &str = "-cl-single-precision-constant -cl-denorms-are-zero -cl-mad-enable -cl-no-signed-zeros -cl-fast-relaxed-math";
        let is_fast = self.profile == Profile::Fast;
        let (way, wanted) = (self.subgroups.to_string().to_uppercase(), format!("SKC_WANTS_{kernel}"));
        let header = format!("-DSKC_{way} -DSKC_WIDTH={width} -DSKC_PACK={}", self.pack_for(program, width));
        let options = [
            (!program.options.contains("-cl-std="), "-cl-std=CL1.2"),
            (self.exact_floats && !is_fast, "-cl-fp32-correctly-rounded-divide-sqrt"),
            (is_fast, RELAXED),
            (self.profile == Profile::Debug, "-cl-kernel-arg-info -g"),
            (program.uses_header, &header),
            (program.names_subgroups(), &format!("-DSKC_LANES={width}")),
            (pinned, "-DSKC_PINNED"),
            (program.source.contains(&wanted), &format!("-D{wanted}")),
            (true, &program.options),
        ];
        Vec::from_iter(options.into_iter().filter_map(|(applies, option)| applies.then_some(option)))
            .join(" ")
    }
}
