// Running a styling's commands on the tile's pixels.

// A pixel is premultiplied red, green and blue, then transmittance.
#define CLEAR_PIXEL (float4)(0.0f, 0.0f, 0.0f, 1.0f)

typedef struct {
    float4 pixels[TILE_WIDTH];
    float cover[TILE_WIDTH];
    // Premultiplied red, green, blue and alpha.
    float4 paint;
    // The stack's first word for this tile, and its first free one.
    uint stack_base;
    uint stack_top;
} Painter;

SKC_INLINE void start_painting(Subgroup sg, Args args, Painter *painter) {
    EACH_COLUMN {
        painter->pixels[column] = CLEAR_PIXEL;
        painter->cover[column] = 0.0f;
    }
    painter->paint = 0.0f;
    painter->stack_base = painter->stack_top = sg.index * args.stack_levels * STACK_LEVEL_WORDS;
}

SKC_INLINE float cover_of(int area, bool even_odd) {
    int covered = even_odd ? FULL_AREA - (int)abs(((int)abs(area) & (2 * FULL_AREA - 1)) - FULL_AREA)
                           : min((int)abs(area), FULL_AREA);
    return (float)covered * (1.0f / FULL_AREA);
}

SKC_INLINE void take_cover(Subgroup sg, Args args, Painter *painter, Area area, bool even_odd) {
    int sum = area.entering;
    EACH_COLUMN {
        if (area.has_edges)
            sum += args.edges[column * TILE_HEIGHT + sg.lane];
        painter->cover[column] = cover_of(sum, even_odd);
    }
}

// Lays `amount` of a premultiplied colour behind a pixel.
SKC_INLINE float4 behind(float4 pixel, float4 color, float amount) {
    float shown = pixel.w * amount;
    return (float4)(pixel.xyz + shown * color.xyz, pixel.w - shown * color.w);
}

SKC_INLINE bool is_opaque(Subgroup sg, Painter *painter) {
    uint bits = 0;
    EACH_COLUMN bits |= as_uint(painter->pixels[column].w);
    return !sg_any(sg, bits != 0);
}

SKC_INLINE void push(Subgroup sg, Args args, Painter *painter) {
    EACH_COLUMN {
        global float *saved = args.stack + (painter->stack_top + 4 * column * TILE_HEIGHT + sg.lane);
        saved[0] = painter->pixels[column].x;
        saved[TILE_HEIGHT] = painter->pixels[column].y;
        saved[2 * TILE_HEIGHT] = painter->pixels[column].z;
        saved[3 * TILE_HEIGHT] = painter->pixels[column].w;
        painter->pixels[column] = CLEAR_PIXEL;
    }
    painter->stack_top += STACK_LEVEL_WORDS;
}

SKC_INLINE void pop(Subgroup sg, Args args, Painter *painter, float opacity) {
    painter->stack_top -= STACK_LEVEL_WORDS;
    EACH_COLUMN {
        global float *saved = args.stack + (painter->stack_top + 4 * column * TILE_HEIGHT + sg.lane);
        float4 front = (float4)(saved[0], saved[TILE_HEIGHT], saved[2 * TILE_HEIGHT], saved[3 * TILE_HEIGHT]);
        float4 pixel = painter->pixels[column];
        painter->pixels[column] = behind(front, (float4)(pixel.xyz, 1.0f - pixel.w), opacity);
    }
}

// Runs the list that starts at `next`. Returns whether no further layer can show.
SKC_INLINE bool run_commands(Subgroup sg, Args args, Painter *painter, Area area, uint next) {
    bool may_hide = false;
    uint command;
    do {
        command = args.commands[next++];
        switch (get(command, COMMAND_OPCODE)) {
        case OP_COVER_NONZERO:
            take_cover(sg, args, painter, area, false);
            break;
        case OP_COVER_EVENODD:
            take_cover(sg, args, painter, area, true);
            break;
        case OP_COLOR_FILL_SOLID:
            painter->paint = as_float4(vload4(0, args.commands + next));
            next += 4;
            break;
        case OP_BLEND_OVER:
            EACH_COLUMN painter->pixels[column] = behind(painter->pixels[column], painter->paint, painter->cover[column]);
            break;
        case OP_BACKGROUND_OVER:
            EACH_COLUMN painter->pixels[column] = behind(painter->pixels[column], painter->paint, 1.0f);
            break;
        case OP_COLOR_ACC_TEST_OPACITY:
            may_hide = painter->stack_top == painter->stack_base;
            break;
        case OP_GROUP_PUSH:
            push(sg, args, painter);
            break;
        case OP_GROUP_POP:
            pop(sg, args, painter, as_float(args.commands[next++]));
            break;
        }
    } while (get(command, COMMAND_LAST) == 0);
    // Not inside the switch: PoCL 7.1 cannot compile a collective there.
    return may_hide && is_opaque(sg, painter);
}
