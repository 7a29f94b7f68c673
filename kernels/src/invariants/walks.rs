//! Walking a path or a raster, and holding its header to what the walk finds.

use super::{ALLOCATION, Checked, Object, broken, word};
use crate::layout::*;

/// What a block is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`name` says it")]
pub enum Role {
    Free,
    Reserved,
    PathHead,
    PathNode,
    Segments,
    RasterHead,
    RasterNode,
    Edges,
    Prefixes,
}

impl Role {
    /// The roles in words, by their numbers.
    pub const NAMES: [&str; 9] = [
        "free",
        "reserved",
        "path head",
        "path node",
        "segments",
        "raster head",
        "raster node",
        "edges",
        "prefixes",
    ];

    /// The role in words.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// One block of a path or raster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// Its place in the pool. Its id is 8 times that.
    pub number: u32,
    /// What it holds.
    pub role: Role,
    /// The word that holds its id, for messages. A head stands for itself.
    pub named_at: usize,
}

/// A raster's key, and the index of its low word.
#[derive(Clone, Copy)]
pub struct Key {
    pub low: u32,
    pub high: u32,
    pub at: usize,
}

pub(super) fn object(pool: &[u32], map: &[u32], handle: u32, is_path: bool) -> Checked<Object> {
    let blocks = if is_path { path(pool, map, handle)? } else { raster(pool, map, handle)?.0 };
    Ok(Object { is_path, blocks })
}

/// The first word and the words of the block with this id.
fn block_at(pool: &[u32], id: u32, named_at: (&str, usize)) -> Checked<(usize, [u32; BLOCK_WORDS as usize])> {
    let first = id as usize * SUBBLOCK_WORDS as usize;
    match pool.get(first..).and_then(|rest| rest.first_chunk()) {
        Some(words) if id.is_multiple_of(BLOCK_SUBBLOCKS) => Ok((first, *words)),
        _ => broken(
            ALLOCATION,
            named_at.0,
            named_at.1,
            format!("{id:#x} is not the id of a block in the pool"),
        ),
    }
}

/// Follows the links from a head. Each step gives a block's first word and its words.
fn chain(
    pool: &[u32],
    map: &[u32],
    handle: u32,
    (link, link_id): (u32, fn(u32) -> u32),
    mut visit: impl FnMut(usize, &[u32], Option<usize>) -> Checked,
) -> Checked<(usize, usize)> {
    let (head, mut words) = block_at(pool, word(map, "map", handle as usize)?, ("map", handle as usize))?;
    visit(head, &words, None)?;
    let (mut first, mut nodes) = (head, 0);
    while words[link as usize] != NONE {
        let link_at = first + link as usize;
        nodes += 1;
        if nodes > pool.len() / BLOCK_WORDS as usize {
            return broken(ALLOCATION, "bp_elems", link_at, "the chain of nodes is a loop".into());
        }
        (first, words) = block_at(pool, link_id(words[link as usize]), ("bp_elems", link_at))?;
        visit(first, &words, Some(link_at))?;
    }
    Ok((head, nodes))
}

fn check_header<const N: usize>(pool: &[u32], head: usize, counts: [(u32, usize); N]) -> Checked {
    for (at, walked) in counts.map(|(at, walked)| (head + at as usize, walked)) {
        if pool[at] as usize != walked {
            return broken(
                ALLOCATION,
                "bp_elems",
                at,
                format!("the header says {}, but a walk finds {walked}", pool[at]),
            );
        }
    }
    Ok(())
}

fn link_block(first: usize, link_at: Option<usize>, [head, node]: [Role; 2]) -> Block {
    let role = if link_at.is_some() { node } else { head };
    Block { number: (first / BLOCK_WORDS as usize) as u32, role, named_at: link_at.unwrap_or(first) }
}

fn path(pool: &[u32], map: &[u32], handle: u32) -> Checked<Vec<Block>> {
    let (mut blocks, mut batches) = (Vec::new(), 0);
    let (head, nodes) =
        chain(pool, map, handle, (PATH_LINK, |link| ENTRY_ID.get(link)), |first, words, link_at| {
            blocks.push(link_block(first, link_at, [Role::PathHead, Role::PathNode]));
            let first_entry = if link_at.is_some() { 0 } else { PATH_ENTRIES as usize };
            for at in (first_entry..PATH_LINK as usize).filter(|&at| words[at] != NONE) {
                let (tag, id) = (ENTRY_TAG.get(words[at]), ENTRY_ID.get(words[at]));
                batches += usize::from(tag < TAG_NEXT);
                if id % BLOCK_SUBBLOCKS == 0 {
                    blocks.push(Block {
                        number: id / BLOCK_SUBBLOCKS,
                        role: Role::Segments,
                        named_at: first + at,
                    });
                }
            }
            Ok(())
        })?;
    let counts = [
        (PATH_HANDLE, handle as usize),
        (PATH_BLOCKS, blocks.len()),
        (PATH_NODES, nodes),
        (PATH_PRIMS, batches),
    ];
    check_header(pool, head, counts)?;
    Ok(blocks)
}

pub fn raster(pool: &[u32], map: &[u32], handle: u32) -> Checked<(Vec<Block>, Vec<Key>)> {
    let (mut blocks, mut keys) = (Vec::new(), Vec::new());
    let (head, nodes) = chain(pool, map, handle, (RASTER_LINK, |link| link), |first, words, link_at| {
        blocks.push(link_block(first, link_at, [Role::RasterHead, Role::RasterNode]));
        let first_slot = if link_at.is_some() { 0 } else { RASTER_HEADER_SLOTS as usize };
        let low_words = (first_slot..RASTER_LINK_SLOT as usize).map(|slot| 16 * (slot / 8) + slot % 8);
        for at in low_words.filter(|&at| words[at] != NONE) {
            let key = Key { low: words[at], high: words[at + 8], at: first + at };
            let role = if TTXK_PREFIX.get(key.low) == 0 { Role::Edges } else { Role::Prefixes };
            if KEY_ID.get(key.low).is_multiple_of(BLOCK_SUBBLOCKS) {
                blocks.push(Block { number: KEY_ID.get(key.low) / BLOCK_SUBBLOCKS, role, named_at: key.at });
            }
            keys.push(key);
        }
        Ok(())
    })?;
    check_header(
        pool,
        head,
        [(RASTER_BLOCKS, blocks.len()), (RASTER_NODES, nodes), (RASTER_KEYS, keys.len())],
    )?;
    Ok((blocks, keys))
}
