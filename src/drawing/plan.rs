//! Fitting a drawing to a surface: what is off screen goes, and so does any group or clip that a
//! cheaper means can replace.

use std::sync::atomic::{AtomicU32, Ordering};

use skc_sim::Workers;

use super::{Group, Item, Mask, Paint, Shape};
use crate::host::{BlendMode, MaskKind, Rasterizer, Rect, Transform, batches};
use crate::{Error, Result};

/// Masks that use masks multiply, so a small file can ask for any number of items.
const MAX_MASK_ITEMS: u32 = 1 << 22;
/// Longer lists of items are shared among threads.
const TASK_ITEMS: usize = 128;
/// The effort that one thread stages at a time. Fixed, so that the pool's layout does not depend on threads.
pub(super) const TASK_EFFORT: u32 = 4096;
/// What a shape costs beyond its points.
const SHAPE_EFFORT: usize = 16;
/// Fewer fills are not worth a run.
const RUN_FILLS: usize = 8;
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
    /// The cost of staging its shape, taken while that is in the cache.
    pub effort: u32,
    pub rasterizer: Rasterizer,
    /// Its raster's place among the frame's, once fills are numbered. A run's follow its first.
    pub number: usize,
}

pub(super) enum Content<'a> {
    Fill(Fill<'a>),
    /// Plain fills from front to back, outside masks and of one rasterizer, and their effort. It stands for
    /// so many siblings, and spares the frame's own thread a look at each.
    Run(Vec<Fill<'a>>, usize),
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
pub(super) fn plan<'a>(
    items: &'a [Item],
    to_pixels: Transform,
    surface: Rect,
    workers: &'static Workers,
) -> Result<Vec<Node<'a>>> {
    let view = View { transform: to_pixels, clip: surface, window: surface, is_in_mask: false };
    Planner { mask_items: AtomicU32::new(0), workers }.nodes(items, view)
}

struct Planner {
    mask_items: AtomicU32,
    workers: &'static Workers,
}

impl Planner {
    fn nodes<'a>(&self, items: &'a [Item], view: View) -> Result<Vec<Node<'a>>> {
        if items.len() > TASK_ITEMS {
            let part = |items| {
                self.nodes(items, view).map(|nodes| if view.is_in_mask { nodes } else { in_runs(nodes) })
            };
            let mut nodes = Vec::new();
            for part in self.workers.map(items.chunks(TASK_ITEMS), part) {
                nodes.extend(part?);
            }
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
            [only] if masking.is_none() && !matches!(only.content, Content::Run(..)) => {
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
    let effort = (SHAPE_EFFORT + shape.outline.effort()).try_into().unwrap_or(u32::MAX);
    let rasterizer = shape.rasterizer;
    let content = Content::Fill(Fill { shape, transform, clip: view.clip, effort, rasterizer, number: 0 });
    let node = Node { content, bounds, opacity: 1.0, blend: BlendMode::Normal };
    (!bounds.intersection(view.window).is_empty()).then_some(node)
}

/// The same siblings, with runs in place of plain fills.
fn in_runs(mut nodes: Vec<Node>) -> Vec<Node> {
    let plain = |node: &Node<'_>| match node.content {
        Content::Fill(fill) if node.opacity == 1.0 && node.blend == BlendMode::Normal => {
            Some(fill.rasterizer)
        }
        _ => None,
    };
    let mut siblings = Vec::new();
    for alike in nodes.chunk_by_mut(|a, b| plain(a).is_some() && plain(a) == plain(b)) {
        if alike.len() < RUN_FILLS {
            let empty = || Content::Run(Vec::new(), 0);
            siblings.extend(
                alike
                    .iter_mut()
                    .map(|node| Node { content: std::mem::replace(&mut node.content, empty()), ..*node }),
            );
            continue;
        }
        let effort =
            |node: &Node| if let Content::Fill(fill) = node.content { fill.effort as usize } else { 0 };
        for run in batches(alike, [TASK_EFFORT], |node| [effort(node)]) {
            let mut fills = Vec::with_capacity(run.len());
            fills.extend(
                run.iter().rev().filter_map(|node| {
                    if let Content::Fill(fill) = node.content { Some(fill) } else { None }
                }),
            );
            siblings.push(Node {
                content: Content::Run(fills, run.iter().map(effort).sum()),
                bounds: bounds_of(run),
                ..run[0]
            });
        }
    }
    siblings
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
