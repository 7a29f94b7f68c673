//! Layers, fill rules and groups.

use skc::device::Model;
use skc::host::*;
use skc::sim::Options;

use crate::harness::{checked, rasters, rectangle};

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

#[test]
fn groups_cannot_be_malformed_and_a_layer_must_be_the_stylings() {
    assert!(Styling::new().end_group().is_err());
    assert_eq!(
        paint(1, |styling| vec![layer(styling.begin_group(0.2).unwrap(), [9; 3], 1.0)]),
        [9, 9, 9, 51]
    );
    checked(|context| {
        let (square, foreign) =
            (rasters(context, [rectangle([0.0, 0.0, 8.0, 8.0])])?, layer(&mut Styling::new(), [0; 3], 1.0));
        let result = context.render(
            Composition::new().place(&square[0], foreign, [0, 0]),
            &Styling::new(),
            &mut Image::new(8, 8)?,
        );
        assert!(result.unwrap_err().to_string().contains("a layer that the styling lacks"));
        Ok(())
    });
}

#[test]
fn a_plain_group_runs_its_lists_and_isolates_nothing() {
    let pixel = paint(1, |styling| {
        let front = layer(styling, [200, 0, 0], 0.5);
        styling
            .begin_plain(
                &[Command::Solid(Color::rgba(0, 200, 0, 0.5))],
                &[Command::Background(Color::rgba(0, 0, 200, 1.0))],
            )
            .unwrap();
        vec![front, styling.layer_of(&[Command::Cover(FillRule::NonZero), Command::Over]).unwrap()]
    });
    assert_eq!(pixel, [100, 50, 50, 255]);
}

/// The expected colour is folded up from the back, with no stack.
#[test]
fn random_trees_of_groups_come_out_as_their_definition_says() {
    fn grow(
        random: &mut fastrand::Rng,
        styling: &mut Styling,
        layers: &mut Vec<Layer>,
        depth: u32,
    ) -> [f32; 2] {
        let children = (0..random.u8(1..4)).map(|_| {
            let (red, opacity) = (random.u8(..), random.f32());
            if layers.len() > 60 || random.u8(..3) == 0 || depth == 40 {
                layers.push(layer(styling, [red, 0, 0], opacity / 2.0));
                return [f32::from(red), 255.0].map(|value| value * opacity / 2.0);
            }
            let inside = grow(random, styling.begin_group(opacity.sqrt().sqrt()).unwrap(), layers, depth + 1);
            styling.end_group().unwrap();
            inside.map(|value| value * opacity.sqrt().sqrt())
        });
        let over = |back: [f32; 2], front: [f32; 2]| {
            [0, 1].map(|at| front[at] + back[at] * (1.0 - front[1] / 255.0))
        };
        Vec::from_iter(children).into_iter().rfold([0.0; 2], over)
    }
    for seed in 0..30 {
        let mut expected = [0.0; 2];
        let [red, _, _, alpha] = paint(1, |styling| {
            let mut layers = Vec::new();
            expected = grow(&mut fastrand::Rng::with_seed(seed), styling, &mut layers, 0);
            layers
        })
        .map(f32::from);
        assert!(
            (red - 255.0 * expected[0] / expected[1]).abs() <= 0.6 && (alpha - expected[1]).abs() <= 0.6,
            "seed {seed}"
        );
    }
}
