// Sharing out work evenly when each lane has a different number of items.

// All lanes' items, numbered lane after lane.
typedef struct {
    uint starts;
    uint total;
} Expansion;

// One item in each lane. Lanes beyond the total repeat the last item.
typedef struct {
    // The lane that the item came from, and its number among that lane's items.
    uint source;
    uint number;
    bool valid;
} Items;

SKC_INLINE Expansion expand(Subgroup sg, uint count) {
    uint ends = sg_scan_inclusive_add(sg, count);
    Expansion expansion = {ends - count, sg_broadcast(sg, ends, SKC_WIDTH - 1)};
    return expansion;
}

// The items from `first` on. An item belongs to the last lane that starts at or before it.
SKC_INLINE Items items(Subgroup sg, Expansion expansion, uint first) {
    uint item = min(sg.lane + first, expansion.total - 1);
    uint source = 0, start = 0;
#pragma unroll
    for (uint step = SKC_WIDTH / 2; step > 0; step /= 2) {
        uint further = source + step;
        uint probe = sg_shuffle(sg, expansion.starts, further);
        source = probe <= item ? further : source;
        start = probe <= item ? probe : start;
    }
    Items found = {source, item - start, sg.lane + first < expansion.total};
    return found;
}
