//! Moving staged paths into the pool.

use skc_sim::{Global, Input, Kernel, Mode, Subgroup, arguments, kernel};

use super::pool::take_blocks;
use crate::layout::*;

pub const ALLOC: Kernel = kernel!(paths_alloc, AllocArgs, width = 8, group = 8);
pub const COPY: Kernel = kernel!(paths_copy, CopyArgs, width = 8, group = 8);

arguments! {
    struct AllocArgs {
        counters: Global<u32>,
        bp_alloc: Global<u32>,
        count: u32,
    }
}

/// Takes a block for each staged one, and notes their ring position.
#[inline(always)]
fn paths_alloc<M: Mode>(sg: Subgroup<M>, args: AllocArgs) {
    if let Some(reads) = take_blocks(sg, args.counters, args.count) {
        sg.leader().store(args.bp_alloc, 0, reads);
    }
}

arguments! {
    struct CopyArgs {
        map: Global<u32>,
        bp_ids: Input<u32>,
        bp_elems: Global<u32>,
        bp_mask: u32,
        bp_alloc: Input<u32>,
        pb_cmds: Input<u32>,
        pb_elems: Input<u32>,
    }
}

/// Copies one staged block, turning block numbers into ids.
#[inline(always)]
fn paths_copy<M: Mode>(sg: Subgroup<M>, args: CopyArgs) {
    let command = sg.load_uniform(args.pb_cmds, sg.index());
    let kind = COPY_KIND.get(command);
    let reads = sg.load_uniform(args.bp_alloc, 0).wrapping_add(sg.index());
    let head_reads = reads.wrapping_sub(STAGED_BLOCK.get(command));
    let id = sg.load_uniform(args.bp_ids, reads & args.bp_mask);
    let staged = sg.index() * BLOCK_WORDS;

    let mut words: [_; BLOCK_SUBBLOCKS as usize] = sg.load_rows(args.pb_elems, staged);
    for (row, word) in words.iter_mut().enumerate() {
        if kind == COPY_NODE || (kind == COPY_HEAD && row > 0) {
            let used = word.ne(NONE);
            let block =
                sg.when(used).load(args.bp_ids, (STAGED_BLOCK.get(*word) + head_reads) & args.bp_mask);
            *word = used.select((*word & 0xFF) | ENTRY_ID.put(block), *word);
        }
    }
    sg.store_rows(args.bp_elems, id * SUBBLOCK_WORDS, words);
    if kind == COPY_HEAD {
        sg.leader().store(args.map, sg.load_uniform(args.pb_elems, staged + PATH_HANDLE), id);
    }
}
