// Running a styling's commands on the tile's pixels.

// What the tile does after a list.
typedef enum { GO_ON, LEAVE_GROUPS, FINISH } Next;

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
    painter->is_flat &= !area.has_edges;
}

SKC_INLINE void blend_over(Painter *painter, Shelf *shelf) {
    if (painter->is_shaded) {
        EACH_COLUMN painter->pixels[column] = behind(painter->pixels[column], shelf->shades[column], painter->cover[column]);
    } else {
        EACH_COLUMN painter->pixels[column] = behind(painter->pixels[column], painter->paint, painter->cover[column]);
    }
}

// The rarer commands that use the paint.
SKC_INLINE void use_paint(Painter *painter, Shelf *shelf, uint opcode, uint choice) {
    shade(painter, shelf);
    EACH_COLUMN {
        shelf->pixels[column] = painter->pixels[column];
        shelf->cover[column] = painter->cover[column];
    }
    EACH_COLUMN_IN_TURN {
        float4 pixel = shelf->pixels[column], color = shelf->shades[column];
        float cover = shelf->cover[column];
        if (opcode == OP_BLEND_PLUS) {
            pixel = added(pixel, color, lesser(cover, pixel.w));
        } else if (opcode == OP_BLEND_MULTIPLY) {
            pixel.xyz *= 1.0f - cover * (color.w - color.xyz);
        } else if (opcode == OP_BLEND_KNOCKOUT) {
            float fresh = (1.0f - shelf->accumulator[column]) * cover;
            shelf->accumulator[column] += fresh;
            pixel = added(pixel, color, fresh);
        } else if (opcode == OP_BLEND_MIX) {
            pixel = in_front(pixel, color, cover, choice);
        } else {
            shelf->mask[column] = mask_of(color, choice) * cover;
        }
        shelf->pixels[column] = pixel;
    }
    EACH_COLUMN painter->pixels[column] = shelf->pixels[column];
}

SKC_INLINE bool is_opaque(Subgroup sg, Painter *painter) {
    uint bits = 0;
    EACH_COLUMN bits |= as_uint(painter->pixels[column].w);
    return !sg_any(sg, bits != 0);
}

// Runs the list that starts at `next`.
SKC_INLINE Next run_commands(Subgroup sg, Args args, Painter *painter, Shelf *shelf, Area area, uint next) {
    bool may_hide = false, finishes = false;
    uint command;
    do {
        command = args.commands[next];
        uint opcode = get(command, COMMAND_OPCODE), operands = next + 1, count = get(command, COMMAND_OPERANDS);
        next = operands + count;
        switch (opcode) {
        case OP_COVER_NONZERO: take_cover(sg, args, painter, area, false); break;
        case OP_COVER_EVENODD: take_cover(sg, args, painter, area, true); break;
        case OP_COVER_CRISP: EACH_COLUMN painter->cover[column] = painter->cover[column] >= 0.5f ? 1.0f : 0.0f; break;
        case OP_COVER_ACCUMULATE:
            EACH_COLUMN shelf->accumulator[column] += (1.0f - shelf->accumulator[column]) * painter->cover[column];
            break;
        case OP_COVER_MASK: EACH_COLUMN painter->cover[column] *= shelf->mask[column]; break;
        case OP_COVER_WIP_ZERO: EACH_COLUMN painter->cover[column] = 0.0f; break;
        case OP_COVER_ACC_ZERO: EACH_COLUMN shelf->accumulator[column] = 0.0f; break;
        case OP_COVER_MASK_ZERO: EACH_COLUMN shelf->mask[column] = 0.0f; break;
        case OP_COVER_MASK_ONE: EACH_COLUMN shelf->mask[column] = 1.0f; break;
        case OP_COVER_MASK_INVERT: EACH_COLUMN shelf->mask[column] = 1.0f - shelf->mask[column]; break;
        case OP_COVER_WIP_MOVE_TO_MASK: EACH_COLUMN shelf->mask[column] = painter->cover[column]; break;
        case OP_COVER_ACC_MOVE_TO_MASK: EACH_COLUMN shelf->mask[column] = shelf->accumulator[column]; break;
        case OP_COLOR_FILL_SOLID:
            painter->paint = as_float4(vload4(0, args.commands + operands));
            painter->is_shaded = false;
            break;
        case OP_COLOR_FILL_GRADIENT_LINEAR:
        case OP_COLOR_FILL_GRADIENT_RADIAL:
            shade_gradient(sg, args, painter, shelf, opcode == OP_COLOR_FILL_GRADIENT_RADIAL, operands);
            break;
        case OP_COLOR_WIP_ZERO:
            painter->paint = 0.0f;
            painter->is_shaded = false;
            break;
        case OP_COLOR_ACC_ZERO: EACH_COLUMN painter->pixels[column] = CLEAR_PIXEL; break;
        case OP_BLEND_OVER: blend_over(painter, shelf); break;
        case OP_BLEND_PLUS:
        case OP_BLEND_MULTIPLY:
        case OP_BLEND_KNOCKOUT:
        case OP_BLEND_MIX:
        case OP_COLOR_WIP_MOVE_TO_MASK: use_paint(painter, shelf, opcode, count > 0 ? args.commands[operands] : 0); break;
        case OP_BACKGROUND_OVER: {
            float4 color = as_float4(vload4(0, args.commands + operands));
            EACH_COLUMN painter->pixels[column] = behind(painter->pixels[column], color, 1.0f);
            break;
        }
        case OP_SURFACE_COMPOSITE: finishes = true; break;
        case OP_COLOR_ACC_TEST_OPACITY: may_hide = painter->depth == 0; break;
        case OP_GROUP_PUSH: push(sg, args, painter, shelf); break;
        case OP_GROUP_POP: pop(sg, args, painter, shelf, as_float(args.commands[operands])); break;
        }
    } while (get(command, COMMAND_LAST) == 0);
    bool hides = may_hide && is_opaque(sg, painter);
    return finishes ? FINISH : hides ? LEAVE_GROUPS : GO_ON;
}
