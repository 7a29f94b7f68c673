//! The bytes behind a buffer, or behind a work-group's local memory.

use std::ops::Range;

use super::UNWRITTEN;

/// Sixteen words: the alignment lets a row of lanes lie in one cache line.
const LINE_WORDS: usize = 16;

/// A row of 32 64-bit elements. With this on each side, a row that hangs over an end can be read whole.
const MARGIN_WORDS: usize = 64;

/// Words that start on a cache line, between margins.
struct Aligned {
    padded: Vec<u32>,
    words: Range<usize>,
}

impl Aligned {
    fn new(words: usize, fill: u32) -> Self {
        let padded = vec![fill; words + LINE_WORDS + 2 * MARGIN_WORDS];
        let start = MARGIN_WORDS + padded.as_ptr().addr().wrapping_neg() / 4 % LINE_WORDS;
        Self { padded, words: start..start + words }
    }

    fn get(&self) -> &[u32] {
        &self.padded[self.words.clone()]
    }

    /// Derived from the whole allocation, so that it may reach the margins.
    fn pointer(&mut self) -> *mut u8 {
        self.padded.as_mut_ptr().wrapping_add(self.words.start).cast()
    }

    fn get_mut(&mut self) -> &mut [u32] {
        &mut self.padded[self.words.clone()]
    }
}

/// Data, and in checked mode a shadow of the same size whose bytes are all ones once defined.
pub(crate) struct Storage {
    data: Aligned,
    shadow: Option<Aligned>,
}

impl Storage {
    pub fn new(words: usize, checked: bool) -> Self {
        Self { data: Aligned::new(words, UNWRITTEN), shadow: checked.then(|| Aligned::new(words, 0)) }
    }

    pub fn words(&self) -> &[u32] {
        self.data.get()
    }

    /// Hands out a range for the host to write, which makes it defined.
    pub fn define(&mut self, range: Range<usize>) -> &mut [u32] {
        if let Some(shadow) = &mut self.shadow {
            shadow.get_mut()[range.clone()].fill(u32::MAX);
        }
        &mut self.data.get_mut()[range]
    }

    pub fn undefine(&mut self, range: Range<usize>) {
        if let Some(shadow) = &mut self.shadow {
            shadow.get_mut()[range].fill(0);
        }
    }

    pub fn copy_from(&mut self, to: usize, source: &Self, from: Range<usize>) {
        let to = to..to + from.len();
        self.data.get_mut()[to.clone()].copy_from_slice(&source.data.get()[from.clone()]);
        if let (Some(shadow), Some(source)) = (&mut self.shadow, &source.shadow) {
            shadow.get_mut()[to].copy_from_slice(&source.get()[from]);
        }
    }

    pub fn region(&mut self) -> Region {
        let shadow = self.shadow.as_mut().map_or(std::ptr::null_mut(), Aligned::pointer);
        Region { bytes: size_of_val(self.data.get()), data: self.data.pointer(), shadow }
    }
}

/// A [`Storage`] as a launch holds it. Valid until the storage is next borrowed or dropped.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    pub data: *mut u8,
    /// Null in fast mode.
    pub shadow: *mut u8,
    pub bytes: usize,
}

impl Region {
    pub const EMPTY: Self = Self { data: std::ptr::null_mut(), shadow: std::ptr::null_mut(), bytes: 0 };

    /// For observers, which run on the launch's only thread.
    #[inline]
    #[allow(unsafe_code, reason = "the region is lent to the launch")]
    pub fn word(self, word: usize) -> u32 {
        // SAFETY: the word is inside the region, which is valid while its launch exists.
        if word < self.bytes / 4 { unsafe { self.data.cast::<u32>().add(word).read() } } else { 0 }
    }
}
