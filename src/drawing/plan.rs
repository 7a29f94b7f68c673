//! Fitting a drawing to a surface: what is off screen goes, and so does any group or clip that a
//! cheaper means can replace.

use std::sync::atomic::{AtomicU32, Ordering};

use rayon::prelude::*;

use super::{Group, Item, Mask, Paint, Shape};
use crate::host::{BlendMode, MaskKind, Rasterizer, Rect, Transform};
use crate::{Error, Result};

/// Masks that use masks multiply, so a small file can ask for any number of items.
const MAX_MASK_ITEMS: u32 = 1 << 22;
/// Longer lists of items are shared among threads.
const TASK_ITEMS: usize = 512;
/// A crisp edge through pixel centres is moved this far, so that it falls to one side of them.
const NUDGE: f32 = 1.0 / 32.0;
/// Nearer than this to a pixel's border, a clip rounds to it.
const HALF_SUBPIXEL: f32 = 1.0 / 64.0;

/// A shape in pixels.
#[derive(Clone, Copy)]
pub(super) struct Fill<'a> {
    pub shape: &'a Shape,
    pub transform: Transform,
    pub clip: Rect,
    /// Its shape's, taken while that is in the cache.
    pub effort: u32,
    pub rasterizer: Rasterizer,
    /// Its raster's place among the frame's, once fills are numbered.
    pub number: usize,
}

pub(super) enum Content<'a> {
    Fill(Fill<'a>),
    /// Nodes from back to front, and their mask.
    Group(Vec<Node<'a>>, Option<(MaskKind, Vec<Node<'a>>)>),
}

pub(super) struct Node<'a> {
    pub content: Content<'a>,
    /// The pixels in which it can show.
    pub bounds: Rect,
    pub opacity: f32,
    pub blend: BlendMode,
}

#[derive(Clone, Copy)]
struct View {
    transform: Transform,
    /// Shapes are cut to this.
    clip: Rect,
    /// Shapes outside this cannot show.
    window: Rect,
    is_in_mask: bool,
}

/// The items that can show on a surface, from back to front.
pub(super) fn plan(items: &[Item], to_pixels: Transform, surface: Rect) -> Result<Vec<Node<'_>>> {
    let view = View { transform: to_pixels, clip: surface, window: surface, is_in_mask: false };
    Planner { mask_items: AtomicU32::new(0) }.nodes(items, view)
}

struct Planner {
    mask_items: AtomicU32,
}

impl Planner {
    fn nodes<'a>(&self, items: &'a [Item], view: View) -> Result<Vec<Node<'a>>> {
        if items.len() > TASK_ITEMS {
            let parts = items
                .par_chunks(TASK_ITEMS)
                .map(|items| self.nodes(items, view))
                .collect::<Result<Vec<_>>>()?;
            let mut nodes = Vec::with_capacity(parts.iter().map(Vec::len).sum());
            parts.into_iter().for_each(|part| nodes.extend(part));
            return Ok(nodes);
        }
        let mut nodes = Vec::with_capacity(if view.is_in_mask { 1 } else { items.len() });
        for item in items {
            match item {
                Item::Shape(shape) => nodes.extend(shape_node(shape, &view)),
                Item::Group(group) if group.opacity > 0.0 => self.add_group(group, view, &mut nodes)?,
                Item::Group(_) => {}
            }
        }
        if view.is_in_mask
            && self.mask_items.fetch_add(nodes.len().max(1) as u32, Ordering::Relaxed) > MAX_MASK_ITEMS
        {
            return Error::invalid(format!(
                "the masks and clip paths come to more than {MAX_MASK_ITEMS} items"
            ));
        }
        Ok(nodes)
    }

    fn add_group<'a>(&self, group: &'a Group, view: View, siblings: &mut Vec<Node<'a>>) -> Result<()> {
        let (mut inside, mut mask) = (view, group.mask.as_ref());
        let rectangle =
            mask.and_then(|mask| as_rectangle(mask, view.transform)).map(|own| own.intersection(view.clip));
        if let Some(rectangle) = rectangle {
            inside.window = view.window.intersection(rectangle);
            // Cutting each shape alone would let hidden ones show along a border within a pixel.
            if rectangle
                .min
                .iter()
                .chain(&rectangle.max)
                .all(|side| (side - side.round()).abs() < HALF_SUBPIXEL)
            {
                (inside.clip, mask) = (rectangle, None);
            }
        }
        let mut nodes = self.nodes(&group.items, inside)?;
        let mut bounds = bounds_of(&nodes);
        if let Some(rectangle) = rectangle {
            if let [Node { content: Content::Fill(only), .. }] = &mut nodes[..] {
                (only.clip, mask) = (only.clip.intersection(rectangle), None);
            } else if rectangle.union(bounds) == rectangle {
                mask = None;
            }
        }
        let window = inside.window.intersection(bounds);
        if window.is_empty() {
            return Ok(());
        }
        let mut masking = None;
        if let Some(mask) = mask {
            let transform = mask.transform.then(view.transform);
            let nodes = self.nodes(&mask.items, View { transform, window, is_in_mask: true, ..view })?;
            bounds = bounds.intersection(bounds_of(&nodes));
            masking = Some((mask.kind, nodes));
        }

        let Group { opacity, blend, .. } = *group;
        let is_plain = |opacity: f32, blend| opacity >= 1.0 && blend == BlendMode::Normal;
        match &mut nodes[..] {
            _ if bounds.is_empty() => return Ok(()),
            [only] if masking.is_none() => {
                (only.opacity, only.blend) = (only.opacity * opacity.min(1.0), blend)
            }
            all if masking.is_none()
                && is_plain(opacity, blend)
                && all.iter().all(|node| is_plain(1.0, node.blend)) => {}
            _ => {
                siblings.push(Node {
                    content: Content::Group(nodes, masking),
                    bounds,
                    opacity: opacity.min(1.0),
                    blend,
                });
                return Ok(());
            }
        }
        siblings.append(&mut nodes);
        Ok(())
    }
}

#[inline]
fn shape_node<'a>(shape: &'a Shape, view: &View) -> Option<Node<'a>> {
    let mut transform = shape.transform.then(view.transform);
    let mut bounds = transform.bounds(shape.outline.bounds());
    if shape.is_crisp {
        (transform, bounds) = (transform.then_translate(NUDGE, NUDGE), bounds.outset(1.0));
    }
    let bounds = bounds.intersection(view.clip);
    let (effort, rasterizer) = (shape.outline.effort().try_into().unwrap_or(u32::MAX), shape.rasterizer);
    let content = Content::Fill(Fill { shape, transform, clip: view.clip, effort, rasterizer, number: 0 });
    let node = Node { content, bounds, opacity: 1.0, blend: BlendMode::Normal };
    (!bounds.intersection(view.window).is_empty()).then_some(node)
}

fn bounds_of(nodes: &[Node]) -> Rect {
    nodes.iter().map(|node| node.bounds).fold(Rect::NOTHING, Rect::union)
}

/// The mask's pixels, if it is one opaque, upright rectangle.
fn as_rectangle(mask: &Mask, to_pixels: Transform) -> Option<Rect> {
    let [Item::Shape(shape @ Shape { paint: Paint::Solid(color), is_crisp: false, .. })] = &mask.items[..]
    else {
        return None;
    };
    let transform = shape.transform.then(mask.transform.then(to_pixels));
    let is_upright = transform.is_affine() && transform.shx == 0.0 && transform.shy == 0.0;
    (mask.kind == MaskKind::Alpha && color.is_opaque() && is_upright && shape.outline.is_rectangle())
        .then(|| transform.bounds(shape.outline.bounds()))
        .filter(|&bounds| bounds != Rect::EVERYTHING)
}
