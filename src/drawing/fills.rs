//! Which of a plan's fills need a raster.

use std::collections::HashMap;

use super::plan::{Content, Fill, Node};
use crate::host::Rect;

/// Numbers the fills from front to back. Alike ones in masks get one number.
#[derive(Default)]
struct Numbering<'a> {
    fills: Vec<Fill<'a>>,
    /// The fills of masks, by their shape's address, transform and clip.
    shared: HashMap<(usize, [u32; 12]), usize>,
}

/// Gives each fill its place in the list that is returned.
pub(super) fn number_fills<'a>(nodes: &mut [Node<'a>]) -> Vec<Fill<'a>> {
    let mut numbering = Numbering { fills: Vec::with_capacity(nodes.len()), ..Numbering::default() };
    numbering.add(nodes, false);
    numbering.fills
}

impl<'a> Numbering<'a> {
    fn add(&mut self, nodes: &mut [Node<'a>], is_in_mask: bool) {
        for node in nodes.iter_mut().rev() {
            match &mut node.content {
                Content::Fill(fill) => self.add_fill(fill, is_in_mask),
                Content::Group(nodes, mask) => {
                    self.add(nodes, is_in_mask);
                    mask.iter_mut().for_each(|(_, nodes)| self.add(nodes, true));
                }
            }
        }
    }

    fn add_fill(&mut self, fill: &mut Fill<'a>, is_in_mask: bool) {
        fill.number = self.fills.len();
        if is_in_mask {
            let Rect { min: [left, top], max: [right, bottom] } = fill.clip;
            let [a, b, c, d, e, f, g, h] = fill.transform.to_array();
            let numbers = [a, b, c, d, e, f, g, h, left, top, right, bottom].map(f32::to_bits);
            fill.number =
                *self.shared.entry((std::ptr::from_ref(fill.shape).addr(), numbers)).or_insert(fill.number);
        }
        if fill.number == self.fills.len() {
            self.fills.push(*fill);
        }
    }
}
