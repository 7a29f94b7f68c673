//! Moving staged paths into the pool.

use std::rc::Rc;

use skc_kernels::layout::*;
use skc_kernels::{PATHS_ALLOC, PATHS_COPY};

use super::config::batches;
use super::handles::{Kind, Lease, Many};
use super::path_builder::Staging;
use super::work::args;
use super::{Context, Path, PathBuilder};
use crate::Result;

impl Context<'_> {
    /// Moves the builders' paths into the pool, and returns them in order.
    pub fn paths(&mut self, builders: impl IntoIterator<Item = PathBuilder>) -> Result<Vec<Path>> {
        let builders = Vec::from_iter(builders);
        let extents = Vec::from_iter(builders.iter().flat_map(PathBuilder::extents));
        let handles = std::mem::take(&mut self.path_handles(builders)?.object.1);
        let path =
            |(handle, extent)| Path { lease: Rc::new(self.handles.lease((Kind::Path, handle))), extent };
        Ok(handles.into_iter().zip(extents).map(path).collect())
    }

    /// The same, for paths that are all dropped together.
    pub(super) fn path_handles(
        &mut self,
        builders: impl IntoIterator<Item = PathBuilder>,
    ) -> Result<Lease<Many>> {
        let (limit, mut pieces) = (self.config().staging_blocks, Vec::new());
        for builder in builders {
            pieces.extend(builder.into_pieces(limit)?);
        }
        let counts: Vec<usize> =
            batches(&pieces, [limit], |piece| [piece.commands.len()]).map(<[_]>::len).collect();
        let (mut pieces, mut all) = (pieces.into_iter(), self.handles.lease(Many(Kind::Path, Vec::new())));
        for count in counts {
            let batch: Vec<Staging> = pieces.by_ref().take(count).collect();
            let paths = batch.iter().map(|piece| piece.paths.len()).sum();
            all.object.1.extend(self.build(paths, |context, handles| context.copy_paths(batch, handles))?);
        }
        Ok(all)
    }

    fn copy_paths(&mut self, pieces: Vec<Staging>, mut handles: &[u32]) -> Result<()> {
        let blocks = pieces.iter().map(|piece| piece.commands.len() as u32).sum();
        let bp_alloc = self.work.buffer("bp_alloc", 1)?;
        self.retrying(|Self { work, pool, .. }| {
            work.launch(&PATHS_ALLOC, 1, args![pool.counters, bp_alloc, blocks])?;
            pool.keep_exactly(work, blocks)
        })?;

        let map = self.map()?;
        let Self { work, pool, .. } = self;
        let pb_cmds = work.upload_slices("pb_cmds", pieces.iter().map(|piece| &piece.commands[..]))?;
        let with_handles = |piece: Staging| {
            let own = handles.split_off(..piece.paths.len()).unwrap_or_default();
            (piece.words.len(), (piece, own))
        };
        let pb_elems = work.upload_parts(
            "pb_elems",
            pieces.into_iter().map(with_handles),
            |(piece, handles), words| {
                words.copy_from_slice(&piece.words);
                for (path, &handle) in piece.paths.iter().zip(handles) {
                    words[path.head + PATH_HANDLE as usize] = handle;
                }
            },
        )?;
        work.launch(
            &PATHS_COPY,
            blocks,
            args![map, pool.ids, pool.elems, pool.mask(), bp_alloc, pb_cmds, pb_elems],
        )
    }
}
