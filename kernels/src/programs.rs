//! The OpenCL twins as programs.

use std::sync::{Arc, LazyLock};

use skc_device::Program;

use crate::layout;

macro_rules! files {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("twins/", $name)))),*] };
}

/// The headers that the twins include, as `(name, text)`.
pub fn headers() -> Vec<(&'static str, &'static str)> {
    static LAYOUT: LazyLock<String> = LazyLock::new(layout::header);
    let mut headers = vec![("skc/layout.h", LAYOUT.as_str())];
    headers.extend(files! {
        "expansion.h" "meta.h" "pool.h" "reclaim.h" "tts.h"
        "rasterize/clip.h" "rasterize/cut.h" "rasterize/flatten.h" "rasterize/pack.h" "rasterize/segments.h"
        "render/area.h" "render/commands.h" "render/pixels.h"
    });
    headers
}

/// A user's source as a program. An edited copy of a twin gets our [`headers`], or the text that
/// `edited` has for one of their names; other source is left as it is.
pub fn stand_in(name: &str, source: &str, edited: impl Fn(&str) -> Option<String>) -> Program {
    if !source.contains("\"skc/subgroups.h\"") {
        return Program::new(name, source, &[]);
    }
    let texts: Vec<_> =
        headers().into_iter().map(|(name, own)| (name, edited(name).unwrap_or_else(|| own.into()))).collect();
    Program::new(name, source, &texts.iter().map(|(name, text)| (*name, text.as_str())).collect::<Vec<_>>())
}

macro_rules! programs {
    ($($name:ident $file:literal)*) => {$(
        pub static $name: LazyLock<Arc<Program>> = LazyLock::new(|| {
            let [(name, source)] = files!($file);
            Arc::new(Program::new(name, source, &headers()))
        });
    )*};
}

programs! {
    BLOCK_POOL_INIT "block_pool_init.cl"
    PATHS_COPY "paths_copy.cl"
    FILLS_EXPAND "fills_expand.cl"
    RASTERIZE "rasterize.cl"
    SORT "sort.cl"
    SEGMENT_TTRK "segment_ttrk.cl"
    RASTERS_ALLOC "rasters_alloc.cl"
    PREFIX "prefix.cl"
    PLACE "place.cl"
    SEGMENT_TTCK "segment_ttck.cl"
    RENDER "render.cl"
    PATHS_RECLAIM "paths_reclaim.cl"
    RASTERS_RECLAIM "rasters_reclaim.cl"
}
