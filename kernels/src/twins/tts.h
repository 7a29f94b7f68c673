// Reading a TTS, the piece of an edge that lies in one pixel.

SKC_INLINE int tts_dy(uint tts) {
    int stored = as_int(tts) >> shift_of(TTS_DY);
    return stored - (~stored >> 31);
}

// Its pixel row in the tile.
SKC_INLINE uint tts_row(uint tts) { return get(tts, TTS_TY) >> SUBPIXEL_BITS; }
