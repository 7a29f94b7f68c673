//! Declaring a kernel: its parameters, its width and its body.
#![allow(unsafe_code, reason = "binding an argument turns a region into an array")]

use std::collections::HashSet;
use std::num::NonZero;
use std::sync::{Mutex, PoisonError};

use fearless_simd::dispatch;

use crate::interpreted::{HardwareThread, Interpreter};
use crate::lanes::all_lanes;
use crate::memory::storage::Region;
use crate::mode::{Checked, Fast};
use crate::run::thread::Thread;
use crate::{Arg, Array, Buffer, Element, Global, Input, Local, Mode, Subgroup};

const UNSIZED: ParameterKind = ParameterKind::Local { bytes: 0 };

/// A kernel that the machine can launch. Make one with [`kernel!`](crate::kernel!).
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    /// The name of its function.
    pub name: &'static str,
    /// Lanes in a subgroup: 8, 16 or 32.
    pub width: u32,
    /// The number of work-items that its work-groups must have, if it requires one.
    pub group_items: Option<u32>,
    /// Whether a subgroup ever waits for one in another work-group.
    pub waits: bool,
    /// Whether it uses the [device queue](crate::enqueue).
    pub enqueues: bool,
    parameters: &'static [Parameter],
    pub(crate) constant: u32,
    code: Code,
}

#[derive(Clone, Copy, Debug)]
enum Code {
    Compiled(fn(Entry)),
    Interpreted(&'static dyn Interpreter),
}

impl Kernel {
    #[doc(hidden)]
    pub const fn new<B: Body<N>, const N: usize>(name: &'static str, entry: fn(Entry)) -> Self {
        assert!(matches!(N, 8 | 16 | 32), "a subgroup has 8, 16 or 32 lanes");
        let parameters = <B::Args<'static> as Arguments>::PARAMETERS;
        Self {
            name,
            width: N as u32,
            group_items: B::GROUP_ITEMS,
            waits: false,
            enqueues: false,
            parameters,
            constant: 0,
            code: Code::Compiled(entry),
        }
    }

    /// A kernel that was loaded at run time. Its parts last as long as the process.
    pub fn interpreted(
        name: &str,
        width: u32,
        parameters: Vec<Parameter>,
        body: impl Interpreter + 'static,
    ) -> Self {
        let (parameters, code) = (Vec::leak(parameters), Code::Interpreted(Box::leak(Box::new(body))));
        Self {
            name: crate::intern(name),
            width,
            group_items: None,
            waits: false,
            enqueues: false,
            parameters,
            constant: 0,
            code,
        }
    }

    /// Marks the kernel as one that [`waits`](Self::waits), so that its subgroups take turns.
    #[must_use]
    pub const fn waiting(self) -> Self {
        Self { waits: true, ..self }
    }

    /// Marks the kernel as one that [`enqueues`](Self::enqueues). Its children need no mark.
    #[must_use]
    pub const fn enqueuing(self) -> Self {
        Self { enqueues: true, ..self }
    }

    /// The same body under another name, with another [`Subgroup::constant`]: what a macro does for
    /// an OpenCL kernel, without compiling the body again.
    #[must_use]
    pub const fn variant(self, name: &'static str, constant: u32) -> Self {
        Self { name, constant, ..self }
    }

    /// Every field of its argument struct, local arrays included.
    #[inline]
    pub const fn parameters(&self) -> &'static [Parameter] {
        self.parameters
    }

    /// The parameters that a launch supplies, in order.
    #[inline]
    pub fn arguments(&self) -> impl Iterator<Item = &'static Parameter> + use<> {
        self.parameters.iter().filter(|parameter| parameter.kind.is_argument())
    }

    /// The local memory that a work-group declares.
    pub fn local_bytes(&self) -> usize {
        self.parameters.iter().map(|parameter| parameter.kind.local_bytes()).sum()
    }

    /// `get_kernel_work_group_size`. The preferred multiple is the [width](Self::width).
    pub fn max_group_items(&self) -> u32 {
        self.group_items.unwrap_or(crate::MAX_GROUP_ITEMS)
    }

    /// The local arrays that an enqueue must give a size.
    #[inline]
    pub fn unsized_locals(&self) -> usize {
        self.parameters.iter().filter(|parameter| matches!(parameter.kind, UNSIZED)).count()
    }

    /// The same with those arrays' bytes, if there is a size for each.
    #[inline(always)]
    pub(crate) fn with_local_sizes(self, sizes: &[u32]) -> Option<Self> {
        if sizes.len() != self.unsized_locals() {
            return None;
        }
        Some(if sizes.is_empty() { self } else { Self { parameters: self.sized_parameters(sizes), ..self } })
    }

    fn sized_parameters(&self, sizes: &[u32]) -> &'static [Parameter] {
        static LISTS: Mutex<Option<HashSet<&[Parameter]>>> = Mutex::new(None);
        let mut list = self.parameters.to_vec();
        for (parameter, &bytes) in list.iter_mut().filter(|parameter| parameter.kind == UNSIZED).zip(sizes) {
            parameter.kind = ParameterKind::Local { bytes: bytes as usize };
        }
        let mut lists = LISTS.lock().unwrap_or_else(PoisonError::into_inner);
        let lists = lists.get_or_insert_default();
        let parameters = lists.get(&list[..]).copied().unwrap_or_else(|| list.leak());
        lists.insert(parameters);
        parameters
    }

    /// Whether it is the same kernel. Two copies of one constant may be told apart, which does no harm.
    pub(crate) fn is(&self, other: &Self) -> bool {
        let is_same_code = match (self.code, other.code) {
            (Code::Compiled(own), Code::Compiled(other)) => std::ptr::fn_addr_eq(own, other),
            (Code::Interpreted(own), Code::Interpreted(other)) => std::ptr::addr_eq(own, other),
            _ => false,
        };
        is_same_code && (self.name, self.constant, self.waits) == (other.name, other.constant, other.waits)
    }

    /// Gives each parameter its argument, its place in local memory, or its variable.
    pub(crate) fn bind(
        &self,
        args: &[Arg],
        region_of: impl Fn(Buffer) -> Option<Region>,
        mut variable: impl FnMut(&Parameter) -> Option<Region>,
    ) -> Result<Vec<Binding>, String> {
        let nothing = Binding { region: Region::EMPTY, buffer: None, scalar: 0 };
        let (mut bindings, mut args, mut local_end) = (vec![nothing; self.parameters.len()], args.iter(), 0);
        for (parameter, binding) in self.parameters.iter().zip(&mut bindings) {
            match parameter.kind {
                ParameterKind::Local { bytes } => {
                    binding.scalar = local_end as u32;
                    local_end += local_stride(bytes);
                }
                ParameterKind::Static { .. } => binding.region = variable(parameter).unwrap_or(Region::EMPTY),
                kind => match (kind, args.next()) {
                    (ParameterKind::Scalar, Some(&Arg::Scalar(scalar))) => binding.scalar = scalar,
                    (ParameterKind::Scalar, _) => return Err(format!("{} must be a scalar", parameter.name)),
                    (_, Some(&Arg::Buffer(buffer))) => {
                        (binding.region, binding.buffer) =
                            (region_of(buffer).unwrap_or(Region::EMPTY), Some(buffer))
                    }
                    _ => return Err(format!("{} must be a buffer", parameter.name)),
                },
            }
        }
        Ok(bindings)
    }

    /// The words that the model sets aside for a work-group's local arrays.
    pub(crate) fn local_storage_words(&self) -> usize {
        self.parameters.iter().map(|parameter| local_stride(parameter.kind.local_bytes())).sum::<usize>() / 4
    }

    pub(crate) fn run(&self, thread: &Thread) {
        match self.code {
            Code::Compiled(entry) => entry(Entry(thread)),
            Code::Interpreted(body) => body.run(HardwareThread(thread)),
        }
    }
}

/// Each local array starts on a cache line and has spare elements, where idle lanes' atomics land.
pub(crate) const fn local_stride(bytes: usize) -> usize {
    if bytes == 0 { 0 } else { (bytes + 16).next_multiple_of(64) }
}

/// One field of a kernel's argument struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    /// The field's name.
    pub name: &'static str,
    /// What it takes.
    pub kind: ParameterKind,
    /// The size of the elements that findings count in, if not that of each access.
    pub element_bytes: Option<NonZero<u32>>,
}

/// What a [`Parameter`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ParameterKind {
    /// A buffer.
    Buffer {
        /// Whether the kernel may write it.
        writable: bool,
    },
    /// A 32-bit value.
    Scalar,
    /// Nothing: the machine supplies a local array.
    Local {
        /// Its size.
        bytes: usize,
    },
    /// Nothing: the machine supplies a variable of the program, in global memory, afresh for each launch.
    Static {
        /// What it starts as.
        bytes: &'static [u8],
        /// Whether the kernel may write it.
        writable: bool,
    },
}

impl ParameterKind {
    /// Whether a launch supplies it.
    pub const fn is_argument(self) -> bool {
        matches!(self, Self::Buffer { .. } | Self::Scalar)
    }

    /// Whether it is global memory that the kernel may write.
    pub const fn is_writable(self) -> bool {
        matches!(self, Self::Buffer { writable: true } | Self::Static { writable: true, .. })
    }

    /// Whether it is a local array.
    pub const fn is_local(self) -> bool {
        matches!(self, Self::Local { .. })
    }

    pub(crate) const fn local_bytes(self) -> usize {
        if let Self::Local { bytes } = self { bytes } else { 0 }
    }
}

/// An argument as subgroups get it.
#[derive(Clone, Copy)]
pub(crate) struct Binding {
    pub region: Region,
    pub buffer: Option<crate::Buffer>,
    /// A scalar's bits, or a local array's offset in its work-group's storage.
    pub scalar: u32,
}

/// Hands out a subgroup's arguments, one parameter after another.
#[doc(hidden)]
pub struct Binder<'a> {
    thread: &'a Thread<'a>,
    next: usize,
    local_offset: usize,
}

impl<'a> Binder<'a> {
    #[inline(always)]
    fn take(&mut self) -> (usize, Binding) {
        self.next += 1;
        (self.next - 1, self.thread.launch.bindings[self.next - 1])
    }

    #[inline(always)]
    fn buffer<T: Element, S: crate::Space>(&mut self) -> Array<'a, T, S> {
        let (parameter, binding) = self.take();
        // SAFETY: the machine is borrowed mutably for the whole launch, and its buffers are aligned.
        unsafe { Array::new(binding.region, parameter) }
    }
}

/// A type that a field of [`arguments!`](crate::arguments!) can have.
#[doc(hidden)]
pub trait Bind<'a> {
    const KIND: ParameterKind;
    fn bind(binder: &mut Binder<'a>) -> Self;
}

impl<'a, T: Element> Bind<'a> for Input<'a, T> {
    const KIND: ParameterKind = ParameterKind::Buffer { writable: false };

    #[inline(always)]
    fn bind(binder: &mut Binder<'a>) -> Self {
        binder.buffer()
    }
}

impl<'a, T: Element> Bind<'a> for Global<'a, T> {
    const KIND: ParameterKind = ParameterKind::Buffer { writable: true };

    #[inline(always)]
    fn bind(binder: &mut Binder<'a>) -> Self {
        binder.buffer()
    }
}

impl<'a, T: Element, const LEN: usize> Bind<'a> for Local<'a, T, LEN> {
    const KIND: ParameterKind = ParameterKind::Local { bytes: LEN * size_of::<T>() };

    #[inline(always)]
    fn bind(binder: &mut Binder<'a>) -> Self {
        let (parameter, _) = binder.take();
        let sized = || binder.thread.launch.kernel.parameters[parameter].kind.local_bytes();
        let bytes = if LEN > 0 { LEN * size_of::<T>() } else { sized() };
        assert!(bytes > 0, "only an enqueue can size a local array of length 0");
        let (all, offset) = (binder.thread.local, binder.local_offset);
        binder.local_offset += local_stride(bytes);
        assert!(binder.local_offset <= all.bytes, "a local array that the kernel did not declare");
        let region =
            Region { data: all.data.wrapping_add(offset), shadow: all.shadow.wrapping_add(offset), bytes };
        // SAFETY: the array and its spare element lie in the group's storage, which outlives its threads.
        unsafe { Array::new(region, parameter) }
    }
}

macro_rules! scalars {
    ($($type:ty)*) => {$(
        impl<'a> Bind<'a> for $type {
            const KIND: ParameterKind = ParameterKind::Scalar;

            #[inline(always)]
            fn bind(binder: &mut Binder<'a>) -> Self {
                bytemuck::cast(binder.take().1.scalar)
            }
        }
    )*};
}

scalars!(u32 i32 f32);

#[doc(hidden)]
pub trait Arguments<'a> {
    const PARAMETERS: &'static [Parameter];
    fn bind(binder: &mut Binder<'a>) -> Self;
}

#[doc(hidden)]
pub trait Body<const N: usize> {
    type Args<'a>: Arguments<'a>;
    const GROUP_ITEMS: Option<u32>;
    fn run<'a, M: Mode>(sg: Subgroup<'a, M, N>, args: Self::Args<'a>);
}

/// A subgroup that is about to run.
#[doc(hidden)]
pub struct Entry<'a>(&'a Thread<'a>);

/// Runs one subgroup, in the build of the body that suits the launch's mode and the host's processor.
#[doc(hidden)]
#[inline(always)]
pub fn enter<B: Body<N>, const N: usize>(Entry(thread): Entry) {
    #[inline(always)]
    fn run<'a, B: Body<N>, M: Mode, const N: usize>(mode: M, thread: &'a Thread<'a>) {
        // With whole subgroups the mask is a constant, and every test of it compiles away.
        let whole = const { matches!(B::GROUP_ITEMS, Some(items) if items.is_multiple_of(N as u32)) };
        let present = if whole { all_lanes(N) } else { thread.present & all_lanes(N) };
        let args = Arguments::bind(&mut Binder { thread, next: 0, local_offset: 0 });
        B::run(Subgroup::new(mode, thread, present), args);
    }
    let level = thread.launch.level;
    if thread.monitor.is_some() {
        dispatch!(level, simd => run::<B, _, N>(Checked(simd), thread));
    } else {
        dispatch!(level, simd => run::<B, _, N>(Fast(simd), thread));
    }
}

/// Declares a kernel's argument struct. Its fields, in the order of the OpenCL parameters, are
/// [`Input<T>`](crate::Input), [`Global<T>`](crate::Global), `u32`, `i32` or `f32`, and
/// [`Local<T, LEN>`](crate::Local) for each local array. The [crate page](crate) has an example.
#[macro_export]
macro_rules! arguments {
    // Scalars have no lifetime, but a struct must use its own: so their types are spelled with it.
    (
        $(#[$meta:meta])*
        $visibility:vis struct $name:ident { $($(#[$field_meta:meta])* $field:ident: $kind:ident,)+ }
    ) => {
        $crate::arguments!(@declare ['a] $(#[$meta])* $visibility struct $name {
            $($(#[$field_meta])* $field: <&'a $kind as ::core::ops::Deref>::Target,)+
        });
    };
    (
        $(#[$meta:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$field_meta:meta])* $field:ident: $kind:ident $(<$($generic:tt),+>)?,)*
        }
    ) => {
        $crate::arguments!(@declare ['a] $(#[$meta])* $visibility struct $name {
            $($(#[$field_meta])* $field: $kind $(<'a, $($generic),+>)?,)*
        });
    };
    (
        @declare [$a:lifetime] $(#[$meta:meta])*
        $visibility:vis struct $name:ident { $($(#[$field_meta:meta])* $field:ident: $type:ty,)* }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy)]
        $visibility struct $name<$a> {
            $($(#[$field_meta])* $visibility $field: $type,)*
        }

        impl<$a> $crate::Arguments<$a> for $name<$a> {
            const PARAMETERS: &'static [$crate::Parameter] = &[$($crate::Parameter {
                name: stringify!($field),
                kind: <$type as $crate::Bind<$a>>::KIND,
                element_bytes: None,
            }),*];

            #[inline(always)]
            fn bind(binder: &mut $crate::Binder<$a>) -> Self {
                Self { $($field: $crate::Bind::bind(binder),)* }
            }
        }
    };
}

/// Makes a [`Kernel`] of a function that runs one subgroup:
/// `kernel!(function, Args, width = 8)`, with `, group = 64` if it requires a work-group size.
///
/// Mark the function and its helpers `#[inline(always)]`, so that they are compiled with the vector
/// instructions that the machine picks at run time.
#[macro_export]
macro_rules! kernel {
    ($function:ident, $args:ident, width = $width:expr $(, group = $group:expr)? $(,)?) => {{
        struct Body;

        impl $crate::Body<{ $width }> for Body {
            type Args<'a> = $args<'a>;
            const GROUP_ITEMS: Option<u32> = [$(Some($group),)? None][0];

            #[inline(always)]
            fn run<'a, M: $crate::Mode>(sg: $crate::Subgroup<'a, M, { $width }>, args: $args<'a>) {
                $function(sg, args)
            }
        }

        // Not generic, so that each kernel's module compiles as a unit of its own.
        fn entry(subgroup: $crate::Entry) {
            $crate::enter::<Body, { $width }>(subgroup)
        }

        $crate::Kernel::new::<Body, { $width }>(stringify!($function), entry)
    }};
}
