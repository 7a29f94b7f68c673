//! From usvg's tree to a drawing.

use std::collections::HashMap;
use std::sync::Arc;

use usvg::tiny_skia_path::PathBuilder;
use usvg::{ColorInterpolation, MaskType, Node, PaintOrder, Tree};

use super::paint::{blend_mode, gradient, transform};
use super::unsupported::Omissions;
use crate::Drawing;
use crate::drawing::{Group, Item, Mask, Outline, Paint, Shape};
use crate::host::{Color, Course, FillRule, Gradient, MaskKind, Rasterizer, Transform};

const MAX_PATH_DASHES: f32 = 1e6;
const MAX_DASHES: f32 = 4e6;

pub(super) fn drawing(tree: &Tree, omissions: &mut Omissions) -> Drawing {
    let mut converter =
        Converter { omissions, pictures: HashMap::new(), gradients: HashMap::new(), dashes: 0.0 };
    let items = converter.items(tree.root(), usvg::Transform::identity(), Role::Picture);
    Drawing { size: [tree.size().width(), tree.size().height()], items }
}

/// In a clip path only the geometry of fills counts.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Picture,
    Clip,
}

/// Definitions are converted once, and known by their address.
struct Converter<'a, 'xml> {
    omissions: &'a mut Omissions<'xml>,
    pictures: HashMap<usize, Arc<[Item]>>,
    gradients: HashMap<usize, Arc<Gradient>>,
    /// About twice those so far.
    dashes: f32,
}

fn address<T>(definition: &T) -> usize {
    std::ptr::from_ref(definition).addr()
}

fn black() -> Color {
    Color::rgba(0, 0, 0, 1.0)
}

fn masked(items: Vec<Item>, mask: Option<Mask>) -> Vec<Item> {
    if mask.is_some() { vec![Item::Group(Group { mask, ..Group::of(items) })] } else { items }
}

impl Converter<'_, '_> {
    fn items(&mut self, group: &usvg::Group, parent: usvg::Transform, role: Role) -> Vec<Item> {
        let mut items = Vec::new();
        self.add_group(group, parent, role, &mut items);
        items
    }

    fn add_group(&mut self, group: &usvg::Group, parent: usvg::Transform, role: Role, items: &mut Vec<Item>) {
        if let Some(filter) = group.filters().first().filter(|_| role == Role::Picture) {
            self.omissions.note_user("a filter", group.id(), filter.id(), "filter");
        }
        let (at, first) = (parent.pre_concat(group.transform()), items.len());
        for node in group.children() {
            match node {
                Node::Group(group) => self.add_group(group, at, role, items),
                Node::Text(text) => self.add_group(text.flattened(), at, role, items),
                Node::Path(path) if path.is_visible() => self.add_path(path, transform(at), role, items),
                Node::Image(image) if image.is_visible() && role == Role::Picture => {
                    // usvg moves an image's id to a group round it.
                    self.omissions.note_tag("an embedded or linked image", group.id(), "image");
                }
                Node::Path(_) | Node::Image(_) => {}
            }
        }
        if !group.should_isolate() {
            return;
        }
        let (own, clip) =
            (items.split_off(first), group.clip_path().map(|clip| self.clip(clip, transform(at))));
        if role == Role::Clip {
            return items.extend(masked(own, clip));
        }
        let (own, mask) = match group.mask() {
            Some(mask) => (masked(own, clip), Some(self.mask(mask, transform(at)))),
            None => (own, clip),
        };
        let (opacity, blend) = (group.opacity().get(), blend_mode(group.blend_mode()));
        items.push(Item::Group(Group { items: own, mask, opacity, blend }));
    }

    fn picture(&mut self, key: usize, convert: impl FnOnce(&mut Self) -> Vec<Item>) -> Arc<[Item]> {
        if !self.pictures.contains_key(&key) {
            let items = convert(self).into();
            self.pictures.insert(key, items);
        }
        self.pictures[&key].clone()
    }

    fn clip(&mut self, clip: &usvg::ClipPath, transform: Transform) -> Mask {
        let items = self.picture(address(clip), |this| {
            let own = this.items(clip.root(), clip.transform(), Role::Clip);
            masked(own, clip.clip_path().map(|outer| this.clip(outer, Transform::IDENTITY)))
        });
        Mask { kind: MaskKind::Alpha, items, transform }
    }

    fn mask(&mut self, mask: &usvg::Mask, transform: Transform) -> Mask {
        let items = self.picture(address(mask), |this| {
            let region = Outline::Fill(Arc::new(PathBuilder::from_rect(mask.rect().to_rect())));
            let items = [Item::Shape(Shape::new(region, black()))].into();
            let region = Mask { kind: MaskKind::Alpha, items, transform: Transform::IDENTITY };
            let own =
                masked(this.items(mask.root(), usvg::Transform::identity(), Role::Picture), Some(region));
            masked(own, mask.mask().map(|outer| this.mask(outer, Transform::IDENTITY)))
        });
        let kind = match (mask.kind(), mask.color_interpolation()) {
            (MaskType::Alpha, _) => MaskKind::Alpha,
            (MaskType::Luminance, ColorInterpolation::LinearRGB) => MaskKind::LinearLuminance,
            (MaskType::Luminance, _) => MaskKind::Luminance,
        };
        Mask { kind, items, transform }
    }

    fn add_path(&mut self, path: &usvg::Path, transform: Transform, role: Role, items: &mut Vec<Item>) {
        let (data, is_crisp) =
            (Arc::new(path.data().clone()), !path.rendering_mode().use_shape_antialiasing());
        let shape = |outline, rule, paint| {
            Item::Shape(Shape { outline, transform, rule, paint, is_crisp, rasterizer: Rasterizer::All })
        };
        let fill = path.fill().and_then(|fill| {
            let rule =
                if fill.rule() == usvg::FillRule::EvenOdd { FillRule::EvenOdd } else { FillRule::NonZero };
            let paint = match role {
                Role::Picture => self.paint(fill.paint(), fill.opacity().get(), path)?,
                Role::Clip => Paint::Solid(black()),
            };
            Some(shape(Outline::Fill(data.clone()), rule, paint))
        });
        let stroke = path.stroke().filter(|_| role == Role::Picture).and_then(|pen| {
            if let Some(excess) = self.excess_of_dashes(path, pen) {
                self.omissions.note_user(excess, path.id(), "", "stroke-dasharray");
                return None;
            }
            let outline = Outline::Stroke(data.clone(), Box::new(pen.to_tiny_skia()));
            Some(shape(outline, FillRule::NonZero, self.paint(pen.paint(), pen.opacity().get(), path)?))
        });
        let in_order =
            if path.paint_order() == PaintOrder::FillAndStroke { [fill, stroke] } else { [stroke, fill] };
        items.extend(in_order.into_iter().flatten());
    }

    fn paint(&mut self, paint: &usvg::Paint, opacity: f32, path: &usvg::Path) -> Option<Paint> {
        let (base, course): (&usvg::BaseGradient, _) = match paint {
            usvg::Paint::Color(rgb) => {
                return Some(Paint::Solid(Color::rgba(rgb.red, rgb.green, rgb.blue, opacity)));
            }
            usvg::Paint::LinearGradient(line) => {
                (line, Course::Linear([[line.x1(), line.y1()], [line.x2(), line.y2()]]))
            }
            usvg::Paint::RadialGradient(cone) => {
                let circles =
                    [([cone.fx(), cone.fy()], cone.fr().get()), ([cone.cx(), cone.cy()], cone.r().get())];
                (cone, Course::Radial(circles))
            }
            usvg::Paint::Pattern(pattern) => {
                self.omissions.note_user("a pattern", path.id(), pattern.id(), "patternUnits");
                return None;
            }
        };
        let known = self.gradients.entry(address(base)).or_insert_with(|| Arc::new(gradient(base, course)));
        Some(Paint::Gradient(known.clone(), opacity))
    }

    fn excess_of_dashes(&mut self, path: &usvg::Path, pen: &usvg::Stroke) -> Option<&'static str> {
        let (lengths, dash) = pen.dasharray().zip(pen.to_tiny_skia().dash)?;
        // No path is longer than the line through all its points and back.
        let longest: f32 =
            2.0 * path.data().points().array_windows().map(|[a, b]| a.distance(*b)).sum::<f32>();
        let most = longest / lengths.iter().sum::<f32>() * (lengths.len() / 2) as f32;
        if self.dashes > 2.0 * MAX_DASHES {
            return Some("dashes beyond the four million that a drawing may have");
        }
        // Past its limit, the library that cuts dashes gives up without a word.
        self.dashes += most.min(2.0 * MAX_PATH_DASHES);
        (most > MAX_PATH_DASHES && path.data().dash(&dash, 1.0).is_none())
            .then_some("more than a million dashes")
    }
}
