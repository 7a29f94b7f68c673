//! From planned nodes to a styling, and the fills to place on its layers.
//!
//! The mask is 0 except between a mask's last layer and the end of its group, so a tile in which the
//! mask has no keys shows nothing.

use super::Paint;
use super::plan::{Content, Fill, Node};
use crate::Result;
use crate::host::{BlendMode, Command, Layer, MaskKind, Styling, Tiles};

/// A styling, with what its layers need.
#[derive(Default)]
pub(super) struct Layers<'a> {
    pub styling: Styling,
    /// The number of a fill, its layer, and the tiles where it can matter.
    pub placements: Vec<(usize, Layer, Tiles)>,
    list: Vec<Command<'a>>,
}

impl<'a> Layers<'a> {
    pub fn of(nodes: &'a [Node<'a>]) -> Result<Self> {
        let mut layers = Self::default();
        layers.add_siblings(nodes, Tiles::ALL).map(|()| layers)
    }

    /// Layers go from front to back. But a blended node needs all that lies behind it, so from the
    /// first of those to the last they go the other way, in a group of their own.
    fn add_siblings(&mut self, nodes: &'a [Node<'a>], scope: Tiles) -> Result<()> {
        let is_blended = |node: &Node| node.blend != BlendMode::Normal;
        let (rest, in_front) = nodes.split_at(nodes.iter().rposition(is_blended).map_or(0, |last| last + 1));
        in_front.iter().rev().try_for_each(|node| self.add_node(node, Command::Over, scope))?;
        if let Some(first) = rest.iter().position(is_blended) {
            self.styling.begin_group(1.0)?;
            rest[..first].iter().rev().try_for_each(|node| self.add_node(node, Command::Over, scope))?;
            rest[first..].iter().try_for_each(|node| self.add_node(node, Command::Mix(node.blend), scope))?;
            self.styling.end_group()?;
        }
        Ok(())
    }

    fn add_node(&mut self, node: &'a Node<'a>, blend: Command<'a>, scope: Tiles) -> Result<()> {
        let (nodes, mask) = match &node.content {
            Content::Fill(fill) => return self.add_fill(fill, fill.number, node.opacity, &[blend], scope),
            Content::Run(fills, _) => {
                let mut numbered = fills.iter().zip(fills[0].number..fills[0].number + fills.len());
                let add = |(fill, number)| self.add_fill(fill, number, 1.0, &[blend], scope);
                return match blend {
                    Command::Over => numbered.try_for_each(add),
                    _ => numbered.rev().try_for_each(add),
                };
            }
            Content::Group(nodes, mask) => (nodes, mask),
        };
        let scope = scope.intersection(Tiles::covering(node.bounds));
        match (&nodes[..], mask) {
            // One fill needs no isolation.
            ([Node { content: Content::Fill(fill), opacity, .. }], Some((kind, mask))) => {
                self.styling.begin_plain(&[], &[Command::MaskZero])?;
                self.add_mask(*kind, mask, scope)?;
                self.add_fill(
                    fill,
                    fill.number,
                    opacity * node.opacity,
                    &[Command::CoverMask, blend],
                    scope,
                )?;
            }
            (_, Some((kind, mask))) => {
                self.styling.begin_isolated(node.opacity, &[Command::CoverMask, blend, Command::MaskZero])?;
                self.add_siblings(nodes, scope)?;
                self.add_mask(*kind, mask, scope)?;
            }
            (_, None) => {
                self.styling.begin_isolated(node.opacity, &[blend])?;
                self.add_siblings(nodes, scope)?;
            }
        }
        self.styling.end_group().map(drop)
    }

    fn add_mask(&mut self, kind: MaskKind, nodes: &'a [Node<'a>], scope: Tiles) -> Result<()> {
        let to_mask = Command::PaintToMask(kind);
        if let [Node { content: Content::Fill(fill), opacity, .. }] = nodes {
            return self.add_fill(fill, fill.number, *opacity, &[to_mask], scope);
        }
        self.styling.begin_isolated(1.0, &[to_mask])?;
        self.add_siblings(nodes, scope)?;
        self.styling.end_group().map(drop)
    }

    /// Adds a layer that takes the fill's cover and paint, and then runs `then`.
    fn add_fill(
        &mut self,
        fill: &'a Fill<'a>,
        number: usize,
        opacity: f32,
        then: &[Command<'a>],
        scope: Tiles,
    ) -> Result<()> {
        let (paint, is_opaque) = match &fill.shape.paint {
            Paint::Solid(color) => (Command::Solid(color.faded(opacity)), color.faded(opacity).is_opaque()),
            Paint::Gradient(gradient, own) => (
                Command::Gradient(gradient, fill.transform, own * opacity),
                own * opacity >= 1.0 && gradient.is_opaque(),
            ),
        };
        self.list.clear();
        self.list.push(Command::Cover(fill.shape.rule));
        self.list.extend(fill.shape.is_crisp.then_some(Command::CoverCrisp));
        match (paint, then) {
            (Command::Solid(_), [Command::PaintToMask(MaskKind::Alpha)]) if is_opaque => {
                self.list.push(Command::CoverToMask)
            }
            (_, [.., Command::Over]) if is_opaque => {
                self.list.extend([paint].iter().chain(then).chain(&[Command::TestOpacity]))
            }
            _ => self.list.extend([paint].iter().chain(then)),
        }
        self.placements.push((number, self.styling.layer_of(&self.list)?, scope));
        Ok(())
    }
}
