//! The twins as text: OpenCL programs, and the ports' source for findings.

use std::path::Path;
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
        "render/area.h" "render/commands.h" "render/gradient.h" "render/mix.h" "render/painter.h"
        "render/pixels.h" "render/stack.h"
    });
    headers
}

/// The text of the Rust port at a finding's path, for a binary that runs far from its sources.
pub fn port_source(path: &str) -> Option<&'static str> {
    let ports = files! {
        "block_pool_init.rs" "expansion.rs" "fills_expand.rs" "paths_copy.rs" "paths_reclaim.rs"
        "place.rs" "pool.rs" "prefix.rs" "rasterize.rs" "rasterize/clip.rs" "rasterize/cut.rs"
        "rasterize/flatten.rs" "rasterize/pack.rs" "rasterize/segments.rs" "rasters_alloc.rs"
        "rasters_reclaim.rs" "reclaim.rs" "render.rs" "render/area.rs" "render/commands.rs"
        "render/gradient.rs" "render/mix.rs" "render/painter.rs" "render/pixels.rs" "render/stack.rs"
        "words.rs" "segment_ttck.rs" "segment_ttrk.rs" "sort.rs"
    };
    let is_at_path = |(name, _): &(&str, &str)| Path::new(path).ends_with(Path::new("src/twins").join(name));
    ports.into_iter().find(is_at_path).map(|(_, text)| text)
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
