// Subgroups for any OpenCL 1.2 device, and global atomics that replay can pin.
//
// The back end defines SKC_WIDTH, SKC_PACK (subgroups in a work-group, at most), one of SKC_NATIVE,
// SKC_PTX and SKC_EMULATED, and SKC_PINNED for a pinned replay. A kernel is written as
//
//     SKC_KERNEL skc_kernel_NAME(global uint *data, uint count SKC_PINS) {
//         SKC_BEGIN(sg);
//         SKC_LOCAL(int, sums, 16);
//
// A program of several large kernels can put each under #ifdef SKC_WANTS_NAME, to be built alone.
//
// Every lane must reach each sg_ function other than the atomics, shuffles too.

// A fused multiply-add rounds differently from the model.
#pragma OPENCL FP_CONTRACT OFF

#define SKC_INLINE static inline __attribute__((always_inline))

// min, max and clamp as the model has them: fmin and fmax treat zeros and NaNs as each device likes.
SKC_INLINE float lesser(float a, float b) { return a < b ? a : b; }
SKC_INLINE float greater(float a, float b) { return a > b ? a : b; }
SKC_INLINE float clamped(float value, float low, float high) { return lesser(greater(value, low), high); }

typedef struct {
    uint lane;
    // This subgroup's number in the launch, and in its work-group.
    uint index;
    uint slot;
#ifdef SKC_EMULATED
    local uint4 *scratch;
#endif
#ifdef SKC_PINNED
    global uint *pins;
#endif
} Subgroup;

#ifdef SKC_PINNED
#define SKC_PINS , global uint *skc_pins
#define SKC_BEGIN_PINS(sg) sg.pins = skc_pins
#else
#define SKC_PINS
#define SKC_BEGIN_PINS(sg)
#endif

#ifdef SKC_EMULATED
#define SKC_BEGIN_SCRATCH(sg) local uint4 skc_scratch[SKC_WIDTH]; sg.scratch = skc_scratch
#else
#define SKC_BEGIN_SCRATCH(sg)
#endif

#if SKC_PACK == 1
#define SKC_GROUP __attribute__((reqd_work_group_size(SKC_WIDTH, 1, 1)))
#define SKC_PLACE(sg) sg.lane = get_local_id(0); sg.index = get_group_id(0); sg.slot = 0
#else
#define SKC_GROUP
#define SKC_PLACE(sg) \
    sg.lane = get_local_id(0) % SKC_WIDTH; sg.index = get_global_id(0) / SKC_WIDTH; sg.slot = get_local_id(0) / SKC_WIDTH
#endif

#define SKC_BEGIN(sg) Subgroup sg; SKC_PLACE(sg); SKC_BEGIN_SCRATCH(sg); SKC_BEGIN_PINS(sg)

// A local array of this subgroup's own.
#define SKC_LOCAL(type, name, length) \
    local type name##_of_group[SKC_PACK * (length)]; local type *name = name##_of_group + sg.slot * (length)

#if defined(SKC_NATIVE)

#define SKC_KERNEL kernel SKC_GROUP __attribute__((intel_reqd_sub_group_size(SKC_WIDTH))) void

SKC_INLINE void sg_barrier(Subgroup sg) { sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }
SKC_INLINE uint sg_shuffle(Subgroup sg, uint value, uint from) { return intel_sub_group_shuffle(value, from); }
SKC_INLINE uint sg_broadcast(Subgroup sg, uint value, uint lane) { return sub_group_broadcast(value, lane); }
SKC_INLINE uint sg_scan_inclusive_add(Subgroup sg, uint value) { return sub_group_scan_inclusive_add(value); }
SKC_INLINE uint sg_scan_inclusive_max(Subgroup sg, uint value) { return sub_group_scan_inclusive_max(value); }
SKC_INLINE uint sg_ballot(Subgroup sg, bool condition) { return sub_group_reduce_add((uint)condition << sg.lane); }
SKC_INLINE bool sg_any(Subgroup sg, bool condition) { return sub_group_any(condition); }

#elif defined(SKC_PTX)

#define SKC_KERNEL kernel SKC_GROUP void

// A warp holds several subgroups, and each names only its own lanes as members.
SKC_INLINE uint sg_members(Subgroup sg) { return 0xFFFFFFFFu >> (32 - SKC_WIDTH) << sg.slot * SKC_WIDTH; }

SKC_INLINE void sg_barrier(Subgroup sg) { __asm__ volatile("bar.warp.sync %0;" : : "r"(sg_members(sg)) : "memory"); }

SKC_INLINE uint sg_shuffle(Subgroup sg, uint value, uint from) {
    uint result;
    __asm__ volatile("shfl.sync.idx.b32 %0, %1, %2, %3, %4;"
                     : "=r"(result)
                     : "r"(value), "r"(from), "r"((32 - SKC_WIDTH) << 8 | 31), "r"(sg_members(sg)));
    return result;
}

SKC_INLINE uint sg_broadcast(Subgroup sg, uint value, uint lane) { return sg_shuffle(sg, value, lane); }

SKC_INLINE uint sg_scan_inclusive_add(Subgroup sg, uint value) {
    for (uint by = 1; by < SKC_WIDTH; by *= 2) {
        uint other = sg_shuffle(sg, value, sg.lane - by);
        value += sg.lane >= by ? other : 0;
    }
    return value;
}

SKC_INLINE uint sg_scan_inclusive_max(Subgroup sg, uint value) {
    for (uint by = 1; by < SKC_WIDTH; by *= 2)
        value = max(value, sg_shuffle(sg, value, sub_sat(sg.lane, by)));
    return value;
}

SKC_INLINE uint sg_ballot(Subgroup sg, bool condition) {
    uint votes;
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, %2; }"
                     : "=r"(votes)
                     : "r"((uint)condition), "r"(sg_members(sg)));
    return (votes & sg_members(sg)) >> sg.slot * SKC_WIDTH;
}

SKC_INLINE bool sg_any(Subgroup sg, bool condition) { return sg_ballot(sg, condition) != 0; }

#elif defined(SKC_EMULATED)

#define SKC_KERNEL kernel SKC_GROUP void

SKC_INLINE void sg_barrier(Subgroup sg) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }

// Shows each lane's value to the others, after they have read the previous one.
SKC_INLINE void sg_publish(Subgroup sg, uint4 value) {
    sg_barrier(sg);
    sg.scratch[sg.lane] = value;
    sg_barrier(sg);
}

SKC_INLINE uint4 sg_shuffle4(Subgroup sg, uint4 value, uint from) {
    sg_publish(sg, value);
    return sg.scratch[from % SKC_WIDTH];
}

SKC_INLINE uint sg_shuffle(Subgroup sg, uint value, uint from) { return sg_shuffle4(sg, value, from).x; }
SKC_INLINE uint sg_broadcast(Subgroup sg, uint value, uint lane) { return sg_shuffle(sg, value, lane); }

SKC_INLINE uint sg_scan_inclusive_add(Subgroup sg, uint value) {
    sg_publish(sg, value);
    uint sum = 0;
#pragma unroll
    for (uint lane = 0; lane < SKC_WIDTH; lane++)
        sum += lane <= sg.lane ? sg.scratch[lane].x : 0;
    return sum;
}

SKC_INLINE uint sg_scan_inclusive_max(Subgroup sg, uint value) {
    sg_publish(sg, value);
#pragma unroll
    for (uint lane = 0; lane < SKC_WIDTH; lane++)
        value = max(value, lane <= sg.lane ? sg.scratch[lane].x : 0);
    return value;
}

SKC_INLINE uint sg_ballot(Subgroup sg, bool condition) {
    sg_publish(sg, (uint)condition);
    uint votes = 0;
#pragma unroll
    for (uint lane = 0; lane < SKC_WIDTH; lane++)
        votes |= sg.scratch[lane].x << lane;
    return votes;
}

SKC_INLINE bool sg_any(Subgroup sg, bool condition) { return sg_ballot(sg, condition) != 0; }

#else
#error "define SKC_NATIVE, SKC_PTX or SKC_EMULATED"
#endif

#if defined(SKC_NATIVE) || defined(SKC_PTX)
// Word by word, because PoCL 5 has no shuffle of vectors.
SKC_INLINE uint4 sg_shuffle4(Subgroup sg, uint4 value, uint from) {
    return (uint4)(sg_shuffle(sg, value.x, from), sg_shuffle(sg, value.y, from), sg_shuffle(sg, value.z, from),
                   sg_shuffle(sg, value.w, from));
}
#endif

// A hint that these words will be read soon. NVIDIA's compiler drops OpenCL's own.
SKC_INLINE void sg_prefetch(global const uint *words, uint count) {
#ifdef SKC_PTX
    for (uint word = 0; word < count; word += 8)
        __asm__ volatile("prefetch.global.L1 [%0];" : : "l"(words + word));
#else
    prefetch(words, (size_t)count);
#endif
}

SKC_INLINE float4 sg_shuffle4f(Subgroup sg, float4 value, uint from) {
    return as_float4(sg_shuffle4(sg, as_uint4(value), from));
}

// Under SKC_PINNED, swaps an atomic's result for the recorded one. Work-item i has its calls, three
// words each, from pins[2i] to pins[2i + 1]; the two end equal only if it made exactly those calls.
SKC_INLINE uint sg_pin(Subgroup sg, uint index, uint operand, uint result) {
#ifdef SKC_PINNED
    global uint *range = sg.pins + 2 * (sg.index * SKC_WIDTH + sg.lane);
    uint call = range[0];
    range[0] = call + 3;
    if (call < range[1] && sg.pins[call] == index && sg.pins[call + 1] == operand)
        return sg.pins[call + 2];
    range[1] = 0;
#endif
    return result;
}

SKC_INLINE uint sg_atomic_add(Subgroup sg, global uint *array, uint index, uint value) {
    return sg_pin(sg, index, value, atomic_add(array + index, value));
}

SKC_INLINE uint sg_atomic_or(Subgroup sg, global uint *array, uint index, uint value) {
    return sg_pin(sg, index, value, atomic_or(array + index, value));
}
