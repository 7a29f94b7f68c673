//! Paths and transforms of any numbers, drawn on the checked model. No kernel may have a finding.
#![no_main]

use libfuzzer_sys::arbitrary::{Result as Picked, Unstructured};
use skc::device::Model;
use skc::host::*;
use skc::sim::Options;
use skc::{Error, Result};

/// Mostly near the picture, so that there is something to draw.
fn number(input: &mut Unstructured) -> Picked<f32> {
    Ok(match input.arbitrary::<i8>()? {
        i8::MIN => input.arbitrary()?,
        i8::MAX => f32::from(input.arbitrary::<i16>()?) / 256.0,
        small => f32::from(small) / 2.0,
    })
}

fn step(input: &mut Unstructured, builder: &mut PathBuilder, transform: &mut Transform) -> Picked<()> {
    let kind = input.int_in_range(0..=13)?;
    let mut pair = || Ok([number(input)?, number(input)?]);
    match kind {
        0 => _ = builder.move_to(pair()?),
        1 => _ = builder.line_to(pair()?),
        2 => _ = builder.quad_to(pair()?, pair()?),
        3 => _ = builder.cubic_to(pair()?, pair()?, pair()?),
        4 => _ = builder.smooth_quad_to(pair()?),
        5 => _ = builder.smooth_cubic_to(pair()?, pair()?),
        6 => _ = builder.rational_quad_to(pair()?, pair()?, pair()?[0]),
        7 => _ = builder.rational_cubic_to(pair()?, pair()?, pair()?, pair()?),
        8 => _ = builder.ellipse(pair()?, pair()?),
        9 => _ = builder.end(),
        10 => [transform.sx, transform.sy] = pair()?,
        11 => [transform.shx, transform.shy] = pair()?,
        12 => [transform.tx, transform.ty] = pair()?,
        _ => [transform.w0, transform.w1] = pair()?,
    }
    Ok(())
}

fn draw(context: &mut Context, builder: PathBuilder, transform: Transform) -> Result<()> {
    let (paths, mut fills, mut image) =
        (context.paths([builder])?, RasterBuilder::new(), Image::new(48, 40)?);
    for path in &paths {
        fills.fill(path, transform, Rect::of_size(image.width(), image.height()))?.end()?;
    }
    let (rasters, mut styling, mut composition) =
        (context.rasters(&fills)?, Styling::new(), Composition::new());
    for raster in &rasters {
        composition.place(raster, styling.layer_of(&[Command::Cover(FillRule::NonZero)])?, [0, 0]);
    }
    context.render(&composition, &styling, &mut image)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut input, mut builder, mut transform) =
        (Unstructured::new(bytes), PathBuilder::new(), Transform::IDENTITY);
    while !input.is_empty() && step(&mut input, &mut builder, &mut transform).is_ok() {}
    _ = builder.end();

    let mut model = Model::new(Options::checked());
    let mut context = Context::new(&mut model, Config::default()).unwrap();
    let drawn = draw(&mut context, builder, transform);
    assert!(matches!(drawn, Ok(()) | Err(Error::Invalid(_))), "{drawn:?}");
    let pool = context.pool_usage().unwrap();
    assert_eq!(pool.free, pool.blocks);
});
