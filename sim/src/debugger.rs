//! Stopping a debugger on one subgroup.

use std::sync::LazyLock;

/// `SKC_BREAK=KERNEL:N`: the kernel's name, and the subgroup's number in the launch.
static TARGET: LazyLock<Option<(String, u32)>> = LazyLock::new(|| {
    let target = std::env::var("SKC_BREAK").ok()?;
    let (kernel, subgroup) = target.rsplit_once(':')?;
    Some((kernel.into(), subgroup.parse().ok()?))
});

/// The subgroup of this kernel to stop on.
pub(crate) fn target(kernel: &str) -> Option<u32> {
    TARGET.as_ref().filter(|(name, _)| name == kernel).map(|(_, subgroup)| *subgroup)
}

/// Called just before that subgroup runs, for `break skc_break`.
#[allow(unsafe_code, reason = "a debugger needs a plain name, and nothing else has this one")]
#[unsafe(no_mangle)]
#[inline(never)]
#[cold]
pub(crate) extern "C" fn skc_break(subgroup: u32) {
    std::hint::black_box(subgroup);
}
