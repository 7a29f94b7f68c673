//! Moving staged paths into the pool.

use std::rc::Rc;

use skc_kernels::layout::*;
use skc_kernels::{PATHS_ALLOC, PATHS_COPY};

use super::config::batches;
use super::handles::{Kind, Lease, Paths};
use super::path_builder::Staging;
use super::work::args;
use super::{Context, Path, PathBuilder};
use crate::Result;

impl Context<'_> {
    /// Moves the builders' paths into the pool, and returns them in order.
    pub fn paths(&mut self, builders: impl IntoIterator<Item = PathBuilder>) -> Result<Vec<Path>> {
        let builders = Vec::from_iter(builders);
        let extents = Vec::from_iter(builders.iter().flat_map(PathBuilder::extents));
        let Paths(handles) = std::mem::take(&mut self.path_handles(builders)?.object);
        let path =
            |(handle, extent)| Path { lease: Rc::new(self.handles.lease((Kind::Path, handle))), extent };
        Ok(handles.into_iter().zip(extents).map(path).collect())
    }

    /// The same, for paths that are all dropped together.
    pub(super) fn path_handles(&mut self, builders: Vec<PathBuilder>) -> Result<Lease<Paths>> {
        let (limit, mut pieces) = (self.config().staging_blocks, Vec::new());
        for builder in builders {
            pieces.extend(builder.into_pieces(limit)?);
        }
        let counts: Vec<usize> =
            batches(&pieces, [limit], |piece| [piece.commands.len()]).map(<[_]>::len).collect();
        let (mut pieces, mut all) = (pieces.into_iter(), self.handles.lease(Paths::default()));
        for count in counts {
            let batch: Vec<Staging> = pieces.by_ref().take(count).collect();
            let paths = batch.iter().map(|piece| piece.paths.len()).sum();
            all.object.0.extend(self.build(paths, |context, handles| context.copy_paths(batch, handles))?);
        }
        Ok(all)
    }

    fn copy_paths(&mut self, pieces: Vec<Staging>, handles: &[u32]) -> Result<()> {
        let commands: Vec<u32> = Vec::from_iter(pieces.iter().map(|piece| &piece.commands[..])).concat();
        let blocks = commands.len() as u32;
        let bp_alloc = self.work.buffer("bp_alloc", 1)?;
        self.retrying(|Self { work, pool, .. }| {
            work.launch(&PATHS_ALLOC, 1, args![pool.counters, bp_alloc, blocks])?;
            pool.keep_exactly(work, blocks)
        })?;

        let map = self.map()?;
        let Self { work, pool, .. } = self;
        let mut handles = handles.iter();
        let with_handles = |Staging { mut words, paths, .. }| {
            for (path, &handle) in paths.iter().zip(&mut handles) {
                words[path.head + PATH_HANDLE as usize] = handle;
            }
            words
        };
        let pb_cmds = work.upload("pb_cmds", commands)?;
        let pb_elems = work.upload_pieces("pb_elems", pieces.into_iter().map(with_handles).collect())?;
        work.launch(
            &PATHS_COPY,
            blocks,
            args![map, pool.ids, pool.elems, pool.mask(), bp_alloc, pb_cmds, pb_elems],
        )
    }
}
