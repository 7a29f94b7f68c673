//! Each setting is checked, changes the launches, and leaves the pixels alone.

use std::cell::RefCell;

use skc::device::Model;
use skc::host::*;
use skc::sim::{Explorer, Machine, Options, Search};
use skc::{Drawing, Error};

use crate::harness::{Log, Spy, spied};

const BASE: fn() -> Config = || Config { pool: PoolSize::Growing(4096), ..Config::default() };

fn frame(config: Config) -> (Image, Log) {
    spied(Options::checked().seeded(3), config, |context, _| {
        let mut drawing = Drawing::built_in();
        drawing.use_rasterizer(Rasterizer::All);
        let mut image = drawing.image(Some(150))?;
        drawing.draw(context, &mut image).map(|()| image)
    })
}

#[test]
fn work_beyond_a_batch_is_split_and_a_buffer_that_is_too_small_grows() {
    let (expected, whole) = frame(BASE());
    let settings = [
        // The forest's path is larger than this, and the paths around it fill batches only in part.
        ("paths_copy", Config { staging_blocks: 9, ..BASE() }),
        ("prefix", Config { cohort: 30, ..BASE() }),
        ("prefix", Config { cohort_fills: 30, ..BASE() }),
        ("prefix", Config { cohort_commands: 30, ..BASE() }),
        ("rasterize_all", Config { cohort_keys: Some(1), ..BASE() }),
        ("place", Config { place_batch: 7, ..BASE() }),
        ("render", Config { composition_keys: 500, ..BASE() }),
        ("render", Config { composition_keys: 1, ..BASE() }),
        ("render", Config { band_pixels: 1, ..BASE() }),
        ("rasters_reclaim", Config { reclaim_batch: 28, ..BASE() }),
        ("block_pool_init_ids", Config { pool: PoolSize::Growing(1), ..BASE() }),
    ];
    for (kernel, config) in settings {
        let (image, log) = frame(config);
        assert!(whole.count(kernel) == 1 && log.count(kernel) > 1, "{kernel}: {config:?}");
        assert_eq!(image, expected, "{config:?}");
    }
}

#[test]
fn a_broad_device_gets_more_subgroups_and_the_same_picture() {
    let subgroups = |log: &Log, kernel: &str| -> u32 {
        log.launches.iter().filter(|(name, _)| name == kernel).map(|(_, subgroups)| subgroups).sum()
    };
    let drawing = |config| {
        spied(Options::checked().seeded(3), config, |context, _| {
            let mut image = Drawing::built_in().image(Some(700))?;
            Drawing::built_in().draw(context, &mut image)?;
            context.pool_usage().map(|pool| (image, pool.free == pool.blocks))
        })
    };
    let (expected, narrow) = drawing(BASE());
    for cohort in [BASE().cohort, 5] {
        let (result, broad) = drawing(Config { breadth: Some(5000), cohort, ..BASE() });
        assert!(result == expected && expected.1);
        for kernel in [
            "fills_expand",
            "rasterize_all",
            "sort_scatter",
            "segment_ttrk",
            "prefix",
            "place",
            "rasters_reclaim",
        ] {
            assert!(subgroups(&broad, kernel) > subgroups(&narrow, kernel), "{kernel}");
        }
    }
}

#[test]
fn a_timed_context_tells_each_kernels_time_once() {
    let times = |is_timed| {
        let (times, log) = spied(Options::fast(), Config { is_timed, ..BASE() }, |context, _| {
            Drawing::built_in().draw(context, &mut Image::new(40, 30)?)?;
            Ok([context.take_times(), context.take_times()])
        });
        (log.launches.iter().all(|(kernel, _)| times[0].contains_key(kernel)), times.map(|it| it.is_empty()))
    };
    assert_eq!([times(true), times(false)], [(true, [false, true]), (false, [true, true])]);
}

#[test]
fn the_originals_sizes_give_the_same_picture() {
    let drawing = Drawing::built_in();
    let [ours, theirs] = [Config::default(), Config::gen9()]
        .map(|config| crate::common::draw(&drawing, None, Options::fast(), config));
    assert_eq!(ours.unwrap(), theirs.unwrap());
}

#[test]
fn a_setting_out_of_range_is_an_error_that_names_it() {
    for size in [0, u32::MAX] {
        let settings = [
            ("pool", Config { pool: PoolSize::Fixed(size), ..BASE() }),
            ("transfer_queues", Config { transfer_queues: size.max(65), ..BASE() }),
            ("staging_blocks", Config { staging_blocks: size, ..BASE() }),
            ("cohort", Config { cohort: size, ..BASE() }),
            ("cohort_fills", Config { cohort_fills: size, ..BASE() }),
            ("cohort_commands", Config { cohort_commands: size, ..BASE() }),
            ("cohort_keys", Config { cohort_keys: Some(size), ..BASE() }),
            ("place_batch", Config { place_batch: size, ..BASE() }),
            ("composition_keys", Config { composition_keys: size, ..BASE() }),
            ("band_pixels", Config { band_pixels: size, ..BASE() }),
            ("reclaim_batch", Config { reclaim_batch: size, ..BASE() }),
            ("breadth", Config { breadth: Some(size), ..BASE() }),
        ];
        for (name, config) in settings {
            let error = Context::new(&mut Model::new(Options::fast()), config).map(drop).unwrap_err();
            assert!(matches!(&error, Error::Invalid(reason) if reason.contains(name)), "{name}: {error}");
        }
    }
}

#[test]
fn transfers_take_queues_of_their_own() {
    let [(expected, alone), (image, beside)] =
        [0, 3].map(|transfer_queues| frame(Config { transfer_queues, ..BASE() }));
    assert!((alone.queues, alone.waits) == (1, 0) && beside.queues == 4 && beside.waits > 0);
    assert_eq!(image, expected);
}

#[test]
fn overlapped_transfers_pass_under_every_schedule_but_not_without_their_wait_lists() {
    let config = Config {
        transfer_queues: 3,
        cohort: 40,
        place_batch: 30,
        band_pixels: 1000,
        reclaim_batch: 28,
        ..BASE()
    };
    let explore = |drops_waits| {
        Explorer::new(Search::Seeds(0..12)).run(|machine: &mut Machine| {
            let (drawing, log) = (Drawing::built_in(), RefCell::new(Log { drops_waits, ..Log::default() }));
            let mut image = drawing.image(Some(60))?;
            drawing
                .draw(&mut Context::new(&mut Spy(Model::on(machine), &log), config)?, &mut image)
                .map(|()| image)
        })
    };
    assert_eq!(explore(false).unwrap().schedules, 12);
    let failure = explore(true).unwrap_err().error.to_string();
    assert!(failure.contains("missing-wait") || failure.contains("uninitialized"), "{failure}");
}
