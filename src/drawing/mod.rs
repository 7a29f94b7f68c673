//! A whole picture as data, and drawing it through the [`host`](crate::host) pipeline.

mod built_in;
mod fills;
mod frame;
mod layers;
mod outline;
mod plan;

use std::sync::Arc;

use usvg::Size;

use crate::host::{BlendMode, Color, FillRule, Gradient, Image, MaskKind, Rasterizer, Transform};
use crate::{Error, Result};
pub use frame::Scene;
pub use outline::Outline;

/// What fills a shape.
#[derive(Clone, Debug)]
pub enum Paint {
    /// One colour.
    Solid(Color),
    /// A gradient in the outline's coordinates, and its opacity.
    Gradient(Arc<Gradient>, f32),
}

/// A filled outline.
#[derive(Clone, Debug)]
pub struct Shape {
    /// Its geometry.
    pub outline: Outline,
    /// From the outline's coordinates to the drawing's, or to those of the mask that it is in.
    pub transform: Transform,
    /// What is inside.
    pub rule: FillRule,
    /// What fills it.
    pub paint: Paint,
    /// Whether each pixel is wholly in or out. A crisp stroke is at least a pixel wide.
    pub is_crisp: bool,
    /// The kernels that rasterize it.
    pub rasterizer: Rasterizer,
}

impl Shape {
    /// An antialiased shape of one colour, under the non-zero rule.
    pub fn new(outline: Outline, color: Color) -> Self {
        let (transform, rule, rasterizer) = (Transform::IDENTITY, FillRule::NonZero, Rasterizer::All);
        Self { outline, transform, rule, paint: Paint::Solid(color), is_crisp: false, rasterizer }
    }
}

/// A picture that says how much of a group shows. A clip path is an alpha mask of opaque shapes.
#[derive(Clone, Debug)]
pub struct Mask {
    /// What is taken from the picture.
    pub kind: MaskKind,
    /// The picture. Masks that share it, under one transform, share their rasters.
    pub items: Arc<[Item]>,
    /// From the picture's coordinates to those that the group's shapes are transformed to.
    pub transform: Transform,
}

/// Items that are painted by themselves, and then masked, faded and blended as one.
#[derive(Clone, Debug)]
pub struct Group {
    /// From back to front.
    pub items: Vec<Item>,
    /// How much of them shows in each place.
    pub mask: Option<Mask>,
    /// How much of them shows everywhere.
    pub opacity: f32,
    /// How they mix with the items behind the group in its parent.
    pub blend: BlendMode,
}

impl Group {
    /// A group that only isolates its items.
    pub fn of(items: Vec<Item>) -> Self {
        Self { items, mask: None, opacity: 1.0, blend: BlendMode::Normal }
    }
}

/// A part of a drawing.
#[derive(Clone, Debug)]
pub enum Item {
    /// One shape.
    Shape(Shape),
    /// Several items as one.
    Group(Group),
}

/// Items from back to front, on a page.
#[derive(Clone, Debug)]
pub struct Drawing {
    /// The page's width and height.
    pub size: [f32; 2],
    /// What is on it.
    pub items: Vec<Item>,
}

impl Drawing {
    /// An image for the page: at its own size, or scaled to a width.
    pub fn image(&self, width: Option<u32>) -> Result<Image> {
        let Some(own) = Size::from_wh(self.size[0], self.size[1]).map(|size| size.to_int_size()) else {
            return Error::invalid("the drawing's page has no area");
        };
        match width.map_or(Some(own), |width| own.scale_to_width(width)) {
            Some(size) => Image::new(size.width(), size.height()),
            None => {
                Error::invalid(format!("the drawing cannot be scaled to a width of {}", width.unwrap_or(0)))
            }
        }
    }

    /// Chooses the kernels for every shape outside masks.
    pub fn use_rasterizer(&mut self, rasterizer: Rasterizer) {
        let mut pending: Vec<&mut Item> = self.items.iter_mut().collect();
        while let Some(item) = pending.pop() {
            match item {
                Item::Shape(shape) => shape.rasterizer = rasterizer,
                Item::Group(group) => pending.extend(&mut group.items),
            }
        }
    }
}
