//! For every kernel, one broken line of its twin makes free replay fail at that kernel's launch.

use std::fs::File;

use skc::traces::{Reader, Record};
use tempfile::TempDir;

use crate::common::golden_traces;
use crate::opencl::edited_twin;
use crate::{Need, Suite};

/// The kernel, its fault, the text to replace and its replacement, and the buffer and field to be named.
#[rustfmt::skip]
const FAULTS: [[&str; 6]; 24] = [
    ["block_pool_init_ids", "an_id_issued_twice", "(block + first_block)", "(block / 2 + first_block)", "bp_ids", "ring slot"],
    ["block_pool_init_atomics", "a_store_left_out", "sg.lane < COUNTER_WORDS", "sg.lane < COUNTER_KEYS", "counters", "keys"],
    ["paths_alloc", "a_leaked_block", "counters, count, &reads", "counters, count + 1, &reads", "counters", "reads"],
    ["paths_copy", "a_store_left_out", "map[pb_elems[staged + PATH_HANDLE]] = id;", ";", "map", "head of handle"],
    ["fills_expand", "a_wrong_index", "(sg.lane + node + row, fill.hi)", "(sg.lane + node, fill.hi)", "cmds_out", "list entry"],
    ["rasterize_all", "a_wrong_sign", "int dy = end.y - start.y;", "int dy = start.y - end.y;", "bp_elems", "TTS"],
    ["rasterize_lines", "a_leaked_block", "args.counters, blocks, &reads", "args.counters, blocks + 1, &reads", "counters", "reads"],
    ["rasterize_quads", "an_id_issued_twice", "(sg.lane % 8 + own_id)", "(sg.lane % 8 / 2 + own_id)", "ttrks", "subblock id"],
    ["rasterize_cubics", "a_store_left_out", "args.ttrks[first_key + sg.lane] = (uint2)(low, high);", ";", "ttrks", "subblock id"],
    ["rasterize_rat_quads", "a_wrong_weight", "p1.z *= next_weight", "p1.z *= 3.0f * next_weight", "counters", "keys"],
    ["rasterize_rat_cubics", "a_stray_write", "packer->flushed += count;", "packer->flushed += count; args.ttrks[args.capacity] = 0;", "ttrks", "guard band"],
    ["sort_count", "a_wrong_count", "ranges), 1);", "ranges), 2);", "table", "digit"],
    ["sort_scan", "a_wrong_sign", "sum += first + at", "sum -= first + at", "table", "digit"],
    ["sort_scatter", "a_place_issued_twice", "places[digit] + rank]", "places[digit]]", "sorted", "key"],
    ["segment_ttrk", "a_store_left_out", "metas[meta + META_OFFSET] = index;", ";", "metas", "first key"],
    ["rasters_alloc", "a_head_issued_twice", "= bp_ids[reads & bp_mask];", "= bp_ids[first & bp_mask];", "map", "head of handle"],
    ["prefix", "a_wrong_sign", "tts_row(tts), tts_dy(tts));", "tts_row(tts), -tts_dy(tts));", "bp_elems", "of TTPB"],
    ["place", "a_wrong_layer", "put(layer, TTCK_LAYER_LOW);", "put(layer ^ 1, TTCK_LAYER_LOW);", "ttcks", "layer"],
    ["segment_ttck", "a_stray_write", "uint start = sg.index * slab;", "uint start = sg.index * slab; ((global uint *)ttcks)[0] = 0;", "ttcks", "TTCK 0"],
    ["render", "a_wrong_sign", "sum += args.edges[", "sum -= args.edges[", "pixels", "pixel ("],
    ["render", "a_store_left_out", "if (y >= args.height)", "if (y >= args.height || y == 5)", "pixels", "pixel (0, 5)"],
    ["paths_reclaim", "a_skipped_free", "bp_ids[writes & bp_mask] = node;", ";", "bp_ids", "ring slot"],
    ["rasters_reclaim", "a_block_freed_twice", "bp_ids[(rank + writes - 1) & bp_mask] = id;", "bp_ids[(rank + writes - 1) & bp_mask] = id & ~8u;", "bp_ids", "ring slot"],
    ["rasters_reclaim", "a_skipped_free", "raster < rasters.count;", "raster + 1 < rasters.count;", "bp_ids", "ring slot"],
];

pub fn add(suite: &mut Suite) {
    for kernel in skc::kernels::all() {
        assert!(FAULTS.iter().any(|fault| fault[0] == kernel.name()), "{} is never broken", kernel.name());
    }
    for fault in FAULTS {
        suite.add(format!("broken_twins::{}::{}", fault[0], fault[1]), &[Need::Device], move || {
            is_caught(fault)
        });
    }
    suite.add("broken_twins::crosscheck_names_the_launch_and_the_invariant", &[Need::Device], || {
        let (folder, [kernel, _, from, to, ..]) = (TempDir::new().unwrap(), FAULTS[16]);
        let report = skc!("crosscheck", "--source", edited_twin(&folder, kernel, from, to), "--json")
            .expect(1, "")
            .json();
        assert!(report["first_mismatch"]["kernel"] == "prefix" && report["verdict"] == "fail");
        assert!(
            report["checks"]["prefix"]["verdict"] == "fail"
                && report["checks"]["reclaim"]["verdict"] == "pass"
        );
        let kernels = report["replays"][0]["kernels"].as_array().unwrap();
        assert!(kernels.iter().all(|report| (report["failed"] != 0) == (report["kernel"] == "prefix")));
    });
}

fn is_caught([kernel, _, from, to, buffer, field]: [&str; 6]) {
    let (folder, trace) = (TempDir::new().unwrap(), &golden_traces()[0]);
    let (mut names, mut launches) = (Vec::new(), Vec::new());
    for record in Reader::new(File::open(trace).unwrap()).unwrap() {
        match record.unwrap() {
            Record::Kernel(signature, _) => names.push(signature.name),
            Record::Launch(launch) => {
                launches.push(names[launch.kernel as usize] == kernel && !launch.abandoned)
            }
            _ => {}
        }
    }
    // Only that launch runs, which spares building every other program.
    let launch = launches.iter().rposition(|&is_it| is_it).unwrap();
    let (source, range) = (edited_twin(&folder, kernel, from, to), format!("{launch}..{}", launch + 1));
    let report =
        skc!("replay", trace, "--device", "opencl", "--source", source, "--launches", range, "--json")
            .expect(1, "")
            .json();
    let mismatch = &report["first_mismatch"];
    let is_named =
        mismatch["launch"] == launch && mismatch["kernel"] == kernel && mismatch["buffer"] == buffer;
    assert!(is_named && mismatch["field"].as_str().unwrap().contains(field), "{mismatch}");
}
