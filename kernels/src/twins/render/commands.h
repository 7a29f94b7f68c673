// Running a styling's commands on the tile's pixels.

// What the tile does after a list.
typedef enum { GO_ON, LEAVE_GROUPS, FINISH } Next;

SKC_INLINE float cover_of(int area, bool even_odd) {
    int covered = even_odd ? FULL_AREA - (int)abs(((int)abs(area) & (2 * FULL_AREA - 1)) - FULL_AREA)
                           : min((int)abs(area), FULL_AREA);
    return (float)covered * (1.0f / FULL_AREA);
}

SKC_INLINE void take_cover(Subgroup sg, Args args, Painter *painter, Shelf shelf, Area area, bool even_odd) {
    int sum = area.entering;
    EACH_COLUMN {
        if (area.has_edges)
            sum += args.edges[IN_TILE];
        shelf.cover[OWN] = cover_of(sum, even_odd);
    }
    painter->is_flat &= !area.has_edges;
}

SKC_INLINE void blend_over(Subgroup sg, Painter *painter, Shelf shelf) {
    EACH_COLUMN {
        float4 paint = painter->is_shaded ? color_at(shelf.shades, OWN) : painter->paint;
        set_color(shelf.pixels, OWN, behind(color_at(shelf.pixels, OWN), paint, shelf.cover[OWN]));
    }
}

// The rarer commands that use the paint.
SKC_INLINE void use_paint(Subgroup sg, Painter *painter, Shelf shelf, uint opcode, uint choice) {
    shade(sg, painter, shelf);
    EACH_COLUMN {
        float4 pixel = color_at(shelf.pixels, OWN), color = color_at(shelf.shades, OWN);
        float cover = shelf.cover[OWN];
        if (opcode == OP_BLEND_PLUS) {
            pixel = added(pixel, color, lesser(cover, pixel.w));
        } else if (opcode == OP_BLEND_MULTIPLY) {
            pixel.xyz *= 1.0f - cover * (color.w - color.xyz);
        } else if (opcode == OP_BLEND_KNOCKOUT) {
            float fresh = (1.0f - shelf.accumulator[OWN]) * cover;
            shelf.accumulator[OWN] += fresh;
            pixel = added(pixel, color, fresh);
        } else if (opcode == OP_BLEND_MIX) {
            pixel = in_front(pixel, color, cover, choice);
        } else {
            shelf.mask[OWN] = mask_of(color, choice) * cover;
        }
        set_color(shelf.pixels, OWN, pixel);
    }
}

SKC_INLINE bool is_opaque(Subgroup sg, Shelf shelf) {
    uint bits = 0;
    EACH_COLUMN bits |= as_uint(color_at(shelf.pixels, OWN).w);
    return !sg_any(sg, bits != 0);
}

// Runs the list that starts at `next`.
SKC_INLINE Next run_commands(Subgroup sg, Args args, Painter *painter, Shelf shelf, Area area, uint next) {
    bool may_hide = false, finishes = false;
    uint command;
    do {
        command = args.commands[next];
        uint opcode = get(command, COMMAND_OPCODE), operands = next + 1, count = get(command, COMMAND_OPERANDS);
        next = operands + count;
        switch (opcode) {
        case OP_COVER_NONZERO: take_cover(sg, args, painter, shelf, area, false); break;
        case OP_COVER_EVENODD: take_cover(sg, args, painter, shelf, area, true); break;
        case OP_COVER_CRISP: EACH_COLUMN shelf.cover[OWN] = shelf.cover[OWN] >= 0.5f ? 1.0f : 0.0f; break;
        case OP_COVER_ACCUMULATE:
            EACH_COLUMN shelf.accumulator[OWN] += (1.0f - shelf.accumulator[OWN]) * shelf.cover[OWN];
            break;
        case OP_COVER_MASK: EACH_COLUMN shelf.cover[OWN] *= shelf.mask[OWN]; break;
        case OP_COVER_WIP_ZERO: EACH_COLUMN shelf.cover[OWN] = 0.0f; break;
        case OP_COVER_ACC_ZERO: EACH_COLUMN shelf.accumulator[OWN] = 0.0f; break;
        case OP_COVER_MASK_ZERO: EACH_COLUMN shelf.mask[OWN] = 0.0f; break;
        case OP_COVER_MASK_ONE: EACH_COLUMN shelf.mask[OWN] = 1.0f; break;
        case OP_COVER_MASK_INVERT: EACH_COLUMN shelf.mask[OWN] = 1.0f - shelf.mask[OWN]; break;
        case OP_COVER_WIP_MOVE_TO_MASK: EACH_COLUMN shelf.mask[OWN] = shelf.cover[OWN]; break;
        case OP_COVER_ACC_MOVE_TO_MASK: EACH_COLUMN shelf.mask[OWN] = shelf.accumulator[OWN]; break;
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
        case OP_COLOR_ACC_ZERO: EACH_COLUMN set_color(shelf.pixels, OWN, CLEAR_PIXEL); break;
        case OP_BLEND_OVER: blend_over(sg, painter, shelf); break;
        case OP_BLEND_PLUS:
        case OP_BLEND_MULTIPLY:
        case OP_BLEND_KNOCKOUT:
        case OP_BLEND_MIX:
        case OP_COLOR_WIP_MOVE_TO_MASK: use_paint(sg, painter, shelf, opcode, count > 0 ? args.commands[operands] : 0); break;
        case OP_BACKGROUND_OVER: {
            float4 color = as_float4(vload4(0, args.commands + operands));
            EACH_COLUMN set_color(shelf.pixels, OWN, behind(color_at(shelf.pixels, OWN), color, 1.0f));
            break;
        }
        case OP_SURFACE_COMPOSITE: finishes = true; break;
        case OP_COLOR_ACC_TEST_OPACITY: may_hide = painter->depth == 0; break;
        case OP_GROUP_PUSH: push(sg, args, painter, shelf); break;
        case OP_GROUP_POP: pop(sg, args, painter, shelf, as_float(args.commands[operands])); break;
        }
    } while (get(command, COMMAND_LAST) == 0);
    bool hides = may_hide && is_opaque(sg, shelf);
    return finishes ? FINISH : hides ? LEAVE_GROUPS : GO_ON;
}
