//! Accesses that cannot conflict are only listed. They reach the shadow if one follows that can.

use super::clocks::Clock;
use super::shadow::Class;
use crate::{Access, At, Caller, Indices};

/// All words, which lets it be written straight into the list.
#[derive(Clone, Copy)]
pub struct Listed {
    pub site: Option<Caller>,
    pub class: Class,
    pub active: u32,
    pub element_bytes: u32,
    pub rows: u32,
    pub subgroup: u32,
    pub epoch: u32,
    /// The epochs that its last barrier and work-group barrier began, for global memory.
    pub after_barriers: [u32; 2],
    /// `Indices`: 0 and its element for `Uniform`, 1 and its first for `Row`, or else 1 more than its
    /// count, and where its list starts.
    shape: u32,
    start: u32,
}

#[derive(Default)]
pub struct Backlog {
    listed: Vec<Listed>,
    indices: Vec<[u32; 8]>,
}

impl Backlog {
    #[inline]
    pub fn clear(&mut self) {
        self.listed.clear();
        self.indices.clear();
    }

    #[inline(always)]
    pub fn push(&mut self, at: &At, access: &Access, rows: u32, class: Class, clock: &Clock) {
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
            site: at.site,
            class,
            active: if class == Class::Atomic { at.active & !access.unchanged } else { at.active },
            element_bytes: access.element_bytes,
            rows,
            subgroup: clock.subgroup,
            epoch: clock.epoch,
            after_barriers: [clock.after_barrier[0], clock.after_group_barrier[0]],
            shape,
            start,
        });
    }

    /// Hands over what was listed.
    #[inline(always)]
    pub fn drain(&mut self, mut enter: impl FnMut(&Listed, Indices)) {
        for listed in &self.listed {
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
        self.clear();
    }
}
