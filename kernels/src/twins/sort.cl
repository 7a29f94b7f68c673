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

// A GPU waits long for each load, unless it has asked for the later ones already. A branch
// would hold those back, so rows past the end repeat the last.
#define SCAN_AHEAD 32

// A hint that these words will be read soon.
SKC_INLINE void fetch_words(Subgroup sg, global const uint *words, uint count) {
    for (uint word = 8 * sg.lane; word < min(count, 4096u); word += 8 * 16)
        sg_prefetch(words + word, 8);
}

// Counts each digit in one chunk.
SKC_KERNEL skc_kernel_sort_count(global const uint2 *keys, uint count, uint chunk, uint ranges, uint bits,
                                 global uint *table SKC_PINS) {
    SKC_BEGIN(sg);
    SKC_LOCAL(uint, counts, MAX_DIGITS);
    uint digits = 1 << min(bits, SORT_MAX_BITS), start = sg.index * chunk;
    fetch_words(sg, (global const uint *)(keys + start), 2 * min(chunk, sub_sat(count, start)));
    for (uint digit = 0; digit < digits; digit += 16)
        counts[digit + sg.lane] = 0;
    sg_barrier(sg);
    for (uint first = start; first < min(count, start + chunk); first += 16)
        if (sg.lane + first < count)
            atomic_add(counts + digit_of(keys[first + sg.lane], ranges), 1);
    sg_barrier(sg);
    for (uint digit = 0; digit < digits; digit += 16)
        table[sg.index * digits + digit + sg.lane] = counts[digit + sg.lane];
}

// For one digit in each lane, replaces each chunk's count by the sum of those before it.
SKC_KERNEL skc_kernel_sort_scan(global uint *table, uint chunks, uint bits SKC_PINS) {
    SKC_BEGIN(sg);
    uint digits = 1 << min(bits, SORT_MAX_BITS), sum = 0;
    global uint *column = table + sg.index * 16 + sg.lane;
    for (uint first = 0; first < chunks; first += SCAN_AHEAD) {
        uint counts[SCAN_AHEAD];
#pragma unroll
        for (uint at = 0; at < SCAN_AHEAD; at++)
            counts[at] = column[min(first + at, chunks - 1) * digits];
#pragma unroll
        for (uint at = 0; at < SCAN_AHEAD; at++) {
            column[min(first + at, chunks) * digits] = sum;
            sum += first + at < chunks ? counts[at] : 0;
        }
    }
    column[chunks * digits] = sum;
}

// Moves one chunk's keys to their places.
SKC_KERNEL skc_kernel_sort_scatter(global const uint2 *keys, uint count, uint chunk, uint ranges, uint bits,
                                   global const uint *table, global uint2 *sorted SKC_PINS) {
    SKC_BEGIN(sg);
    SKC_LOCAL(uint, places, MAX_DIGITS);
    // In place of the port's shuffles, which cost two barriers each where subgroups are emulated.
    SKC_LOCAL(uint, seen, 16);
    uint digits = 1 << min(bits, SORT_MAX_BITS), start = sg.index * chunk;
    uint chunks = (count + chunk - 1) / max(chunk, 1u), smaller = 0;
    fetch_words(sg, table + chunks * digits, digits);
    fetch_words(sg, table + sg.index * digits, digits);
    fetch_words(sg, (global const uint *)(keys + start), 2 * min(chunk, sub_sat(count, start)));
    for (uint digit = 0; digit < digits; digit += 16) {
        uint total = table[chunks * digits + digit + sg.lane];
        uint up_to = sg_scan_inclusive_add(sg, total) + smaller;
        places[digit + sg.lane] = up_to - total + table[sg.index * digits + digit + sg.lane];
        smaller = sg_broadcast(sg, up_to, 15);
    }
    for (uint first = start; first < min(count, start + chunk); first += 16) {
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
