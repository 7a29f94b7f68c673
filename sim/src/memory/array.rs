//! Memory as a kernel names it, and the raw moves between it and lanes.
#![allow(unsafe_code, reason = "work-groups on several threads share buffers, as they do on hardware")]

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering, compiler_fence};

use super::storage::Region;
use crate::lanes::vector;
use crate::{Element, Lanes, Mode};

/// An address space. See [`Input`], [`Global`] and [`Local`].
pub trait Space: Copy + sealed::Sealed {
    /// Whether the array lies in a work-group's local memory.
    const LOCAL: bool = false;
}

/// An address space that a kernel may write.
pub trait Writable: Space {}

pub(crate) mod sealed {
    pub trait Sealed {}

    #[derive(Clone, Copy)]
    pub struct ReadOnly;
    #[derive(Clone, Copy)]
    pub struct ReadWrite;
    #[derive(Clone, Copy)]
    pub struct Shared<const LEN: usize>;

    impl Sealed for ReadOnly {}
    impl Sealed for ReadWrite {}
    impl<const LEN: usize> Sealed for Shared<LEN> {}
}

use sealed::{ReadOnly, ReadWrite, Shared};

impl Space for ReadOnly {}
impl Space for ReadWrite {}
impl Writable for ReadWrite {}
impl<const LEN: usize> Space for Shared<LEN> {
    const LOCAL: bool = true;
}
impl<const LEN: usize> Writable for Shared<LEN> {}

/// `global const T*`
pub type Input<'a, T> = Array<'a, T, ReadOnly>;
/// `global T*`
pub type Global<'a, T> = Array<'a, T, ReadWrite>;
/// `local T[LEN]`, shared by a work-group and undefined when the group starts. With a length of 0, the
/// kernel that [enqueues](crate::enqueue::Enqueue::local) this one gives the size.
pub type Local<'a, T, const LEN: usize> = Array<'a, T, Shared<LEN>>;

/// Elements in global or local memory. A [`Subgroup`](crate::Subgroup) loads and stores them.
#[derive(Clone, Copy)]
pub struct Array<'a, T, S> {
    pub(crate) data: Cells<T>,
    pub(crate) shadow: Cells<T>,
    len: u32,
    /// The position of this array among the kernel's parameters.
    pub(crate) parameter: u32,
    launch: PhantomData<(&'a (), S)>,
}

impl<T: Element, S: Space> Array<'_, T, S> {
    /// # Safety
    /// The region must be aligned to 8 bytes and stay valid, with no reference into it, for the
    /// array's lifetime. It needs a storage's margins around it, and a local array two spare elements behind it.
    #[inline(always)]
    pub(crate) unsafe fn new(region: Region, parameter: usize) -> Self {
        Self {
            data: Cells(region.data.cast()),
            shadow: Cells(region.shadow.cast()),
            len: (region.bytes / size_of::<T>()) as u32,
            parameter: parameter as u32,
            launch: PhantomData,
        }
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(self) -> u32 {
        self.len
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }
}

impl<'a, T: Element, S: Space> Array<'a, T, S> {
    /// The same memory as elements of another type, like a pointer cast.
    #[inline(always)]
    pub fn cast<U: Element>(self) -> Array<'a, U, S> {
        Array {
            data: Cells(self.data.0.cast()),
            shadow: Cells(self.shadow.0.cast()),
            len: (self.len as usize * size_of::<T>() / size_of::<U>()) as u32,
            parameter: self.parameter,
            launch: PhantomData,
        }
    }
}

impl<'a, T> Global<'a, T> {
    /// The same memory, read-only.
    #[inline(always)]
    pub fn as_input(self) -> Input<'a, T> {
        Array {
            data: self.data,
            shadow: self.shadow,
            len: self.len,
            parameter: self.parameter,
            launch: PhantomData,
        }
    }
}

/// The data or the shadow of an array. Methods are unsafe for one reason: the caller must have
/// checked each index against the array's length.
///
/// A racy kernel on several threads races on these cells. They hold plain numbers, so any value read
/// is valid. The danger would be a compiler that reads a cell again after its value was checked as an
/// index; [`settle`] follows each read of shared memory to rule that out.
#[derive(Clone, Copy)]
pub(crate) struct Cells<T>(*mut T);

/// Makes the compiler keep the values it has read instead of reading them again. It emits no code.
#[inline(always)]
pub(crate) fn settle<S: Space>() {
    if !S::LOCAL {
        compiler_fence(Ordering::SeqCst);
    }
}

impl<T: Element> Cells<T> {
    #[inline(always)]
    pub fn prefetch(self, index: u32) {
        branches::prefetch_read_data::<T, 0>(self.0.wrapping_add(index as usize));
    }

    #[inline(always)]
    pub unsafe fn get(self, index: u32) -> T {
        // SAFETY: the index is in bounds.
        unsafe { self.0.add(index as usize).read() }
    }

    #[inline(always)]
    pub unsafe fn set(self, index: u32, value: T) {
        // SAFETY: the index is in bounds.
        unsafe { self.0.add(index as usize).write(value) }
    }

    #[inline(always)]
    pub unsafe fn set_words<const K: usize>(self, index: u32, words: [u32; K]) {
        // SAFETY: the words from the index on are in bounds.
        unsafe { self.0.add(index as usize).cast::<[u32; K]>().write_unaligned(words) }
    }

    #[inline(always)]
    pub unsafe fn atomic<'a>(self, index: u32) -> &'a AtomicU32 {
        const { assert!(size_of::<T>() == 4) };
        // SAFETY: the index is in bounds, and the cell is an aligned word.
        unsafe { AtomicU32::from_ptr(self.0.add(index as usize).cast()) }
    }

    #[inline(always)]
    pub unsafe fn gather<M: Mode, const N: usize>(self, mode: M, indices: [u32; N]) -> Lanes<M, T, N> {
        let mut values = [T::zeroed(); N];
        for lane in 0..N {
            // SAFETY: each index is in bounds.
            values[lane] = unsafe { self.get(indices[lane]) };
        }
        Lanes::from_array(mode, values)
    }

    #[inline(always)]
    pub unsafe fn scatter<M: Mode, const N: usize>(self, indices: [u32; N], values: Lanes<M, T, N>) {
        let values = values.to_array();
        for lane in 0..N {
            // SAFETY: each index is in bounds.
            unsafe { self.set(indices[lane], values[lane]) };
        }
    }

    #[inline(always)]
    pub unsafe fn get_row<M: Mode, const N: usize>(self, mode: M, first: i64) -> Lanes<M, T, N> {
        let mut out = Lanes::zeroed(mode);
        // SAFETY: the `N` elements from `first` on are in the array or its margins, and each branch reads
        // exactly those.
        unsafe {
            let row = self.0.offset(first as isize);
            if const { size_of::<T>() == 4 } {
                out.set_plane(0, vector::copy(mode.simd(), &row.cast::<[u32; N]>().read()));
            } else if const { size_of::<T>() == 8 && cfg!(target_endian = "little") } {
                let [low, high] = vector::deinterleave(mode.simd(), &row.cast::<[[u32; N]; 2]>().read());
                out.set_plane(0, low);
                out.set_plane(1, high);
            } else {
                out = Lanes::from_array(mode, row.cast::<[T; N]>().read());
            }
        }
        out
    }

    #[inline(always)]
    pub unsafe fn set_row<M: Mode, const N: usize>(self, first: u32, values: Lanes<M, T, N>) {
        // SAFETY: the `N` elements from `first` on are in bounds, and each branch writes exactly those.
        unsafe {
            let row = self.0.add(first as usize);
            if const { size_of::<T>() == 4 } {
                row.cast::<[u32; N]>().write(values.plane(0));
            } else if const { size_of::<T>() == 8 && cfg!(target_endian = "little") } {
                let pairs = vector::interleave(values.mode.simd(), values.plane(0), values.plane(1));
                row.cast::<[[u32; N]; 2]>().write(pairs);
            } else {
                row.cast::<[T; N]>().write(values.to_array());
            }
        }
    }
}
