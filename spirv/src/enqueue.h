// Put ahead of a source that enqueues. llvm-spirv 15 crashes on a null queue, and on a range whose sizes
// are not in an array of just their number.
#if __OPENCL_C_VERSION__ >= 200
queue_t skc_null_queue(void);
#undef CLK_NULL_QUEUE
#define CLK_NULL_QUEUE skc_null_queue()

static ndrange_t skc_range(uint dimensions, const size_t *offset, const size_t *size, const size_t *group) {
    ndrange_t range = {dimensions};
    for (uint axis = 0; axis < dimensions; axis++) {
        range.globalWorkOffset[axis] = offset ? offset[axis] : 0;
        range.globalWorkSize[axis] = size[axis];
        range.localWorkSize[axis] = group ? group[axis] : 0;
    }
    return range;
}

#define SKC_RANGE static inline __attribute__((overloadable)) ndrange_t skc_range_of
SKC_RANGE(uint n, const size_t *size) { return skc_range(n, 0, size, 0); }
SKC_RANGE(uint n, const size_t *size, const size_t *group) { return skc_range(n, 0, size, group); }
SKC_RANGE(uint n, const size_t *offset, const size_t *size, const size_t *group) { return skc_range(n, offset, size, group); }
#define ndrange_2D(...) skc_range_of(2, __VA_ARGS__)
#define ndrange_3D(...) skc_range_of(3, __VA_ARGS__)
#endif
