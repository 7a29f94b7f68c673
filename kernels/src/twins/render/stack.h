// Saving the pixels while a group is painted by itself.

// A column's first word in the stack's buffer, at the painter's depth.
SKC_INLINE uint far_word(Subgroup sg, Args args, Painter *painter, uint column) {
    return (sg.index * args.stack_levels + painter->depth - NEAR_LEVELS) * STACK_LEVEL_WORDS + 4 * column * TILE_HEIGHT;
}

SKC_INLINE void push(Subgroup sg, Args args, Painter *painter, Shelf *shelf) {
    if (painter->depth < NEAR_LEVELS) {
        EACH_COLUMN shelf->saved[painter->depth][column] = painter->pixels[column];
    } else {
        EACH_COLUMN {
            global float *saved = args.stack + (far_word(sg, args, painter, column) + sg.lane);
            saved[0] = painter->pixels[column].x;
            saved[TILE_HEIGHT] = painter->pixels[column].y;
            saved[2 * TILE_HEIGHT] = painter->pixels[column].z;
            saved[3 * TILE_HEIGHT] = painter->pixels[column].w;
        }
    }
    EACH_COLUMN painter->pixels[column] = CLEAR_PIXEL;
    painter->depth += 1;
}

SKC_INLINE void pop(Subgroup sg, Args args, Painter *painter, Shelf *shelf, float opacity) {
    EACH_COLUMN {
        shelf->shades[column] = color_of(painter->pixels[column]);
        painter->cover[column] = opacity;
    }
    painter->is_shaded = true;
    painter->depth -= 1;
    if (painter->depth < NEAR_LEVELS) {
        EACH_COLUMN painter->pixels[column] = shelf->saved[painter->depth][column];
    } else {
        EACH_COLUMN {
            global float *saved = args.stack + (far_word(sg, args, painter, column) + sg.lane);
            painter->pixels[column] = (float4)(saved[0], saved[TILE_HEIGHT], saved[2 * TILE_HEIGHT], saved[3 * TILE_HEIGHT]);
        }
    }
}
