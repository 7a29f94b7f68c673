//! A trace, through all that reads one. Mutations go inside the checksums and the compression, so each
//! input is a `.skct` file that the command takes too.
#![no_main]

use std::io::{Cursor, sink};

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use skc::device::Signature;
use skc::inspect::{self, Query, Results, View};
use skc::traces::{self, Catalog, Excerpt, Mode, Options, Reader, Record};

const HEADER: usize = 16;

fn section(bytes: &[u8]) -> Vec<u8> {
    [bytes, &crc32fast::hash(bytes).to_le_bytes()].concat()
}

fn word(bytes: &[u8], at: usize) -> usize {
    u32::from_le_bytes(bytes.as_chunks().0[at]) as usize
}

/// Changes, drops or repeats one record.
fn mutate(trace: &[u8], seed: usize) -> Option<Vec<u8>> {
    let (mut rest, mut frames) = (trace.get(HEADER..)?, Vec::new());
    while word(rest.get(..12)?, 2) == 0 {
        frames.push(rest.split_off(..word(rest, 0) + 20)?.to_vec());
    }
    let (index, at) = (rest.get(..word(rest, 0) + 20)?, (seed >> 4).checked_rem(frames.len())?);
    match seed % 16 {
        0 => drop(frames.remove(at)),
        1 => frames.insert((seed >> 16) % frames.len(), frames[at].clone()),
        _ => {
            let mut plain = zstd::decode_all(&frames[at][16..frames[at].len() - 4]).ok()?;
            let len = plain.len();
            plain.resize(len + 16, 0);
            let len = fuzzer_mutate(&mut plain, len, len + 16);
            let packed = zstd::bulk::compress(&plain[..len], 1).ok()?;
            let head = [packed.len() as u32, len as u32, 0].map(u32::to_le_bytes);
            frames[at] = [section(head.as_flattened()), section(&packed)].concat();
        }
    }
    let body = [&trace[..HEADER], &frames.concat()].concat();
    Some([&body, index, &section(&(body.len() as u64).to_le_bytes())].concat())
}

fuzz_mutator!(|data: &mut [u8], size: usize, room: usize, seed: u32| {
    match mutate(&data[..size], seed as usize)
        .filter(|trace| trace.len() <= room && !seed.is_multiple_of(101))
    {
        Some(trace) => {
            data[..trace.len()].copy_from_slice(&trace);
            trace.len()
        }
        None => fuzzer_mutate(data, size, room),
    }
});

/// A program with no SPIR-V would go to clang, which is not ours to test.
fn survey(trace: &[u8]) -> Option<Catalog> {
    let (mut words, mut catalog) = (0, skc::catalog());
    for record in Reader::new(trace).ok()?.map_while(Result::ok) {
        match record {
            Record::CreateBuffer(buffer, _) => words += buffer.words as usize,
            Record::Launch(launch) if !skc_fuzz::is_small(launch.grid) => return None,
            Record::Program(program) => catalog.recorded_source |= program.module.is_some(),
            Record::Kernel(Signature { name, entry, .. }, _) if !catalog.recorded_source => {
                skc::kernels::find(&name).filter(|known| known.signature.entry == entry)?;
            }
            _ => {}
        }
    }
    (words <= skc_fuzz::MAX_WORDS).then_some(catalog)
}

fn look(trace: &[u8], catalog: &Catalog, launch: u64) {
    let open = || Cursor::new(trace);
    for mode in [Mode::Free, Mode::Pinned] {
        _ = skc::crosscheck::replay(
            trace,
            &mut skc_fuzz::model(),
            catalog,
            &Options { mode, ..Options::default() },
        );
    }
    for (view, before) in [(View::Written, false), (View::Handle(0), true), (View::Block(1), false)] {
        _ = inspect::show(trace, &Query { launch, before, view, limit: 64 });
    }
    _ = inspect::watch_pixel(trace, 3, 3);
    _ = inspect::watch_block(open(), catalog, 1);
    _ = inspect::watch_word(open(), catalog, "map", 0);
    _ = inspect::report(open(), catalog, &Results::default(), sink());
    _ = traces::diff([open(), open()], &mut skc_fuzz::model(), catalog);
    if let Ok(excerpt) = Excerpt::cut(trace, launch) {
        _ = (
            excerpt.write(sink()),
            inspect::launch_json(&excerpt, sink()),
            inspect::launch_sim(&excerpt, "k.cl"),
        );
    }
}

fuzz_target!(|trace: &[u8]| {
    if let Some(catalog) = survey(trace)
        && let Ok(listing) = traces::list(trace)
    {
        look(trace, &catalog, (listing.launches.len() as u64).saturating_sub(1));
    }
});
