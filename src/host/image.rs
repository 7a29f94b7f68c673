//! Pixels in host memory.

use std::io::Write;

use skc_kernels::layout::MAX_SIDE;

use crate::{Error, Result};

/// RGBA8 pixels with straight alpha, row after row.
#[derive(Clone, PartialEq, Eq)]
pub struct Image {
    width: u32,
    height: u32,
    pub(super) pixels: Vec<u32>,
}

pub(crate) fn check_size([width, height]: [u32; 2]) -> Result<()> {
    if [width, height].iter().any(|side| !(1..=MAX_SIDE).contains(side)) {
        return Error::invalid(format!(
            "a picture has 1 to {MAX_SIDE} pixels a side, not {width} by {height}"
        ));
    }
    Ok(())
}

impl Image {
    /// A transparent image of 1 to 16,384 pixels a side.
    pub fn new(width: u32, height: u32) -> Result<Self> {
        check_size([width, height])?;
        Ok(Self { width, height, pixels: vec![0; width as usize * height as usize] })
    }

    /// Pixels across.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// Pixels down.
    pub fn height(&self) -> u32 {
        self.height
    }

    /// Every pixel.
    pub fn pixels(&self) -> &[[u8; 4]] {
        bytemuck::cast_slice(&self.pixels)
    }

    /// One pixel.
    pub fn pixel(&self, x: u32, y: u32) -> [u8; 4] {
        self.pixels()[y as usize * self.width as usize..][..self.width as usize][x as usize]
    }

    /// Encodes the image as a PNG.
    pub fn write_png(&self, out: impl Write) -> std::io::Result<()> {
        let mut encoder = png::Encoder::new(out, self.width, self.height);
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels().as_flattened())?;
        Ok(writer.finish()?)
    }
}

impl std::fmt::Debug for Image {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Image({} by {})", self.width, self.height)
    }
}
