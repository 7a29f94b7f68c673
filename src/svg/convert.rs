//! From usvg's tree to a drawing.

use std::sync::Arc;

use usvg::{BlendMode, Group, Node, Paint, PaintOrder, Tree};

use crate::drawing::{Item, Outline, Shape};
use crate::host::{Color, FillRule, Rasterizer, Transform};
use crate::{Drawing, Error, Result};

pub(super) fn drawing(tree: &Tree) -> Result<Drawing> {
    let mut items = Vec::new();
    add_group(tree.root(), usvg::Transform::identity(), &mut items)?;
    Ok(Drawing { size: [tree.size().width(), tree.size().height()], items })
}

fn unsupported<T>(feature: &'static str, kind: &str, id: &str) -> Result<T> {
    let element = if id.is_empty() { format!("a {kind}") } else { format!("the {kind} {id:?}") };
    Err(Error::Unsupported { feature, element })
}

fn add_group(group: &Group, parent: usvg::Transform, items: &mut Vec<Item>) -> Result<()> {
    let features = [
        (!group.filters().is_empty(), "a filter"),
        (group.mask().is_some(), "a mask"),
        (group.clip_path().is_some(), "a clip path"),
        (group.blend_mode() != BlendMode::Normal, "a blend mode"),
    ];
    if let Some((_, feature)) = features.into_iter().find(|(used, _)| *used) {
        return unsupported(feature, "group", group.id());
    }
    let (transform, first) = (parent.pre_concat(group.transform()), items.len());
    for node in group.children() {
        match node {
            Node::Group(group) => add_group(group, transform, items)?,
            Node::Path(path) if path.is_visible() => add_path(path, transform, items)?,
            Node::Path(_) => {}
            Node::Image(_) => return unsupported("an embedded or linked image", "image", node.id()),
            Node::Text(_) => return unsupported("text", "text", node.id()),
        }
    }
    if group.opacity().get() < 1.0 {
        let faded = items.split_off(first);
        items.push(Item::Group(group.opacity().get(), faded));
    }
    Ok(())
}

fn add_path(path: &usvg::Path, at: usvg::Transform, items: &mut Vec<Item>) -> Result<()> {
    let transform =
        Transform { sx: at.sx, shx: at.kx, tx: at.tx, shy: at.ky, sy: at.sy, ty: at.ty, w0: 0.0, w1: 0.0 };
    let shape = |outline, rule, paint: &Paint, opacity: usvg::Opacity| match paint {
        _ if !path.rendering_mode().use_shape_antialiasing() => {
            unsupported("crisp edges (shape-rendering)", "path", path.id())
        }
        Paint::Color(rgb) => {
            let color = Color::rgba(rgb.red, rgb.green, rgb.blue, opacity.get());
            Ok(Item::Shape(Shape { outline, transform, rule, color, rasterizer: Rasterizer::All }))
        }
        Paint::LinearGradient(_) => unsupported("a linear gradient", "path", path.id()),
        Paint::RadialGradient(_) => unsupported("a radial gradient", "path", path.id()),
        Paint::Pattern(_) => unsupported("a pattern", "path", path.id()),
    };
    path.stroke().map_or(Ok(()), |pen| check_dashes(path, pen))?;
    let data = Arc::new(path.data().clone());
    let fill = path.fill().map(|fill| {
        let rule = if fill.rule() == usvg::FillRule::EvenOdd { FillRule::EvenOdd } else { FillRule::NonZero };
        shape(Outline::Fill(data.clone()), rule, fill.paint(), fill.opacity())
    });
    let stroke = path.stroke().map(|pen| {
        shape(
            Outline::Stroke(data.clone(), Box::new(pen.to_tiny_skia())),
            FillRule::NonZero,
            pen.paint(),
            pen.opacity(),
        )
    });
    let in_order =
        if path.paint_order() == PaintOrder::FillAndStroke { [fill, stroke] } else { [stroke, fill] };
    in_order.into_iter().flatten().try_for_each(|item| item.map(|item| items.push(item)))
}

/// Past its limit, the library that cuts dashes gives up without a word.
fn check_dashes(path: &usvg::Path, pen: &usvg::Stroke) -> Result<()> {
    const MAX_DASHES: f32 = 1e6;
    let (Some(lengths), Some(dash)) = (pen.dasharray(), pen.to_tiny_skia().dash) else { return Ok(()) };
    // No path is longer than the line through all its points and back.
    let longest: f32 = 2.0 * path.data().points().array_windows().map(|[a, b]| a.distance(*b)).sum::<f32>();
    let most = longest / lengths.iter().sum::<f32>() * (lengths.len() / 2) as f32;
    if most > MAX_DASHES && path.data().dash(&dash, 1.0).is_none() {
        return unsupported("more than a million dashes", "path", path.id());
    }
    Ok(())
}
