//! Layers, fill rules and groups.

use skc::device::Model;
use skc::host::*;
use skc::sim::Options;

/// The first pixel of an image whose layers each cover it with the given winding.
fn paint(windings: usize, style: impl FnOnce(&mut Styling) -> Vec<Layer>) -> [u8; 4] {
    let mut model = Model::new(Options::checked());
    let mut context = Context::new(&mut model, Config::default()).unwrap();
    let mut square = PathBuilder::new();
    square.line_to([99.0, 0.0]).line_to([99.0, 99.0]).line_to([0.0, 99.0]).end().unwrap();
    let (paths, mut fills) = (context.paths([square]).unwrap(), RasterBuilder::new());
    fills.fill(&paths[0], Transform::IDENTITY, Rect::of_size(99, 99)).unwrap().end().unwrap();
    let (rasters, mut styling, mut composition) =
        (context.rasters(&fills).unwrap(), Styling::new(), Composition::new());
    for layer in style(&mut styling).repeat(windings) {
        composition.place(&rasters[0], layer, [0, 0]);
    }
    let mut image = Image::new(90, 70).unwrap();
    context.render(&composition, &styling, &mut image).unwrap();
    assert!(image.pixels().iter().all(|&pixel| pixel == image.pixel(0, 0)));
    image.pixel(0, 0)
}

fn layer(styling: &mut Styling, [red, green, blue]: [u8; 3], opacity: f32) -> Layer {
    styling.layer(FillRule::NonZero, Color::rgba(red, green, blue, opacity)).unwrap()
}

#[test]
fn rasters_on_one_layer_add_their_windings() {
    let rule =
        |rule| move |styling: &mut Styling| vec![styling.layer(rule, Color::rgba(1, 2, 3, 1.0)).unwrap()];
    assert_eq!(paint(2, rule(FillRule::NonZero)), [1, 2, 3, 255]);
    assert_eq!(paint(2, rule(FillRule::EvenOdd)), [0; 4]);
    assert_eq!(paint(3, rule(FillRule::EvenOdd)), [1, 2, 3, 255]);
}

#[test]
fn earlier_layers_are_in_front_and_alpha_is_straight() {
    assert_eq!(paint(1, |styling| vec![layer(styling, [200, 100, 0], 0.2)]), [200, 100, 0, 51]);
    assert_eq!(
        paint(1, |styling| vec![
            layer(styling, [200, 0, 0], 0.25),
            layer(styling, [0, 0, 200], 1.0),
            layer(styling, [9; 3], 1.0)
        ]),
        [50, 0, 150, 255]
    );
}

#[test]
fn tiles_without_keys_get_the_background() {
    assert_eq!(
        paint(0, |styling| vec![layer(styling.background(Color::rgba(7, 8, 9, 1.0)), [0; 3], 1.0)]),
        [7, 8, 9, 255]
    );
    assert_eq!(paint(0, |_| Vec::new()), [0; 4]);
}

#[test]
fn a_group_fades_as_a_whole() {
    let pixel = paint(1, |styling| {
        styling.begin_group(0.9).unwrap().end_group().unwrap().begin_group(0.4).unwrap();
        let inside = [layer(styling, [250, 0, 0], 1.0), layer(styling, [0, 250, 0], 1.0)];
        vec![inside[0], inside[1], layer(styling.end_group().unwrap(), [0, 0, 250], 1.0)]
    });
    assert_eq!(pixel, [100, 0, 150, 255]);
}

#[test]
fn groups_nest_to_the_stated_limit() {
    let pixel = paint(1, |styling| {
        (0..MAX_GROUP_DEPTH).for_each(|_| _ = styling.begin_group(0.995).unwrap());
        assert!(styling.begin_group(1.0).is_err());
        vec![layer(styling, [10, 20, 30], 1.0)]
    });
    assert_eq!(pixel, [10, 20, 30, (255.0 * 0.995f64.powi(256)).round() as u8]);
}

#[test]
fn error_does_not_grow_with_thousands_of_translucent_layers() {
    let pixel = paint(1, |styling| (0..2000).map(|_| layer(styling, [30, 130, 230], 0.001)).collect());
    assert_eq!(pixel, [30, 130, 230, (255.0 * (1.0 - 0.999f64.powi(2000))).round() as u8]);
}
