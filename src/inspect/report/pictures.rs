//! The recorded picture, the device's, and where they differ, at a size that suits a page.

use serde_json::{Value, json};

use crate::Result;
use crate::inspect::Picture;

const MAX_SIDE: usize = 800;
const MARK: [u8; 3] = [230, 0, 90];

pub fn compare(recorded: &Picture, device: &Picture) -> Result<Value> {
    if recorded.pixels.is_empty() {
        return Ok(Value::Null);
    }
    let (width, height) = (recorded.width as usize, recorded.pixels.len() / recorded.width as usize);
    let mut pictures = json!({ "width": width, "height": height, "recorded": reduced(recorded, |cell| mean(recorded, cell))? });
    if (device.width, device.pixels.len()) != (recorded.width, recorded.pixels.len()) {
        return Ok(pictures);
    }
    let differs = |at: usize| recorded.pixels[at] != device.pixels[at];
    let differing = (0..width * height).filter(|&at| differs(at)).count();
    pictures["differing"] = json!(differing);
    if let Some(first) = (0..width * height).find(|&at| differs(at)) {
        // One wrong pixel marks its whole cell, so that no reduction hides it.
        let marked = |cell: &[usize]| match cell.iter().any(|&at| differs(at)) {
            true => MARK,
            false => mean(recorded, cell).map(|channel| 224 + channel / 8),
        };
        pictures["first"] = json!([first % width, first / width]);
        pictures["device"] = json!(reduced(device, |cell| mean(device, cell))?);
        pictures["difference"] = json!(reduced(recorded, marked)?);
    }
    Ok(pictures)
}

/// Over white.
fn mean(picture: &Picture, cell: &[usize]) -> [u8; 3] {
    let pixels = || cell.iter().map(|&at| picture.pixels[at].to_le_bytes().map(usize::from));
    let ink = |channel: usize| {
        pixels().map(|pixel| (255 - pixel[channel]) * pixel[3]).sum::<usize>() / (255 * cell.len())
    };
    [0, 1, 2].map(|channel| 255 - ink(channel) as u8)
}

/// A PNG with one pixel for each square cell of the picture.
fn reduced(picture: &Picture, colour: impl Fn(&[usize]) -> [u8; 3]) -> Result<String> {
    let (width, height) = (picture.width as usize, picture.pixels.len() / picture.width as usize);
    let (side, mut cell, mut pixels) = (width.max(height).div_ceil(MAX_SIDE), Vec::new(), Vec::new());
    for top in (0..height).step_by(side) {
        for left in (0..width).step_by(side) {
            cell.clear();
            (top..height.min(top + side))
                .for_each(|y| cell.extend(y * width + left..y * width + width.min(left + side)));
            pixels.extend(colour(&cell));
        }
    }
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, width.div_ceil(side) as u32, height.div_ceil(side) as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(&pixels))
        .map_err(std::io::Error::from)?;
    Ok(super::data_url("image/png", &png))
}
