//! The invariants fail on a recording that a faulty kernel would have made, with no device to compare.

use skc::device::{Model, Patch};
use skc::host::Config;
use skc::kernels::layout::*;
use skc::sim::Options;
use skc::traces::{LaunchRecord, Reader, Record, Verdict, Writer};
use skc::{Drawing, crosscheck};

/// Edits what a kernel's last launch wrote to one buffer, and returns the invariant that breaks, and how.
fn violation(kernel: &str, buffer: &str, edit: impl Fn(&mut [u32])) -> (&'static str, String) {
    let (drawing, mut trace) = (Drawing::built_in(), Vec::new());
    crosscheck::record(&drawing, &mut drawing.image(Some(200)).unwrap(), Config::default(), 1, &mut trace)
        .unwrap();
    let mut records: Vec<Record> = Reader::new(&trace[..]).unwrap().map(Result::unwrap).collect();
    records.pop();

    let signatures = records
        .iter()
        .filter_map(|record| if let Record::Kernel(signature, _) = record { Some(signature) } else { None });
    let (number, signature) = (0..).zip(signatures).find(|(_, signature)| signature.name == kernel).unwrap();
    let argument = signature.position(buffer).unwrap();
    let launch = records.iter_mut().rev().find_map(|record| match record {
        Record::Launch(launch @ LaunchRecord { abandoned: false, .. }) if launch.kernel == number => {
            Some(launch)
        }
        _ => None,
    });
    let patch = &mut launch.unwrap().written[argument].0;
    let mut words = patch.words().to_vec();
    edit(&mut words);
    *patch = Patch::new(patch.runs().to_vec(), words).unwrap();

    let mut writer = Writer::new(Vec::new()).unwrap();
    records.iter().for_each(|record| writer.write(record).unwrap());
    let nothing_on_device =
        skc::traces::Options { launches: skc::traces::Launches::Range(0..0), ..Default::default() };
    let (trace, mut model) = (writer.finish().unwrap(), Model::new(Options::checked()));
    let report = crosscheck::replay(&trace[..], &mut model, &skc::catalog(), &nothing_on_device).unwrap();
    assert_eq!(report.verdict(), Verdict::Fail);
    let broken = report.invariants.into_iter().find(|invariant| invariant.violation.is_some()).unwrap();
    (broken.tally.invariant, broken.violation.unwrap().to_string())
}

#[track_caller]
fn assert_breaks((invariant, message): (&str, String), expected: &str, words: &str) {
    assert!(invariant == expected && message.contains(words), "{invariant}: {message}");
}

#[test]
fn allocation_catches_an_id_issued_twice_a_leak_and_a_wrong_count() {
    assert_breaks(
        violation("block_pool_init_ids", "bp_ids", |ids| ids[1] = ids[0]),
        "allocation",
        "appears twice",
    );
    assert_breaks(
        violation("paths_alloc", "counters", |counters| counters[0] += 1),
        "allocation",
        "staged ones",
    );
    assert_breaks(
        violation("rasters_alloc", "counters", |counters| counters[0] += 1),
        "allocation",
        "is lost",
    );
    assert_breaks(
        violation("rasters_alloc", "map", |heads| heads[1] = heads[0]),
        "allocation",
        "appears twice",
    );
    let disown = |keys: &mut [u32]| keys[0] += 1;
    assert_breaks(violation("rasterize_all", "ttrks", disown), "allocation", "is lost");
    let lend = |keys: &mut [u32]| {
        let guest = keys.chunks(2).position(|key| key[0] % BLOCK_SUBBLOCKS != 0).unwrap();
        keys[2 * guest + 1] ^= TTRK_RASTER_LOW.put(1);
    };
    assert_breaks(violation("rasterize_all", "ttrks", lend), "allocation", "no block of its raster");
    let miscount = |words: &mut [u32]| words.chunks_mut(64).for_each(|block| block[PATH_PRIMS as usize] ^= 1);
    assert_breaks(violation("paths_copy", "bp_elems", miscount), "allocation", "a walk finds");
}

#[test]
fn prefix_catches_a_wrong_sum() {
    // A row that is wound once sums to 32, which no id or count in these rasters is.
    let flip = |words: &mut [u32]| {
        words.iter_mut().filter(|word| **word == 32u32.wrapping_neg()).for_each(|word| *word = 32)
    };
    assert_breaks(violation("prefix", "bp_elems", flip), "prefix", "dy to its left sums to -32");
}

#[test]
fn prefix_catches_an_open_outline() {
    let drop_last_pieces = |words: &mut [u32]| words.chunks_mut(8).for_each(|subblock| subblock[0] = NONE);
    assert_breaks(violation("rasterize_all", "bp_elems", drop_last_pieces), "prefix", "sums to");
}

#[test]
fn reclaim_catches_a_double_free_a_foreign_block_and_a_skipped_free() {
    assert_breaks(violation("rasters_reclaim", "bp_ids", |ids| ids[1] = ids[0]), "reclaim", "appears twice");
    assert_breaks(
        violation("paths_reclaim", "bp_ids", |ids| ids[0] = 0xCDCD_CDCD),
        "reclaim",
        "not a block's id",
    );
    assert_breaks(
        violation("paths_reclaim", "counters", |counters| counters[0] -= 1),
        "reclaim",
        "add up to",
    );
}
