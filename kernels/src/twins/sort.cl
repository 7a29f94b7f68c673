// One pass of a stable radix sort of 64-bit keys, by the digit of `bits` bits at `shift`.
//
// Nothing in it depends on the order of atomics, so every device gives the same bytes.

#include "skc/subgroups.h"
#include "skc/layout.h"

#define MAX_DIGITS (1 << SORT_MAX_BITS)

SKC_INLINE uint digit_of(uint2 key, uint shift, uint digits) {
    uint shifted = shift >= 32 ? key.hi >> shift : key.lo >> shift | key.hi << 1 << (31 - shift);
    return shifted & (digits - 1);
}

SKC_INLINE uint chunks_of(uint count) { return (count + SORT_CHUNK - 1) / SORT_CHUNK; }

// Counts each digit in one chunk.
SKC_KERNEL skc_kernel_sort_count(global const uint2 *keys, uint count, uint shift, uint bits,
                                 global uint *table SKC_PINS) {
    SKC_BEGIN(sg);
    SKC_LOCAL(uint, counts, MAX_DIGITS);
    uint digits = 1 << min(bits, SORT_MAX_BITS), start = sg.index * SORT_CHUNK;
    for (uint digit = 0; digit < digits; digit += 8)
        counts[digit + sg.lane] = 0;
    sg_barrier(sg);
    for (uint first = start; first < min(count, start + SORT_CHUNK); first += 8)
        if (sg.lane + first < count)
            atomic_add(counts + digit_of(keys[first + sg.lane], shift, digits), 1);
    sg_barrier(sg);
    for (uint digit = 0; digit < digits; digit += 8)
        table[sg.index * digits + digit + sg.lane] = counts[digit + sg.lane];
}

// For one digit in each lane, replaces each chunk's count by the sum of those before it.
SKC_KERNEL skc_kernel_sort_scan(global uint *table, uint count, uint bits SKC_PINS) {
    SKC_BEGIN(sg);
    uint digits = 1 << min(bits, SORT_MAX_BITS), chunks = chunks_of(count);
    uint sum = 0;
    for (uint chunk = 0; chunk < chunks; chunk++) {
        uint in_chunk = table[chunk * digits + sg.index * 8 + sg.lane];
        table[chunk * digits + sg.index * 8 + sg.lane] = sum;
        sum += in_chunk;
    }
    table[chunks * digits + sg.index * 8 + sg.lane] = sum;
}

// Moves one chunk's keys to their places.
SKC_KERNEL skc_kernel_sort_scatter(global const uint2 *keys, uint count, uint shift, uint bits,
                                   global const uint *table, global uint2 *sorted SKC_PINS) {
    SKC_BEGIN(sg);
    SKC_LOCAL(uint, places, MAX_DIGITS);
    uint digits = 1 << min(bits, SORT_MAX_BITS), start = sg.index * SORT_CHUNK;
    uint smaller = 0;
    for (uint digit = 0; digit < digits; digit += 8) {
        uint total = table[chunks_of(count) * digits + digit + sg.lane];
        uint up_to = sg_scan_inclusive_add(sg, total) + smaller;
        places[digit + sg.lane] = up_to - total + table[sg.index * digits + digit + sg.lane];
        smaller = sg_broadcast(sg, up_to, 7);
    }
    for (uint first = start; first < min(count, start + SORT_CHUNK); first += 8) {
        bool valid = sg.lane + first < count;
        uint2 key = valid ? keys[first + sg.lane] : 0;
        uint digit = valid ? digit_of(key, shift, digits) : NONE;
        uint rank = 0;
#pragma unroll
        for (uint back = 1; back < 8; back++)
            rank += (sg_shuffle(sg, digit, (sg.lane - back) & 7) == digit) & (sg.lane >= back);
        sg_barrier(sg);
        if (valid)
            sorted[places[digit] + rank] = key;
        sg_barrier(sg);
        if (valid)
            atomic_add(places + digit, 1);
    }
}
