//! Compositions, surfaces, and objects that live from frame to frame.

use fastrand::Rng;
use skc::Drawing;
use skc::device::Model;
use skc::drawing::{Item, Outline, Shape};
use skc::host::*;
use skc::kernels::layout::PAGE_LAYERS;
use skc::sim::Options;
use skc::stress::random_path;

use crate::harness::{checked, rasters, rectangle, spied};

const RED: [u8; 4] = [255, 0, 0, 255];
const BLUE: [u8; 4] = [0, 0, 255, 255];

fn one_layer([red, green, blue, _]: [u8; 4]) -> (Styling, Layer) {
    let mut styling = Styling::new();
    let layer = styling.layer(FillRule::NonZero, Color::rgba(red, green, blue, 1.0)).unwrap();
    (styling, layer)
}

/// The image is `inside` in a rectangle, and `outside` elsewhere.
#[track_caller]
fn assert_shows(image: &Image, [left, top, right, bottom]: [u32; 4], inside: [u8; 4], outside: [u8; 4]) {
    for (at, &pixel) in (0..).zip(image.pixels()) {
        let (x, y) = (at % image.width(), at / image.width());
        let is_inside = (left..right).contains(&x) && (top..bottom).contains(&y);
        assert_eq!(pixel, if is_inside { inside } else { outside }, "at ({x}, {y})");
    }
}

#[test]
fn a_placement_has_an_offset_a_clip_and_bounds() {
    checked(|context| {
        let (square, (styling, layer)) =
            (rasters(context, [rectangle([-13.0, 3.0, 29.0, 41.0])])?, one_layer(RED));
        let (mut composition, mut image) = (Composition::new(), Image::new(61, 70)?);
        assert_eq!(
            (square[0].bounds(), composition.bounds()),
            (Some(Tiles { min: [-2, 0], max: [4, 3] }), None)
        );
        composition.place_within(&square[0], layer, [1, 1], Tiles { min: [2, 0], max: [99, 3] });
        assert_eq!(composition.bounds(), Some(Tiles { min: [2, 1], max: [5, 3] }));
        context.render(&composition, &styling, &mut image)?;
        assert_shows(&image, [16, 19, 37, 48], RED, [0; 4]);
        Ok(())
    });
}

#[test]
fn a_tile_clip_leaves_the_other_pixels_of_an_image_or_a_surface() {
    checked(|context| {
        let (all, mut composition) =
            (rasters(context, [rectangle([0.0, 0.0, 99.0, 99.0])])?, Composition::new());
        let ((red, layer), (blue, _)) = (one_layer(RED), one_layer(BLUE));
        composition.place(&all[0], layer, [0, 0]);
        let (mut image, mut surface) = (Image::new(45, 50)?, context.surface(45, 50)?);
        let clip = Tiles { min: [1, 1], max: [3, 9] };
        context.render(&composition, &red, &mut image)?;
        context.render_within(&composition, &blue, &mut image, clip)?;
        context.render_within(&composition, &blue, &mut surface, clip)?;
        assert_shows(&image, [8, 16, 24, 50], BLUE, RED);
        assert_shows(&context.read(&surface)?, [8, 16, 24, 50], BLUE, [0; 4]);
        Ok(())
    });
}

#[test]
fn a_sealed_composition_is_only_rendered_and_can_be_changed_and_sealed_again() {
    spied(Options::checked(), Config::default(), |context, log| {
        let (square, mut composition) =
            (rasters(context, [rectangle([0.0, 0.0, 8.0, 16.0])])?, Composition::new());
        let ((red, layer), (blue, _), mut image) = (one_layer(RED), one_layer(BLUE), Image::new(30, 16)?);
        context.seal(composition.place(&square[0], layer, [0, 0]), [30, 16])?;
        // Another composition's keys must not take their place.
        context.render(Composition::new().place(&square[0], layer, [2, 0]), &red, &mut image)?;
        log.borrow_mut().launches.clear();
        context.render(&composition, &blue, &mut image)?;
        assert_eq!(log.borrow().launches, [("render".into(), 4)]);
        assert_shows(&image, [0, 0, 8, 16], BLUE, [0; 4]);

        assert!(composition.is_sealed() && !composition.place(&square[0], layer, [1, 0]).is_sealed());
        for (width, clear) in [(16, false), (16, false), (0, true)] {
            context.seal(if clear { composition.clear() } else { &mut composition }, [30, 16])?;
            context.render(&composition, &red, &mut image)?;
            assert_shows(&image, [0, 0, width, 16], RED, [0; 4]);
        }
        Ok(())
    });
}

#[test]
fn another_contexts_raster_seal_or_surface_is_an_error() {
    let ((styling, layer), mut sealed, mut placed) = (one_layer(RED), Composition::new(), Composition::new());
    let mut surface = checked(|context| {
        placed.place(&rasters(context, [rectangle([0.0, 0.0, 8.0, 8.0])])?[0], layer, [0, 0]);
        context.seal(&mut sealed, [8, 8])?;
        context.surface(8, 8)
    });
    checked(|context| {
        let results = [
            context.render(&placed, &styling, &mut Image::new(8, 8)?),
            context.render(&sealed, &styling, &mut Image::new(8, 8)?),
            context.render(&Composition::new(), &styling, &mut surface),
            context.read(&surface).map(drop),
        ];
        assert!(
            results.into_iter().all(|result| result.unwrap_err().to_string().contains("another context"))
        );
        Ok(())
    });
}

#[test]
fn a_composition_keeps_its_rasters_and_a_partial_batch_is_reclaimed() {
    spied(Options::checked(), Config { reclaim_batch: 28, ..Config::default() }, |context, _| {
        let ((_, layer), mut composition) = (one_layer(RED), Composition::new());
        for raster in rasters(context, vec![rectangle([1.0, 1.0, 7.0, 7.0]); 29])? {
            composition.place(&raster, layer, [0, 0]);
        }
        let usage = context.pool_usage()?;
        assert_eq!(usage.blocks - usage.free, 2 * 29);
        drop(composition);
        assert_eq!(context.pool_usage()?.free, usage.blocks);
        Ok(())
    });
}

#[test]
fn the_last_raster_of_a_full_cohort_is_drawn() {
    let (image, log) =
        spied(Options::checked(), Config { cohort: 256, ..Config::default() }, |context, _| {
            let columns =
                rasters(context, (0..256u16).map(f32::from).map(|x| rectangle([x, 0.0, x + 1.0, 5.0])))?;
            let ((styling, layer), mut composition, mut image) =
                (one_layer(RED), Composition::new(), Image::new(260, 9)?);
            columns.iter().for_each(|column| _ = composition.place(column, layer, [0, 0]));
            context.render(&composition, &styling, &mut image).map(|()| image)
        });
    assert_eq!(log.count("prefix"), 1);
    assert_shows(&image, [0, 0, 256, 5], RED, [0; 4]);
}

#[test]
fn the_gap_between_two_parts_of_a_raster_gets_no_keys() {
    // The gap's prefixes are all zero. With them the keys would fill three slabs.
    let (_, log) = spied(Options::checked(), Config::default(), |context, _| {
        let (paths, mut fills) = (
            context.paths([rectangle([1.0, 0.0, 2.0, 15.0]), rectangle([9001.0, 0.0, 9002.0, 15.0])])?,
            RasterBuilder::new(),
        );
        paths
            .iter()
            .try_for_each(|path| fills.fill(path, Transform::IDENTITY, Rect::EVERYTHING).map(drop))?;
        let ((styling, layer), mut composition) = (one_layer(RED), Composition::new());
        composition.place(&context.rasters(fills.end()?)?[0], layer, [0, 0]);
        context.render(&composition, &styling, &mut Image::new(9100, 16)?)
    });
    assert!(log.launches.contains(&("segment_ttck".into(), 1)));
}

#[test]
fn the_far_corner_of_the_largest_surface_is_drawn() {
    for (size, corner) in [([16384, 37], [16370.0, 20.0]), ([21, 16384], [9.0, 16370.0])] {
        checked(|context| {
            let (paths, mut fills) =
                (context.paths([rectangle([corner[0], corner[1], 1e9, 1e9])])?, RasterBuilder::new());
            fills.fill(&paths[0], Transform::IDENTITY, Rect::of_size(size[0], size[1]))?.end()?;
            let ((styling, layer), mut image) = (one_layer(RED), Image::new(size[0], size[1])?);
            let raster = context.rasters(&fills)?;
            context.render(Composition::new().place(&raster[0], layer, [0, 0]), &styling, &mut image)?;
            assert_shows(&image, [corner[0] as u32, corner[1] as u32, size[0], size[1]], RED, [0; 4]);
            Ok(())
        });
    }
    assert!(Image::new(16385, 1).is_err());
}

#[test]
fn layers_beyond_the_keys_field_keep_their_order() {
    checked(|context| {
        let (square, mut styling, mut composition) =
            (rasters(context, [rectangle([0.0, 0.0, 8.0, 16.0])])?, Styling::new(), Composition::new());
        // The second page has no keys in the middle tile, and the third none at all.
        let placed = [
            (9, [0, 1], 0),
            (PAGE_LAYERS - 1, [1, 2], 100),
            (PAGE_LAYERS, [0, 2], 200),
            (3 * PAGE_LAYERS + 2, [1, 2], 40),
        ];
        for number in 0..=3 * PAGE_LAYERS + 2 {
            let own = placed.iter().find(|placed| placed.0 == number);
            let layer =
                styling.layer(FillRule::NonZero, Color::rgba(own.map_or(255, |own| own.2), 0, 0, 0.5))?;
            own.iter().flat_map(|own| own.1).for_each(|x| _ = composition.place(&square[0], layer, [x, 0]));
        }
        let mut image = Image::new(24, 16)?;
        for _ in 0..2 {
            context.render(&composition, &styling, &mut image)?;
            assert_eq!(
                [0, 8, 16].map(|x| image.pixel(x, 0)),
                [[67, 0, 0, 191], [34, 0, 0, 223], [120, 0, 0, 223]]
            );
            context.seal(&mut composition, [24, 16])?;
        }
        Ok(())
    });
}

#[test]
fn a_dense_scene_on_one_tile_outgrows_every_buffer_and_is_right() {
    checked(|context| {
        let slivers = (0..6400u16)
            .map(|at| f32::from(at % 256) / 32.0)
            .map(|x| rectangle([x, 0.0, x + 1.0 / 32.0, 16.0]));
        let ((styling, layer), mut composition, mut image) =
            (one_layer(RED), Composition::new(), Image::new(8, 16)?);
        rasters(context, slivers)?.iter().for_each(|sliver| _ = composition.place(sliver, layer, [0, 0]));
        context.render(&composition, &styling, &mut image)?;
        assert_shows(&image, [0, 0, 8, 16], RED, RED);
        Ok(())
    });
}

#[test]
fn shapes_off_the_surface_reach_no_kernel() {
    let dot = |x: f32| {
        let corners = vec![Segment::Move([x, 2.0]), Segment::Line([x + 9.0, 2.0]), Segment::Line([x, 9.0])];
        Item::Shape(Shape::new(Outline::Segments(corners), Color::rgba(0, 0, 0, 1.0)))
    };
    let frame = |items| {
        spied(Options::checked(), Config::default(), |context, _| {
            let mut image = Image::new(20, 20)?;
            Drawing { size: [20.0; 2], items }.draw(context, &mut image).map(|()| image)
        })
    };
    let ((expected, alone), (image, among)) =
        (frame(vec![dot(3.0)]), frame((-500..500).map(|at| dot(3.0 + 30.0 * at as f32)).collect()));
    assert_eq!((image, among.launches), (expected, alone.launches));
    let mut model = Model::new(Options::fast());
    let error = Drawing { size: [20.0; 2], items: vec![dot(f32::NAN)] }
        .draw(&mut Context::new(&mut model, Config::default()).unwrap(), &mut Image::new(20, 20).unwrap());
    assert!(error.unwrap_err().to_string().contains("NaN"));
}

/// The frames repeat every hundred, so whatever grows after the first few rounds has leaked.
#[test]
fn ten_thousand_frames_end_with_a_full_pool_and_no_more_memory() {
    let options = Options { threads: 1, ..Options::fast() };
    let (_, log) = spied(options, Config::default(), |context, log| {
        let (mut paths, mut kept, mut image, mut settled) = (Vec::new(), Vec::new(), Image::new(70, 50)?, 0);
        for frame in 0..10_000 {
            let mut random = Rng::with_seed(frame % 100);
            paths.retain(|_| random.bool() && frame % 100 > 0);
            kept.retain(|_| random.u8(..4) > 0 && frame % 100 > 0);
            paths.extend(context.paths([random_path(random.u64(..), random.u16(..12))?])?);
            let mut fills = RasterBuilder::new();
            for path in &paths {
                fills.fill(path, Transform::IDENTITY, Rect::of_size(70, 50))?.end()?;
            }
            kept.extend(context.rasters(&fills)?);
            let (mut styling, mut composition) = (Styling::new(), Composition::new());
            for raster in &kept {
                composition.place(
                    raster,
                    styling.layer(FillRule::EvenOdd, Color::rgba(9, 99, 9, 0.5))?,
                    [random.i32(-2..3), 0],
                );
            }
            if random.u8(..8) == 0 {
                context.seal(&mut composition, [70, 50])?;
                let mut surface = context.surface(70, 50)?;
                context.render(&composition, &styling, &mut surface)?;
            }
            context.render(&composition, &styling, &mut image)?;
            log.borrow_mut().launches.clear();
            if frame == 299 {
                settled = log.borrow().words;
            }
        }
        assert_eq!(log.borrow().words, settled);
        drop((paths, kept));
        let usage = context.pool_usage()?;
        assert_eq!(usage.free, usage.blocks);
        Ok(())
    });
    assert_eq!(log.words, 0);
}
