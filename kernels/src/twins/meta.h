// Where a raster's words lie in the cohort's meta table.

SKC_INLINE uint meta_page(uint raster) { return raster / META_PAGE_RASTERS * META_PAGE_WORDS; }

// The first of its four words.
SKC_INLINE uint meta_of(uint raster) { return meta_page(raster) + raster % META_PAGE_RASTERS * 4; }

// The word with the ring position of its blocks.
SKC_INLINE uint meta_reads_of(uint raster) {
    return meta_page(raster) + raster % META_PAGE_RASTERS + 4 * META_PAGE_RASTERS;
}
