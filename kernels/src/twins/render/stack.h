// Saving the pixels while a group is painted by itself.

// A column's first word in the stack's buffer, at the painter's depth.
SKC_INLINE uint far_word(Subgroup sg, Args args, Painter *painter, uint column) {
    return (sg.index * args.stack_levels + painter->depth - NEAR_LEVELS) * STACK_LEVEL_WORDS + 4 * column * TILE_HEIGHT;
}

// The same on the shelf. The remainder changes nothing, but lets a compiler see that one level is at 0.
SKC_INLINE uint near_word(Painter *painter) { return painter->depth % NEAR_LEVELS * 4 * PLANE_WORDS; }

SKC_INLINE void push(Subgroup sg, Args args, Painter *painter, Shelf shelf) {
    EACH_COLUMN {
        float4 pixel = color_at(shelf.pixels, OWN);
        if (painter->depth < NEAR_LEVELS) {
            set_color(shelf.saved, near_word(painter) + OWN, pixel);
        } else {
            global float *far = args.stack + (far_word(sg, args, painter, column) + sg.lane);
            far[0] = pixel.x, far[TILE_HEIGHT] = pixel.y, far[2 * TILE_HEIGHT] = pixel.z, far[3 * TILE_HEIGHT] = pixel.w;
        }
        set_color(shelf.pixels, OWN, CLEAR_PIXEL);
    }
    painter->depth += 1;
}

SKC_INLINE void pop(Subgroup sg, Args args, Painter *painter, Shelf shelf, float opacity) {
    painter->is_shaded = true;
    painter->depth -= 1;
    EACH_COLUMN {
        set_color(shelf.shades, OWN, color_of(color_at(shelf.pixels, OWN)));
        shelf.cover[OWN] = opacity;
        if (painter->depth < NEAR_LEVELS) {
            set_color(shelf.pixels, OWN, color_at(shelf.saved, near_word(painter) + OWN));
        } else {
            global float *far = args.stack + (far_word(sg, args, painter, column) + sg.lane);
            set_color(shelf.pixels, OWN, (float4)(far[0], far[TILE_HEIGHT], far[2 * TILE_HEIGHT], far[3 * TILE_HEIGHT]));
        }
    }
}
