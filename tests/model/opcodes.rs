//! What each command does to a pixel.

use std::collections::BTreeSet;

use skc::host::Command::*;
use skc::host::{BlendMode, Color, Command, FillRule, MaskKind};
use skc::kernels::layout::OPCODES;

use crate::harness::paint_layers;

const COVER: Command = Cover(FillRule::NonZero);

fn solid(red: u8, green: u8, blue: u8, opacity: f32) -> Command<'static> {
    Solid(Color::rgba(red, green, blue, opacity))
}

/// The first pixel, under layers that each cover a share of it.
fn pixel(layers: &[(f32, &[Command])]) -> [u8; 4] {
    let layers = Vec::from_iter(layers.iter().map(|&(share, commands)| ([0.0, 0.0, 4.0, share], commands)));
    paint_layers([8, 16], &layers).pixel(0, 0)
}

/// The cover that a layer of 3/4 has after its commands, behind one of 1/2 that ran others.
fn cover_after(first: &[Command], second: &[Command]) -> f32 {
    let second = [&[COVER], second, &[solid(0, 0, 0, 1.0), Over]].concat();
    (f32::from(pixel(&[(0.5, &[&[COVER], first].concat()), (0.75, &second)])[3]) / 255.0 * 16.0).round()
        / 16.0
}

#[test]
fn the_table_of_opcodes_starts_with_the_originals_23() {
    assert_eq!(
        [0, 11, 22].map(|at| OPCODES[at].name),
        ["OP_NOOP", "OP_COLOR_FILL_GRADIENT_LINEAR", "OP_COLOR_ACC_TEST_OPACITY"]
    );
    let header = skc::kernels::layout::header();
    let defines = BTreeSet::from_iter(header.lines());
    for (number, opcode) in OPCODES.iter().enumerate() {
        assert!(defines.contains(format!("#define {} {number}u", opcode.name).as_str()), "{}", opcode.name);
    }
}

#[test]
fn covers_accumulate_and_mask() {
    let cases: [(&[Command], &[Command], f32); _] = [
        (&[], &[Noop], 0.75),
        (&[], &[CoverZero], 0.0),
        (&[], &[CoverCrisp], 1.0),
        (&[CoverToMask], &[CoverMask], 0.375),
        (&[CoverToMask], &[CoverMask, CoverCrisp], 0.0),
        (&[CoverToMask, MaskZero], &[CoverMask], 0.0),
        (&[MaskOne], &[CoverMask], 0.75),
        (&[], &[CoverToMask, MaskInvert, CoverMask], 0.1875),
        (&[CoverAccumulate], &[CoverAccumulate, AccumulatorToMask, CoverCrisp, CoverMask], 0.875),
        (
            &[CoverAccumulate, AccumulatorZero],
            &[CoverAccumulate, AccumulatorToMask, CoverCrisp, CoverMask],
            0.75,
        ),
        (&[solid(0, 0, 0, 0.5), PaintToMask(MaskKind::Alpha)], &[CoverMask], 0.1875),
        (&[solid(0, 178, 0, 1.0), PaintToMask(MaskKind::Luminance)], &[CoverMask], 0.1875),
        (&[solid(188, 188, 188, 1.0), PaintToMask(MaskKind::LinearLuminance)], &[CoverMask], 0.1875),
    ];
    for (first, second, expected) in cases {
        assert_eq!(cover_after(first, second), expected, "{first:?} {second:?}");
    }
}

#[test]
fn registers_start_clear_in_every_tile() {
    let red = solid(255, 0, 0, 1.0);
    let dirty: &[Command] = &[COVER, CoverAccumulate, MaskOne, red];
    for commands in [
        &[red, Over][..],
        &[COVER, Over],
        &[COVER, CoverMask, red, Over],
        &[COVER, AccumulatorToMask, CoverMask, red, Over],
    ] {
        let image =
            paint_layers([40, 16], &[([0.0, 0.0, 7.0, 16.0], dirty), ([16.0, 0.0, 40.0, 16.0], commands)]);
        assert!(image.pixels().iter().all(|&pixel| pixel == [0; 4]), "{commands:?}");
    }
}

#[test]
fn clearing_the_paint_or_the_pixels_leaves_them_transparent() {
    let red = solid(255, 0, 0, 1.0);
    assert_eq!(pixel(&[(1.0, &[COVER, red, PaintZero, Over])]), [0; 4]);
    assert_eq!(pixel(&[(1.0, &[COVER, red, Over]), (1.0, &[PixelsZero])]), [0; 4]);
}

#[test]
fn plus_and_knockout_let_shapes_meet_without_a_seam() {
    let pair = |blend, second| {
        pixel(&[
            (0.5, &[COVER, solid(240, 0, 0, 1.0), blend]),
            (second, &[COVER, solid(0, 0, 240, 1.0), blend]),
        ])
    };
    assert_eq!(pair(Over, 0.5), [160, 0, 80, 191]);
    assert_eq!(pair(Plus, 0.5), [120, 0, 120, 255]);
    assert_eq!(pair(Plus, 1.0), [120, 0, 120, 255]);
    assert_eq!(pair(Knockout, 1.0), [120, 0, 120, 255]);
    let through = pixel(&[
        (1.0, &[COVER, solid(240, 0, 0, 0.2), Knockout]),
        (1.0, &[COVER, solid(0, 0, 240, 1.0), Knockout]),
    ]);
    assert_eq!(through, [240, 0, 0, 51]);
}

#[test]
fn multiply_darkens_only_the_pixels_that_it_covers() {
    let layers: [(_, &[Command]); 2] = [
        ([0.0, 0.0, 4.0, 16.0], &[COVER, solid(200, 200, 200, 1.0), Over]),
        ([2.0, 0.0, 6.0, 16.0], &[COVER, solid(255, 51, 0, 1.0), Multiply]),
    ];
    let image = paint_layers([8, 16], &layers);
    assert_eq!(
        [0, 2, 4, 6].map(|x| image.pixel(x, 0)),
        [[200, 200, 200, 255], [200, 40, 0, 255], [0; 4], [0; 4]]
    );
}

#[test]
fn a_background_goes_behind_the_whole_tile() {
    let image = paint_layers(
        [16, 16],
        &[(
            [0.0, 0.0, 1.0, 1.0],
            &[COVER, solid(250, 0, 0, 0.2), Over, Background(Color::rgba(0, 0, 250, 1.0))],
        )],
    );
    assert_eq!([0, 7, 8].map(|x| image.pixel(x, 0)), [[50, 0, 200, 255], [0, 0, 250, 255], [0; 4]]);
}

#[test]
fn composite_finishes_a_tile_and_the_opacity_test_only_an_opaque_one() {
    let behind = |width, last| {
        let front = [COVER, solid(255, 0, 0, 1.0), Over, last];
        paint_layers([8, 16], &[([0.0, 0.0, width, 16.0], &front), ([0.0, 0.0, 8.0, 16.0], &[PixelsZero])])
            .pixel(0, 0)[3]
    };
    assert_eq!(
        [behind(8.0, Noop), behind(8.0, TestOpacity), behind(7.0, TestOpacity), behind(7.0, Composite)],
        [0, 255, 0, 255]
    );
}

/// The values are worked from the formulas of Compositing and Blending Level 1.
#[test]
fn blend_modes_follow_css() {
    use BlendMode::*;
    let cases = [
        (Normal, [51, 153, 204]),
        (Multiply, [41, 61, 41]),
        (Screen, [214, 194, 214]),
        (Overlay, [173, 122, 82]),
        (Darken, [51, 102, 51]),
        (Lighten, [204, 153, 204]),
        (ColorDodge, [255, 255, 255]),
        (ColorBurn, [0, 0, 0]),
        (HardLight, [82, 133, 173]),
        (SoftLight, [180, 114, 89]),
        (Difference, [153, 51, 153]),
        (Exclusion, [173, 133, 173]),
        (Hue, [50, 152, 203]),
        (Saturation, [204, 102, 51]),
        (Color, [50, 152, 203]),
        (Luminosity, [205, 103, 52]),
        (PlusLighter, [255, 255, 255]),
    ];
    for (mode, [red, green, blue]) in cases {
        let front = [COVER, solid(51, 153, 204, 1.0), Mix(mode)];
        assert_eq!(
            pixel(&[(1.0, &[COVER, solid(204, 102, 51, 1.0), Over]), (1.0, &front)]),
            [red, green, blue, 255],
            "{mode:?}"
        );
        assert_eq!(pixel(&[(0.25, &front)]), [51, 153, 204, 64], "{mode:?} over nothing");
    }
}
