// cl_khr_subgroups and cl_intel_subgroups for NVIDIA, put ahead of a user's source.
// A warp is cut into subgroups of SKC_LANES lanes, which the back end defines.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define cl_khr_subgroups 1
#define cl_intel_subgroups 1
#define cl_intel_required_subgroup_size 1
#define intel_reqd_sub_group_size(lanes)

#define SKC_FUNCTION static inline __attribute__((always_inline, overloadable))

SKC_FUNCTION uint skc_item(void) {
    return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
}
SKC_FUNCTION uint skc_items(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

#define get_max_sub_group_size() ((uint)SKC_LANES)
#define get_sub_group_local_id() (skc_item() % SKC_LANES)
#define get_sub_group_id() (skc_item() / SKC_LANES)
#define get_sub_group_size() min((uint)SKC_LANES, skc_items() - get_sub_group_id() * SKC_LANES)
#define get_num_sub_groups() ((skc_items() + SKC_LANES - 1) / SKC_LANES)
#define get_enqueued_num_sub_groups() get_num_sub_groups()

// This subgroup's lanes in its warp.
SKC_FUNCTION uint skc_members(void) {
    return 0xFFFFFFFFu >> (32 - get_sub_group_size()) << (skc_item() % 32 - get_sub_group_local_id());
}

// Those of them that are here. Intel's shuffles need no others.
SKC_FUNCTION uint skc_present(void) {
    uint active;
    __asm__ volatile("activemask.b32 %0;" : "=r"(active));
    return active & skc_members();
}

SKC_FUNCTION void skc_barrier(uint flags) { __asm__ volatile("bar.warp.sync %0;" : : "r"(skc_members()) : "memory"); }
SKC_FUNCTION void skc_barrier(uint flags, uint scope) { skc_barrier(flags); }
#define sub_group_barrier skc_barrier

SKC_FUNCTION uint skc_take(uint value, uint from, uint members) {
    uint result;
    __asm__ volatile("shfl.sync.idx.b32 %0, %1, %2, %3, %4;"
                     : "=r"(result)
                     : "r"(value), "r"(from), "r"((32 - SKC_LANES) << 8 | 31), "r"(members));
    return result;
}

#define SKC_TAKE(T, taken) SKC_FUNCTION T skc_take(T value, uint from, uint members) { return taken; }
#define SKC_TAKE_VECTORS(T) \
    SKC_TAKE(T##2, (T##2)(skc_take(value.lo, from, members), skc_take(value.hi, from, members))) \
    SKC_TAKE(T##3, (T##3)(skc_take(value.xy, from, members), skc_take(value.z, from, members))) \
    SKC_TAKE(T##4, (T##4)(skc_take(value.lo, from, members), skc_take(value.hi, from, members))) \
    SKC_TAKE(T##8, (T##8)(skc_take(value.lo, from, members), skc_take(value.hi, from, members))) \
    SKC_TAKE(T##16, (T##16)(skc_take(value.lo, from, members), skc_take(value.hi, from, members)))
#define SKC_TAKE_WIDENED(T) SKC_TAKE(T, (T)skc_take((uint)value, from, members)) SKC_TAKE_VECTORS(T)
#define SKC_TAKE_AS(T, Bits) SKC_TAKE(T, as_##T(skc_take(as_##Bits(value), from, members))) SKC_TAKE_VECTORS(T)

SKC_TAKE_VECTORS(uint)
SKC_TAKE_WIDENED(char) SKC_TAKE_WIDENED(uchar) SKC_TAKE_WIDENED(short) SKC_TAKE_WIDENED(ushort) SKC_TAKE_WIDENED(int)
SKC_TAKE_AS(float, uint) SKC_TAKE_AS(long, uint2) SKC_TAKE_AS(ulong, uint2) SKC_TAKE_AS(double, uint2)

#define sub_group_broadcast(value, lane) skc_take(value, (uint)(lane), skc_members())
#define intel_sub_group_shuffle(value, from) skc_take(value, (uint)(from), skc_present())
#define intel_sub_group_shuffle_xor(value, bits) intel_sub_group_shuffle(value, get_sub_group_local_id() ^ (bits))
#define intel_sub_group_shuffle_down(current, next, delta) skc_take_pair(current, next, get_sub_group_local_id() + (delta))
#define intel_sub_group_shuffle_up(previous, current, delta) \
    skc_take_pair(previous, current, get_sub_group_local_id() + SKC_LANES - (delta))

#define SKC_PAIR(T) \
    SKC_FUNCTION T skc_take_pair(T first, T second, uint from) { \
        uint members = skc_present(); \
        T low = skc_take(first, from, members), high = skc_take(second, from, members); \
        return from < SKC_LANES ? low : high; \
    }

// The same tree as on the model, so that floats round alike.
#define SKC_SCAN(T, name, joined, identity) \
    SKC_FUNCTION T skc_inclusive_##name(T a) { \
        for (uint by = 1; by < SKC_LANES; by *= 2) { \
            T b = skc_take(a, get_sub_group_local_id() - by, skc_members()); \
            a = get_sub_group_local_id() >= by ? (T)(joined) : a; \
        } \
        return a; \
    } \
    SKC_FUNCTION T skc_exclusive_##name(T a) { \
        T before = skc_take(skc_inclusive_##name(a), get_sub_group_local_id() - 1, skc_members()); \
        return get_sub_group_local_id() == 0 ? (T)(identity) : before; \
    } \
    SKC_FUNCTION T skc_reduce_##name(T a) { return sub_group_broadcast(skc_inclusive_##name(a), get_sub_group_size() - 1); }

#define SKC_TYPE(T, lowest, highest) \
    SKC_PAIR(T) SKC_PAIR(T##2) SKC_PAIR(T##3) SKC_PAIR(T##4) SKC_PAIR(T##8) SKC_PAIR(T##16) \
    SKC_SCAN(T, add, a + b, 0) SKC_SCAN(T, least, min(a, b), highest) SKC_SCAN(T, most, max(a, b), lowest)

SKC_TYPE(char, CHAR_MIN, CHAR_MAX) SKC_TYPE(uchar, 0, UCHAR_MAX)
SKC_TYPE(short, SHRT_MIN, SHRT_MAX) SKC_TYPE(ushort, 0, USHRT_MAX)
SKC_TYPE(int, INT_MIN, INT_MAX) SKC_TYPE(uint, 0, UINT_MAX)
SKC_TYPE(long, LONG_MIN, LONG_MAX) SKC_TYPE(ulong, 0, ULONG_MAX)
SKC_TYPE(float, -INFINITY, INFINITY) SKC_TYPE(double, -INFINITY, INFINITY)

#define sub_group_reduce_add skc_reduce_add
#define sub_group_reduce_min skc_reduce_least
#define sub_group_reduce_max skc_reduce_most
#define sub_group_scan_inclusive_add skc_inclusive_add
#define sub_group_scan_inclusive_min skc_inclusive_least
#define sub_group_scan_inclusive_max skc_inclusive_most
#define sub_group_scan_exclusive_add skc_exclusive_add
#define sub_group_scan_exclusive_min skc_exclusive_least
#define sub_group_scan_exclusive_max skc_exclusive_most
#define sub_group_any(vote) skc_reduce_most((int)((vote) != 0))
#define sub_group_all(vote) skc_reduce_least((int)((vote) != 0))

// A block is rows of the subgroup's width: a vector's upper half lies so many rows after its lower half.
#define SKC_BLOCK(T, suffix, whole, part, rows) \
    SKC_FUNCTION T##whole intel_sub_group_block_read##suffix##whole(global const T *block) { \
        return (T##whole)(intel_sub_group_block_read##suffix##part(block), intel_sub_group_block_read##suffix##part(block + rows * SKC_LANES)); \
    } \
    SKC_FUNCTION void intel_sub_group_block_write##suffix##whole(global T *block, T##whole value) { \
        intel_sub_group_block_write##suffix##part(block, value.lo); \
        intel_sub_group_block_write##suffix##part(block + rows * SKC_LANES, value.hi); \
    }
#define SKC_BLOCKS(T, suffix) \
    SKC_FUNCTION T intel_sub_group_block_read##suffix(global const T *block) { return block[get_sub_group_local_id()]; } \
    SKC_FUNCTION void intel_sub_group_block_write##suffix(global T *block, T value) { block[get_sub_group_local_id()] = value; } \
    SKC_BLOCK(T, suffix, 2, , 1) SKC_BLOCK(T, suffix, 4, 2, 2) SKC_BLOCK(T, suffix, 8, 4, 4)

SKC_BLOCKS(uint, ) SKC_BLOCKS(uint, _ui) SKC_BLOCKS(ushort, _us) SKC_BLOCKS(uchar, _uc) SKC_BLOCKS(ulong, _ul)
