//! How each launch changes who holds the pool's blocks.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use skc_kernels::Role;

use crate::Result;
use crate::inspect::walk::Walk;

/// A pool with more blocks than this in use shows every second, third, ... one.
const MAX_BLOCKS: u32 = 1 << 18;
const ROLE_BITS: u32 = 4;

#[derive(Default)]
pub struct BlockMap {
    /// By launch: blocks in ascending order, each with its role and, above that, its handle plus one.
    changes: Vec<Vec<(u32, u32)>>,
}

impl BlockMap {
    pub fn follow(&mut self, walk: &Walk<impl Read>) {
        let mut changes: Vec<(u32, u32)> = if walk.lost_track || walk.ledger.blocks() == 0 {
            let taken = walk.blocks.taken.iter().map(|it| (it.block, Role::Reserved as u32));
            taken.chain(walk.blocks.freed.iter().map(|it| (it.block, Role::Free as u32))).collect()
        } else {
            let holder = |&block: &u32| {
                let (role, handle) = walk.ledger.holder(block)?;
                Some((block, handle.map_or(0, |handle| handle + 1) << ROLE_BITS | role as u32))
            };
            walk.ledger.moved().iter().filter_map(holder).collect()
        };
        changes.retain(|(block, _)| *block < walk.blocks.size.max(walk.ledger.blocks()));
        changes.sort_by_key(|(block, _)| *block);
        self.changes.push(changes);
    }

    /// Gzipped 32-bit words: all the steps from block to block, then all the steps from holder to holder.
    pub fn finish(mut self) -> Result<Value> {
        let span = self.changes.iter().filter_map(|changes| changes.last()).map(|(block, _)| block + 1).max();
        let stride = span.unwrap_or(1).div_ceil(MAX_BLOCKS);
        self.changes.iter_mut().for_each(|changes| changes.retain(|(block, _)| block % stride == 0));
        let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
        for is_holder in [false, true] {
            let values = self
                .changes
                .iter()
                .flatten()
                .map(|&(block, holder)| if is_holder { holder } else { block / stride });
            let steps =
                values.scan(0, |last, value: u32| Some(value.wrapping_sub(std::mem::replace(last, value))));
            packed.write_all(bytemuck::cast_slice(&Vec::from_iter(steps)))?;
        }
        Ok(json!({
            "stride": stride,
            "span": span.unwrap_or(0).div_ceil(stride),
            "counts": Vec::from_iter(self.changes.iter().map(Vec::len)),
            "packed": super::data_url("application/gzip", &packed.finish()?),
        }))
    }
}
