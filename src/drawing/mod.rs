//! A whole picture as data, and drawing it through the [`host`](crate::host) pipeline.

mod built_in;
mod frame;
mod outline;

use usvg::Size;

use crate::host::{Color, FillRule, Image, Rasterizer, Transform};
use crate::{Error, Result};
pub use outline::Outline;

/// A filled outline.
#[derive(Clone, Debug)]
pub struct Shape {
    /// Its geometry.
    pub outline: Outline,
    /// From the outline's coordinates to the drawing's.
    pub transform: Transform,
    /// What is inside.
    pub rule: FillRule,
    /// Its colour.
    pub color: Color,
    /// The kernels that rasterize it.
    pub rasterizer: Rasterizer,
}

/// A part of a drawing.
#[derive(Clone, Debug)]
pub enum Item {
    /// One shape.
    Shape(Shape),
    /// Items that are painted by themselves and then faded to an opacity.
    Group(f32, Vec<Item>),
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

    /// Chooses the kernels for every shape.
    pub fn use_rasterizer(&mut self, rasterizer: Rasterizer) {
        let mut pending: Vec<&mut Item> = self.items.iter_mut().collect();
        while let Some(item) = pending.pop() {
            match item {
                Item::Shape(shape) => shape.rasterizer = rasterizer,
                Item::Group(_, items) => pending.extend(items),
            }
        }
    }
}
