//! Frames on a GPU. Each ends when the device is idle, with the picture left there.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use skc::Drawing;
use skc::device::opencl::adapters;
use skc::device::{Model, OpenCl};
use skc::drawing::{Item, Outline};
use skc::host::{Config, Context, Image};
use skc::sim::Options;

use crate::Result;
use crate::sheet::{Goal, Sheet, Table};
use crate::tools::{median_ms, name_of, number, peers};

/// Replaces each stroke by its outline, as fine as the scale needs.
fn outline_strokes(items: &mut [Item], scale: f32) {
    for item in items {
        match item {
            Item::Group(group) => outline_strokes(&mut group.items, scale),
            Item::Shape(shape) if !shape.is_crisp => {
                let track = shape.outline.track(shape.transform.then_scale(scale, scale));
                shape.outline = track.map_or(shape.outline.clone(), |track| Outline::Fill(Arc::new(track)));
            }
            Item::Shape(_) => {}
        }
    }
}

fn on_the_model(drawing: &Drawing, width: u32) -> Result<Image> {
    let mut image = drawing.image(Some(width))?;
    drawing.draw(&mut Context::new(&mut Model::new(Options::fast()), Config::default())?, &mut image)?;
    Ok(image)
}

/// A frame with stroking, one from outlines, and one from rasters. Each must give the model's pixels.
fn ours(device: &mut Result<OpenCl>, file: &Path, width: u32) -> Result<[f64; 3]> {
    let device = device.as_mut().map_err(|error| error.to_string())?;
    let stroked = skc::svg::read(&std::fs::read(file)?)?;
    let mut outlined = stroked.clone();
    outline_strokes(&mut outlined.items, width as f32 / stroked.size[0]);

    let mut context = Context::new(device, Config::default())?;
    let mut time = |drawing: &Drawing, keeps_rasters: bool| -> Result<f64> {
        let expected = on_the_model(drawing, width)?;
        let size = [expected.width(), expected.height()];
        let mut surface = context.surface(size[0], size[1])?;
        let scene = keeps_rasters.then(|| drawing.rasterize(&mut context, size)).transpose()?;
        let ms = median_ms(|| {
            match &scene {
                Some(scene) => scene.render(&mut context, &mut surface)?,
                None => drawing.draw(&mut context, &mut surface)?,
            }
            Ok(context.finish()?)
        })?;
        if context.read(&surface)? == expected {
            Ok(ms)
        } else {
            Err("the GPU's pixels are not the model's".into())
        }
    };
    Ok([time(&stroked, false)?, time(&outlined, false)?, time(&stroked, true)?])
}

pub fn compare(sheet: &mut Sheet, drawings: &[PathBuf], width: u32) -> Result<()> {
    let gpu = adapters().into_iter().find(|adapter| adapter.matches("gpu"));
    let name = gpu.as_ref().map_or("a GPU", |gpu| &gpu.name);
    let columns = ["stroking too", "from outlines", "from rasters", "Vello", "Vello encoded"];
    let mut table = Table::new(&format!("Milliseconds on {name} for a frame {width} pixels wide"), &columns);
    let mut device: Result<_> =
        gpu.ok_or("there is no GPU".into()).and_then(|gpu| Ok(OpenCl::open(&gpu, Default::default())?));
    for drawing in drawings {
        let ours = ours(&mut device, drawing, width);
        let ours = (0..3).map(|at| Ok(ours.as_ref().map_err(ToString::to_string)?[at]));
        let vello = peers("time-gpu", drawing, width)
            .and_then(|json| if json["drawn"] == true { Ok(json) } else { Err("Vello drew nothing".into()) });
        table.add(
            &name_of(drawing),
            ours.chain(["frame_ms", "encoded_ms"].map(|field| number(&vello, field))),
        );
    }
    sheet.add("GPU from outlines beside Vello", table.mean("Vello", "from outlines"), Goal::AtLeast(2.0));
    sheet.add("GPU, stroking on the host too, beside Vello", table.mean("Vello", "stroking too"), Goal::None);
    let kept = table.mean("Vello encoded", "from rasters");
    sheet.add("GPU from kept rasters beside Vello's encoded scene", kept, Goal::AtLeast(2.0));
    Ok(())
}
