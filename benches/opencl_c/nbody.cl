// One step of gravity between all pairs of bodies.
kernel void nbody(global const float4 *bodies, global float4 *pulls, uint count) {
    float4 own = bodies[get_global_id(0)], pull = 0;
    for (uint other = 0; other < count; other++) {
        float4 towards = bodies[other] - own;
        float closeness = rsqrt(towards.x * towards.x + towards.y * towards.y + towards.z * towards.z + 0.01f);
        pull += towards * (bodies[other].w * closeness * closeness * closeness);
    }
    pulls[get_global_id(0)] = pull;
}
