// One pass of a stable radix sort of 64-bit keys, by a digit of at most `bits` bits, taken from `ranges` of each key.
//
// Nothing in it depends on the order of atomics, so every device gives the same bytes.

#include "skc/subgroups.h"
#include "skc/layout.h"

#define MAX_DIGITS (1 << SORT_MAX_BITS)

SKC_INLINE uint range_of(uint2 key, uint shift, uint bits) {
    uint shifted = shift >= 32 ? key.hi >> shift : key.lo >> shift | key.hi << 1 << (31 - shift);
    return shifted & ((1 << bits) - 1);
}

SKC_INLINE uint digit_of(uint2 key, uint ranges) {
    uint low_bits = get(ranges, DIGIT_LOW_BITS);
    return range_of(key, get(ranges, DIGIT_LOW_SHIFT), low_bits) |
           range_of(key, get(ranges, DIGIT_HIGH_SHIFT), get(ranges, DIGIT_HIGH_BITS)) << low_bits;
}

SKC_INLINE uint chunks_of(uint count) { return (count + SORT_CHUNK - 1) / SORT_CHUNK; }

// Counts each digit in one chunk.
SKC_KERNEL skc_kernel_sort_count(global const uint2 *keys, uint count, uint ranges, uint bits,
                                 global uint *table SKC_PINS) {
    SKC_BEGIN(sg);
    SKC_LOCAL(uint, counts, MAX_DIGITS);
    uint digits = 1 << min(bits, SORT_MAX_BITS), start = sg.index * SORT_CHUNK;
    for (uint digit = 0; digit < digits; digit += 16)
        counts[digit + sg.lane] = 0;
    sg_barrier(sg);
    for (uint first = start; first < min(count, start + SORT_CHUNK); first += 16)
        if (sg.lane + first < count)
            atomic_add(counts + digit_of(keys[first + sg.lane], ranges), 1);
    sg_barrier(sg);
    for (uint digit = 0; digit < digits; digit += 16)
        table[sg.index * digits + digit + sg.lane] = counts[digit + sg.lane];
}

// For one digit in each lane, replaces each chunk's count by the sum of those before it.
SKC_KERNEL skc_kernel_sort_scan(global uint *table, uint count, uint bits SKC_PINS) {
    SKC_BEGIN(sg);
    uint digits = 1 << min(bits, SORT_MAX_BITS), chunks = chunks_of(count);
    uint sum = 0;
    for (uint chunk = 0; chunk < chunks; chunk++) {
        uint in_chunk = table[chunk * digits + sg.index * 16 + sg.lane];
        table[chunk * digits + sg.index * 16 + sg.lane] = sum;
        sum += in_chunk;
    }
    table[chunks * digits + sg.index * 16 + sg.lane] = sum;
}

// Moves one chunk's keys to their places.
SKC_KERNEL skc_kernel_sort_scatter(global const uint2 *keys, uint count, uint ranges, uint bits,
                                   global const uint *table, global uint2 *sorted SKC_PINS) {
    SKC_BEGIN(sg);
    SKC_LOCAL(uint, places, MAX_DIGITS);
    // In place of the port's shuffles, which cost two barriers each where subgroups are emulated.
    SKC_LOCAL(uint, seen, 16);
    uint digits = 1 << min(bits, SORT_MAX_BITS), start = sg.index * SORT_CHUNK;
    uint smaller = 0;
    for (uint digit = 0; digit < digits; digit += 16) {
        uint total = table[chunks_of(count) * digits + digit + sg.lane];
        uint up_to = sg_scan_inclusive_add(sg, total) + smaller;
        places[digit + sg.lane] = up_to - total + table[sg.index * digits + digit + sg.lane];
        smaller = sg_broadcast(sg, up_to, 15);
    }
    for (uint first = start; first < min(count, start + SORT_CHUNK); first += 16) {
        bool valid = sg.lane + first < count;
        uint2 key = valid ? keys[first + sg.lane] : 0;
        uint digit = valid ? digit_of(key, ranges) : NONE;
        uint rank = 0;
        seen[sg.lane] = digit;
        sg_barrier(sg);
#pragma unroll
        for (uint other = 0; other < 15; other++)
            rank += (seen[other] == digit) & (other < sg.lane);
        if (valid)
            sorted[places[digit] + rank] = key;
        sg_barrier(sg);
        if (valid)
            atomic_add(places + digit, 1);
    }
}
