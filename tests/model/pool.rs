//! Pools that are too small, fixed or growing, and settings that must not change a picture.

use skc::device::Model;
use skc::host::*;
use skc::sim::{Level, Options};
use skc::traces::Verdict;
use skc::{Drawing, Error, crosscheck};

use crate::common::draw;

fn fixed(blocks: u32) -> Config {
    Config { pool: PoolSize::Fixed(blocks), ..Config::default() }
}

#[test]
fn a_pool_one_block_too_small_says_so_and_the_next_frame_is_right() {
    let drawing = Drawing::built_in();
    let small = Drawing { items: drawing.items[..20].to_vec(), ..drawing.clone() };
    let expected = draw(&small, None, Options::fast(), Config::default()).unwrap();
    // Each error tells what the failed step needed, so this walks through every step that can fail.
    let (mut blocks, mut steps) = (200, 0);
    while let Err(Error::PoolFull { needed, .. }) = draw(&drawing, None, Options::fast(), fixed(blocks)) {
        (blocks, steps) = (needed as u32, steps + 1);
        let mut model = Model::new(Options::checked().seeded(steps));
        let (mut context, mut image) =
            (Context::new(&mut model, fixed(blocks - 1)).unwrap(), drawing.image(None).unwrap());
        let error = drawing.draw(&mut context, &mut image).unwrap_err();
        assert_eq!(
            error.to_string(),
            format!("the pool of {} blocks is too small: at least {blocks} are needed", blocks - 1)
        );
        small.draw(&mut context, &mut image).unwrap();
        assert_eq!(image, expected);
        assert_eq!(context.pool_usage().unwrap(), PoolUsage { blocks: blocks - 1, free: blocks - 1 });
    }
    assert!(steps >= 3);
    assert_eq!(
        draw(&drawing, None, Options::checked(), fixed(blocks)).unwrap(),
        draw(&drawing, None, Options::fast(), Config::default()).unwrap()
    );
}

#[test]
fn a_trace_in_which_the_pool_overflowed_and_grew_passes() {
    let (drawing, mut trace) = (Drawing::built_in(), Vec::new());
    let config = Config { pool: PoolSize::Growing(1), cohort: 16, ..Config::default() };
    crosscheck::record(&drawing, &mut drawing.image(None).unwrap(), config, 1, &mut trace).unwrap();
    let mut model = Model::new(Options::checked().seeded(2));
    let report = crosscheck::replay(&trace[..], &mut model, &skc::catalog(), &Default::default()).unwrap();
    assert_eq!(report.verdict(), Verdict::Pass, "{:?}", report.first_mismatch);
    assert!(report.kernels.iter().map(|kernel| kernel.abandoned).sum::<u64>() >= 3);
}

#[test]
fn no_mode_schedule_or_setting_changes_a_pixel() {
    let drawing = Drawing::built_in();
    let expected = draw(&drawing, Some(333), Options::checked(), Config::default()).unwrap();
    let baseline = Options { vectors: Level::baseline(), ..Options::fast() };
    let modes =
        [Options::fast(), Options { threads: 7, ..Options::fast() }, baseline, Options::checked().seeded(9)];
    for (options, cohort) in modes.into_iter().zip([1, 7, 256, 65536]) {
        assert_eq!(
            draw(&drawing, Some(333), options, Config { cohort, ..Config::default() }).unwrap(),
            expected
        );
    }
}

#[test]
fn a_cohort_beyond_the_originals_256_rasters_gives_the_same_picture() {
    let mut drawing = Drawing::built_in();
    drawing.use_rasterizer(Rasterizer::All);
    drawing.items = (0..20).flat_map(|_| drawing.items[15..].to_vec()).collect();
    let with_cohort = |cohort| {
        draw(&drawing, Some(200), Options::checked(), Config { cohort, ..Config::default() }).unwrap()
    };
    assert_eq!(with_cohort(4096), with_cohort(100));
}

#[test]
fn another_contexts_path_is_an_error() {
    let (mut one, mut other) = (Model::new(Options::checked()), Model::new(Options::checked()));
    let mut empty = PathBuilder::new();
    empty.end().unwrap();
    let paths = Context::new(&mut one, Config::default()).unwrap().paths([empty]).unwrap();
    let mut fills = RasterBuilder::new();
    fills.fill(&paths[0], Transform::IDENTITY, Rect::of_size(8, 8)).unwrap().end().unwrap();
    let error = Context::new(&mut other, Config::default()).unwrap().rasters(&fills).unwrap_err();
    assert!(error.to_string().contains("another context"));
}
