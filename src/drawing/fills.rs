//! Which of a plan's fills need a raster.

use std::collections::HashMap;

use super::plan::{Content, Fill, Node};
use crate::host::Rect;

/// Fills of one rasterizer with consecutive numbers, and their effort.
pub(super) type Stretch<'a> = (&'a [Fill<'a>], usize);

/// Numbers the fills from front to back. Alike ones in masks get one number.
#[derive(Default)]
struct Numbering {
    next: usize,
    /// The fills of masks, by their shape's address, transform and clip.
    shared: HashMap<(usize, [u32; 12]), usize, foldhash::fast::RandomState>,
}

/// Numbers the nodes' fills, and lists one for each number.
pub(super) fn number_fills<'a>(nodes: &'a mut [Node]) -> (&'a [Node<'a>], Vec<Stretch<'a>>) {
    Numbering::default().add(nodes, false);
    let mut stretches = Vec::new();
    list(nodes, &mut 0, &mut stretches);
    (nodes, stretches)
}

impl Numbering {
    fn add(&mut self, nodes: &mut [Node], is_in_mask: bool) {
        for node in nodes.iter_mut().rev() {
            match &mut node.content {
                Content::Fill(fill) => self.add_fill(fill, is_in_mask),
                Content::Run(fills, _) => (fills[0].number, self.next) = (self.next, self.next + fills.len()),
                Content::Group(nodes, mask) => {
                    self.add(nodes, is_in_mask);
                    mask.iter_mut().for_each(|(_, nodes)| self.add(nodes, true));
                }
            }
        }
    }

    fn add_fill(&mut self, fill: &mut Fill, is_in_mask: bool) {
        fill.number = self.next;
        if is_in_mask {
            let Rect { min: [left, top], max: [right, bottom] } = fill.clip;
            let [a, b, c, d, e, f, g, h] = fill.transform.to_array();
            let numbers = [a, b, c, d, e, f, g, h, left, top, right, bottom].map(f32::to_bits);
            fill.number =
                *self.shared.entry((std::ptr::from_ref(fill.shape).addr(), numbers)).or_insert(fill.number);
        }
        self.next += usize::from(fill.number == self.next);
    }
}

fn list<'a>(nodes: &'a [Node], next: &mut usize, stretches: &mut Vec<Stretch<'a>>) {
    for node in nodes.iter().rev() {
        let (fills, effort) = match &node.content {
            Content::Fill(fill) => (std::slice::from_ref(fill), fill.effort as usize),
            Content::Run(fills, effort) => (&fills[..], *effort),
            Content::Group(nodes, mask) => {
                list(nodes, next, stretches);
                mask.iter().for_each(|(_, nodes)| list(nodes, next, stretches));
                continue;
            }
        };
        if fills[0].number == *next {
            stretches.push((fills, effort));
            *next += fills.len();
        }
    }
}
