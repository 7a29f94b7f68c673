// Fifty chains of launches, each a thousand long.
void descend(global uint *count, uint depth) {
    atomic_inc(count);
    if (depth < 1000)
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{ descend(count, depth + 1); });
}

kernel void nested(global uint *count) { descend(count, 0); }
