//! The two ways in which one kernel body is compiled.

use fearless_simd::Simd;

use crate::lanes::taint::{Taint, Tracked, Untracked};

/// Compiles an operation by itself, with the mode's vector instructions, before it is inlined. Pasting
/// its unoptimised text into every use instead makes kernels build several times slower. The
/// result must not be a pair of scalars: LLVM will not inline such a call across instruction sets.
macro_rules! compiled_once {
    ($mode:expr, $body:block) => {
        fearless_simd::Simd::vectorize(
            $mode.simd(),
            #[inline(always)]
            move || $body,
        )
    };
}

/// The type parameter of every kernel. The machine picks it; kernels only pass it on.
pub trait Mode: Copy + 'static {
    /// Whether this build of the kernel keeps shadow state and feeds observers.
    const CHECKED: bool;
    #[doc(hidden)]
    type Simd: Simd;
    #[doc(hidden)]
    type Taint: Taint;
    #[doc(hidden)]
    fn simd(self) -> Self::Simd;
}

#[derive(Clone, Copy)]
pub(crate) struct Fast<S>(pub S);

impl<S: Simd> Mode for Fast<S> {
    const CHECKED: bool = false;
    type Simd = S;
    type Taint = Untracked;

    #[inline(always)]
    fn simd(self) -> S {
        self.0
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Checked<S>(pub S);

impl<S: Simd> Mode for Checked<S> {
    const CHECKED: bool = true;
    type Simd = S;
    type Taint = Tracked;

    #[inline(always)]
    fn simd(self) -> S {
        self.0
    }
}
