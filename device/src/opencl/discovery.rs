//! Finding OpenCL devices and choosing among them.

use std::fmt;
use std::str::FromStr;

use opencl3::device::{
    CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
    CL_FP_DENORM, Device,
};
use opencl3::platform::{Platform, get_platforms};
use serde::Serialize;

/// How a device gets the subgroup functions of `skc/subgroups.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Subgroups {
    /// From `cl_intel_subgroups`.
    Native,
    /// From NVIDIA's inline PTX, several subgroups to a warp.
    Ptx,
    /// Through local memory and barriers. Every device offers this.
    Emulated,
}

impl fmt::Display for Subgroups {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Native => "native",
            Self::Ptx => "ptx",
            Self::Emulated => "emulated",
        })
    }
}

impl FromStr for Subgroups {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let all = [Self::Native, Self::Ptx, Self::Emulated];
        all.into_iter().find(|it| it.to_string() == name).ok_or("expected native, ptx or emulated")
    }
}

/// What sort of processor a device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Kind {
    Gpu,
    Cpu,
    Other,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Gpu => "gpu",
            Self::Cpu => "cpu",
            Self::Other => "other",
        })
    }
}

/// An OpenCL device that can be opened.
#[derive(Clone, Debug, Serialize)]
pub struct Adapter {
    /// Its position in [`adapters`].
    pub index: usize,
    /// The device's name.
    pub name: String,
    /// Its platform's name.
    pub platform: String,
    /// The driver's version.
    pub driver: String,
    /// GPU or CPU.
    pub kind: Kind,
    /// The ways in which it can get subgroups, best first.
    pub subgroups: Vec<Subgroups>,
    /// Whether it promises denormals, and correctly rounded division and square root.
    pub exact_floats: bool,
    #[serde(skip)]
    pub(super) device: Device,
}

impl Adapter {
    fn new(platform: &Platform, device: Device) -> opencl3::Result<Self> {
        let extensions = device.extensions()?;
        let has = |name| extensions.split_whitespace().any(|extension| extension == name);
        let offers = [
            (Subgroups::Native, has("cl_intel_subgroups") && has("cl_intel_required_subgroup_size")),
            (Subgroups::Ptx, has("cl_nv_device_attribute_query")),
            (Subgroups::Emulated, true),
        ];
        let exact = CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT | CL_FP_DENORM;
        Ok(Self {
            index: 0,
            name: device.name()?.trim().into(),
            platform: platform.name()?,
            driver: device.driver_version()?,
            // A simulator claims every type at once, and must not pass for a GPU.
            kind: match device.dev_type()? {
                bits if bits & CL_DEVICE_TYPE_CPU != 0 => Kind::Cpu,
                bits if bits & CL_DEVICE_TYPE_GPU != 0 => Kind::Gpu,
                _ => Kind::Other,
            },
            subgroups: offers.into_iter().filter_map(|(way, offered)| offered.then_some(way)).collect(),
            exact_floats: device.single_fp_config()? & exact == exact,
            device,
        })
    }

    /// Whether a user's word selects this device: `opencl`, `gpu`, `cpu`, its index, or part of its
    /// own or its platform's name.
    pub fn matches(&self, selector: &str) -> bool {
        let selector = selector.to_lowercase();
        match (selector.as_str(), selector.parse::<usize>()) {
            ("opencl", _) => true,
            ("gpu" | "cpu", _) => self.kind.to_string() == selector,
            (_, Ok(index)) => index == self.index,
            ("", _) => false,
            _ => [&self.name, &self.platform].iter().any(|name| name.to_lowercase().contains(&selector)),
        }
    }
}

impl fmt::Display for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { index, kind, name, platform, driver, .. } = self;
        write!(f, "{index}  {kind}  {name} ({platform}, driver {driver})")
    }
}

/// Every OpenCL device that answers, best first: GPUs, then those that need no emulation. Empty if no
/// runtime is installed.
pub fn adapters() -> Vec<Adapter> {
    // Some loaders and runtimes lose devices when two threads initialise them at once.
    static ONE_AT_A_TIME: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _guard = ONE_AT_A_TIME.lock();
    let mut found = Vec::new();
    for platform in get_platforms().unwrap_or_default() {
        let devices = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        found.extend(devices.into_iter().filter_map(|id| Adapter::new(&platform, Device::new(id)).ok()));
    }
    found.sort_by_key(|adapter| (adapter.kind, adapter.subgroups[0] == Subgroups::Emulated));
    found.iter_mut().enumerate().for_each(|(index, adapter)| adapter.index = index);
    found
}
