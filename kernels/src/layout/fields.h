// A field's name expands to its shift and width: get(word, TTS_TX), put(value, TTS_TX).
SKC_INLINE uint get(uint word, uint shift, uint bits) { return word >> shift & 0xFFFFFFFFu >> (32 - bits); }
SKC_INLINE uint put(uint value, uint shift, uint bits) { return (value & 0xFFFFFFFFu >> (32 - bits)) << shift; }
SKC_INLINE uint shift_of(uint shift, uint bits) { return shift; }
SKC_INLINE uint bits_of(uint shift, uint bits) { return bits; }
