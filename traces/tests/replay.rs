//! Recording and replaying a kernel that this crate knows nothing about.

use std::io::{self, Write};
use std::sync::Arc;

use skc_device::{Command, Descriptor, Device, Launch, Meaning, Model, Program, Shaper};
use skc_sim::{Global, Kernel, Mode, Subgroup, arguments, kernel};
use skc_traces::{
    Catalog, Error, Options, Reader, Record, Recorder, Report, Verdict, Writer, replay, verify,
};

arguments! {
    struct Args {
        count: Global<u32>,
        list: Global<u32>,
    }
}

const CORRECT: u32 = 0;
const STRAYS: u32 = 1;
const SKIPS_ZERO: u32 = 2;
const MISCOUNTS: u32 = 3;

/// Appends each work-item's number to a list.
fn append<M: Mode>(sg: Subgroup<M>, args: Args) {
    let (item, place) = (sg.global_id(0), sg.atomic_add(args.count, 0, 1));
    let stores = if sg.constant() == SKIPS_ZERO { sg.when(item.ne(0)) } else { sg };
    stores.store(args.list, place, if sg.constant() == MISCOUNTS { item | 1 } else { item });
    if sg.constant() == STRAYS {
        sg.leader().atomic_xchg(args.list, 99, 5);
    }
}

const APPEND: Kernel = kernel!(append, Args, width = 8);
const ANY_ORDER: Meaning = Meaning::new(&["list"], |both| both.unordered::<1>("list"));

fn descriptor(variant: u32, meaning: Option<Meaning>, options: &str) -> Arc<Descriptor> {
    let program = Arc::new(Program::new("append.cl", "/* the twin */", &[]).with_options(options));
    Arc::new(Descriptor {
        meaning,
        ..Descriptor::new(APPEND.variant("append", variant), &program, Shaper::PerLane)
    })
}

fn model(seed: u64) -> Model {
    Model::new(skc_sim::Options::checked().seeded(seed))
}

fn record<W: Write>(out: W, options: &str) -> skc_device::Result<W> {
    let mut model = model(1);
    let mut recorder = Recorder::new(&mut model, out, 1)?;
    let (queue, kernel) = (recorder.create_queue()?, descriptor(CORRECT, None, options));
    let (count, list) = (recorder.create_buffer("count", 1)?, recorder.create_buffer("list", 100)?);
    recorder.enqueue(queue, Command::upload(count, vec![0]), &[])?;
    recorder.enqueue(queue, Command::Fill { buffer: list, offset: 0, len: 100, value: 0 }, &[])?;
    for items in [32, 0, 16] {
        recorder.enqueue(
            queue,
            Command::Launch(Launch::new(&kernel, items, [count.into(), list.into()])),
            &[],
        )?;
    }
    recorder.finish()
}

fn trace() -> Vec<u8> {
    record(Vec::new(), "").unwrap()
}

fn play(trace: &[u8], variant: u32, meaning: Option<Meaning>, seed: u64) -> skc_traces::Result<Report> {
    replay(
        trace,
        &mut model(seed),
        &Catalog::new(vec![descriptor(variant, meaning, "")], 1),
        None,
        &Options::default(),
    )
}

#[test]
fn another_order_passes_only_by_a_rule() {
    let report = play(&trace(), CORRECT, Some(ANY_ORDER), 2).unwrap();
    assert_eq!((report.verdict(), report.kernels[0].equivalent), (Verdict::Pass, 2));
    let report = play(&trace(), CORRECT, None, 2).unwrap();
    assert_eq!((report.verdict(), report.kernels[0].not_judged), (Verdict::Inconclusive, 2));
    assert_eq!(play(&trace(), CORRECT, Some(Meaning::EXACT), 2).unwrap().verdict(), Verdict::Fail);
}

#[test]
fn faults_fail_each_launch_on_its_own() {
    // The skipped store is of a zero over a zero, which only poison can show.
    for (variant, detail) in [(STRAYS, "stray write"), (SKIPS_ZERO, "cdcdcdcd"), (MISCOUNTS, "is missing")] {
        let report = play(&trace(), variant, Some(ANY_ORDER), 2).unwrap();
        let mismatch = report.first_mismatch.as_ref().unwrap();
        assert_eq!((mismatch.launch, &*mismatch.buffer, report.kernels[0].failed), (0, "list", 2));
        assert!(mismatch.detail.contains(detail), "{mismatch}");
    }
}

#[test]
fn a_range_replays_only_its_launches_and_an_empty_one_is_no_pass() {
    let catalog = Catalog::new(vec![descriptor(CORRECT, Some(ANY_ORDER), "")], 1);
    let play = |range| {
        let launches = skc_traces::Launches::Range(range);
        replay(&trace()[..], &mut model(2), &catalog, None, &Options { launches, ..Options::default() })
            .unwrap()
    };
    assert_eq!((play(1..9).verdict(), play(1..9).kernels[0].launches()), (Verdict::Pass, 1));
    assert_eq!(play(2..9).verdict(), Verdict::Inconclusive);
}

#[test]
fn a_trace_cut_at_any_byte_opens_and_never_passes() {
    let trace = trace();
    assert!(verify(&trace[..]).unwrap());
    for len in 0..trace.len() {
        let report = play(&trace[..len], CORRECT, Some(ANY_ORDER), 2).unwrap();
        assert_eq!((report.complete, report.verdict()), (false, Verdict::Inconclusive), "cut at {len}");
    }
}

#[test]
fn any_flipped_bit_or_added_byte_is_an_error() {
    let trace = trace();
    for bit in 0..trace.len() * 8 {
        let mut flipped = trace.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        match verify(&flipped[..]) {
            Err(Error::Damaged { offset, .. }) if offset as usize <= bit / 8 => {}
            other => panic!("bit {bit}: {other:?}"),
        }
    }
    std::assert_matches!(verify(&[&trace[..], b"x"].concat()[..]), Err(Error::Damaged { .. }));
}

#[test]
fn an_unknown_version_says_so() {
    let header = [&b"SKCTRACE"[..], &7u32.to_le_bytes()].concat();
    let file = [&header[..], &crc32fast::hash(&header).to_le_bytes()].concat();
    std::assert_matches!(verify(&file[..]), Err(Error::UnknownVersion(7)));
}

#[test]
fn records_that_contradict_each_other_are_damage() {
    let records: Vec<Record> = Reader::new(&trace()[..]).unwrap().map(Result::unwrap).collect();
    let needed = |record: &Record| {
        matches!(record, Record::Program(_) | Record::Kernel(..) | Record::CreateBuffer(..))
    };
    for left_out in records.iter().filter(|record| needed(record)) {
        let mut writer = Writer::new(Vec::new()).unwrap();
        records.iter().filter(|record| *record != left_out).for_each(|record| writer.write(record).unwrap());
        let result = play(&writer.finish().unwrap(), CORRECT, None, 1);
        assert!(matches!(result, Err(Error::Damaged { .. })), "without {left_out:?}: {result:?}");
    }
}

#[test]
fn a_full_disk_is_an_error() {
    for room in [0, 100, trace().len() - 1] {
        let result = record(io::Cursor::new(vec![0; room].into_boxed_slice()), "");
        std::assert_matches!(result, Err(skc_device::Error::Recording(_)));
    }
}

#[test]
fn a_traces_own_source_needs_harmless_options() {
    let known = Catalog::new(vec![descriptor(CORRECT, None, "")], 1);
    let cases = [
        // The model needs no trust: these get as far as running.
        (Catalog::default(), "", "no Rust port"),
        (Catalog { recorded_source: true, ..known.clone() }, "", "no Rust port"),
        (Catalog { layout_version: 2, ..known.clone() }, "", "--recorded-source"),
        (Catalog { trust: true, ..Catalog::default() }, "-DN=1 -I /etc", "option -I"),
        (Catalog { trust: true, ..Catalog::default() }, "-DN=1 -w", "no Rust port"),
    ];
    for (catalog, options, expected) in cases {
        let trace = record(Vec::new(), options).unwrap();
        let error = replay(&trace[..], &mut model(1), &catalog, None, &Options::default()).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}
