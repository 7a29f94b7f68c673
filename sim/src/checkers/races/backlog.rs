//! A shortcut for local memory.
//!
//! There, only accesses between the same two barriers can conflict, and usually none can: they are all
//! reads, all atomics, or a lone subgroup's rows in which each lane keeps to its own elements. Such accesses
//! are only listed, and reach the shadow if a different one follows before the next barrier.

use super::shadow::{Class, Tag};
use crate::{Access, Indices};

/// A limit on the list's memory.
const LONGEST: usize = 1 << 15;

/// All words, which lets it be written straight into the list.
#[derive(Clone, Copy)]
pub struct Listed {
    pub tag: Tag,
    pub class: Class,
    pub active: u32,
    pub element_bytes: u32,
    pub rows: u32,
    /// `Indices`: 0 and its element for `Uniform`, 1 and its first for `Row`, or else 1 more than its
    /// count, and where its list starts.
    shape: u32,
    start: u32,
}

#[derive(Default)]
pub struct Backlog {
    listed: Vec<Listed>,
    indices: Vec<[u32; 8]>,
    /// A bit for each class so far.
    classes: u32,
    /// While all are rows alike: their element size, and their first element modulo the width.
    rows: Option<(u32, u32)>,
    /// The shadow has taken over until the next barrier.
    given_up: bool,
}

impl Backlog {
    #[inline]
    pub fn clear(&mut self) {
        self.listed.clear();
        self.indices.clear();
        (self.classes, self.given_up) = (0, false);
    }

    /// Lists an access if it cannot conflict with the others, or with itself. `lone_width` is that of a work-group's
    /// only subgroup.
    #[inline(always)]
    pub fn accepts(
        &mut self,
        access: &Access,
        rows: u32,
        class: Class,
        tag: Tag,
        active: u32,
        lone_width: Option<u32>,
    ) -> bool {
        let row = if let (Indices::Row(first), Some(width)) = (access.indices, lone_width) {
            Some((access.element_bytes, first & (width - 1)))
        } else {
            None
        };
        self.rows = row.filter(|_| self.classes == 0 || self.rows == row);
        self.classes |= 1 << class as u32;
        let one_class = self.classes.is_power_of_two() && class != Class::Write;
        self.given_up |= !(one_class || self.rows.is_some()) || self.listed.len() == LONGEST;
        if self.given_up {
            return false;
        }
        let (shape, start) = match access.indices {
            Indices::Uniform(index) => (0, index),
            Indices::Row(first) => (1, first),
            Indices::Each { first, count } => {
                let start = self.indices.len() as u32;
                first.as_chunks().0.iter().for_each(|&eight| self.indices.push(eight));
                (1 + count, start)
            }
        };
        self.listed.push(Listed {
            tag,
            class,
            active,
            element_bytes: access.element_bytes,
            rows,
            shape,
            start,
        });
        true
    }

    /// Hands over what was listed.
    #[inline(always)]
    pub fn drain(&mut self, mut enter: impl FnMut(Listed, Indices)) {
        for &listed in &self.listed {
            let indices = match listed.shape {
                0 => Indices::Uniform(listed.start),
                1 => Indices::Row(listed.start),
                shape => Indices::Each {
                    first: self.indices[listed.start as usize..].as_flattened(),
                    count: shape - 1,
                },
            };
            enter(listed, indices);
        }
        self.listed.clear();
    }
}
