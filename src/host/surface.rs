//! What a context renders to: an image in host memory, or a surface that stays on the device.

use skc_device::Buffer;

use super::handles::Lease;
use super::{Context, Image};
use crate::Result;

/// RGBA8 pixels with straight alpha, on a context's device.
#[derive(Debug)]
pub struct Surface {
    pub(super) pixels: Lease<Buffer>,
    size: [u32; 2],
}

/// An [`Image`] or a [`Surface`].
pub trait Target {
    /// Its width and height.
    fn size(&self) -> [u32; 2];

    #[doc(hidden)]
    fn pixels_mut(&mut self) -> Pixels<'_>;
}

/// Where a target's pixels are.
pub enum Pixels<'a> {
    Host(&'a mut [u32]),
    Device(&'a Surface),
}

impl Target for Image {
    fn size(&self) -> [u32; 2] {
        [self.width(), self.height()]
    }

    fn pixels_mut(&mut self) -> Pixels<'_> {
        Pixels::Host(&mut self.pixels)
    }
}

impl Target for Surface {
    fn size(&self) -> [u32; 2] {
        self.size
    }

    fn pixels_mut(&mut self) -> Pixels<'_> {
        Pixels::Device(self)
    }
}

impl Context<'_> {
    /// A transparent surface of 1 to 16,384 pixels a side.
    pub fn surface(&mut self, width: u32, height: u32) -> Result<Surface> {
        super::image::check_size([width, height])?;
        self.reclaim()?;
        let pixels = self.work.create("pixels", width * height)?;
        let surface = Surface { pixels: self.handles.lease(pixels), size: [width, height] };
        self.work.fill(pixels, 0, pixels.words, 0).map(|()| surface)
    }

    /// Waits for a surface's pixels, and copies them to the host.
    pub fn read(&mut self, surface: &Surface) -> Result<Image> {
        let mut image = Image::new(surface.size[0], surface.size[1])?;
        self.work.read(*self.handles.of(&surface.pixels)?, 0, &mut image.pixels).map(|()| image)
    }
}
