//! Rasterizes three shapes once, and then only places and styles them, frame after frame.
//!
//! `cargo run --release --example animation [FOLDER]` times the frames, and writes them to the folder.

use std::fs::File;
use std::path::PathBuf;
use std::time::Instant;

use skc::device::Model;
use skc::host::*;
use skc::sim::Options;

const SIZE: [u32; 2] = [640, 352];
const FRAMES: u8 = 60;

fn main() -> skc::Result<()> {
    let folder = std::env::args_os().nth(1).map(PathBuf::from);
    let mut model = Model::new(Options::fast());
    let mut context = Context::new(&mut model, Config::default())?;

    let mut outlines = PathBuilder::new();
    outlines.ellipse([0.0, 0.0], [22.0, 22.0]).end()?;
    outlines
        .move_to([-28.0, 0.0])
        .quad_to([0.0, -34.0], [22.0, 0.0])
        .line_to([34.0, 12.0])
        .line_to([34.0, -12.0]);
    outlines.line_to([22.0, 0.0]).quad_to([0.0, 34.0], [-28.0, 0.0]).end()?;
    outlines.line_to([640.0, 0.0]).line_to([640.0, 352.0]).line_to([0.0, 352.0]).end()?;
    let shapes = {
        let (paths, mut fills) = (context.paths([outlines])?, RasterBuilder::new());
        for path in &paths {
            fills.fill(path, Transform::IDENTITY, Rect::EVERYTHING)?.end()?;
        }
        context.rasters(&fills)?
    };
    let (bubble, fish, water) = (&shapes[0], &shapes[1], &shapes[2]);

    let (mut composition, mut image) = (Composition::new(), Image::new(SIZE[0], SIZE[1])?);
    let (usage, start) = (context.pool_usage()?, Instant::now());
    for frame in 0..FRAMES {
        let (mut styling, time) = (Styling::new(), i32::from(frame));
        composition.clear();
        for number in 0..12 {
            let layer = styling.layer(FillRule::NonZero, Color::rgba(255, 255, 255, 0.3))?;
            composition.place(bubble, layer, [3 + number * 7, (number * 9 - time).rem_euclid(26) - 2]);
        }
        for number in 0..20 {
            let layer =
                styling.layer(FillRule::NonZero, Color::rgba(255, 60 + 2 * frame, 10 * number as u8, 1.0))?;
            composition.place(
                fish,
                layer,
                [(number * 37 - time * (1 + number % 2)).rem_euclid(90) - 5, 1 + number],
            );
        }
        let sunlight = Gradient {
            course: Course::Radial([([f32::from(frame) * 10.0, 0.0], 0.0), ([320.0, 0.0], 500.0)]),
            stops: [(0.0, Color::rgba(150, 220, 240, 1.0)), (1.0, Color::rgba(8, 30, 80, 1.0))].into(),
            spread: Spread::Pad,
            transform: Transform::IDENTITY,
        };
        let paint = Command::Gradient(&sunlight, Transform::IDENTITY, 1.0);
        composition.place(
            water,
            styling.layer_of(&[Command::Cover(FillRule::NonZero), paint, Command::Over])?,
            [0, 0],
        );

        context.render(&composition, &styling, &mut image)?;
        if let Some(folder) = &folder {
            std::fs::create_dir_all(folder)?;
            image.write_png(File::create(folder.join(format!("{frame:02}.png")))?)?;
        }
    }
    assert_eq!(context.pool_usage()?, usage, "no frame takes a block");
    println!("{:.2?} a frame, from {} blocks", start.elapsed() / FRAMES.into(), usage.blocks - usage.free);
    Ok(())
}
