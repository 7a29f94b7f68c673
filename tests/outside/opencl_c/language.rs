//! The language gives the values that the specification calls for, in both modes and at every width.

use serde_json::json;

use super::{CLANG, Launch};
use crate::Suite;

/// The name, what comes before the kernel, its body, and `out` after 4 work-items `i` have run it.
#[rustfmt::skip]
const CASES: &[(&str, &str, &str, [i32; 4])] = &[
    ("loops_that_lanes_leave_one_by_one", "", "int s = 0; for (int k = 0;; k++) { if (k == 1) continue; s += k; if (k >= i) break; } out[i] = s;", [0, 2, 2, 5]),
    ("lanes_meet_again_after_continue", "", "int k = 0, s = 0; while (k < 3) { s += sub_group_reduce_add(1); if (k++ == i) continue; s += 10; } out[i] = s;", [32, 32, 32, 42]),
    ("early_returns", "int f(int x) { for (int k = 0; k < 3; k++) if (k == x) return 10 * k; return -1; }", "out[i] = f(i) + sub_group_reduce_max(i);", [3, 13, 23, 2]),
    ("switches", "", "switch ((long)i << 32) { case 0: out[i] = 5; case 1L << 32: out[i] += 1; break; case 3L << 32: return; default: out[i] = 9; }", [6, 1, 9, 0]),
    ("a_jump_into_a_loop", "", "int k = 0, s = 0; if (i & 1) goto in; for (; k < 3; k++) { s += i * 100; in: s += i + 1; } out[i] = s;", [3, 206, 609, 612]),
    ("short_circuits", "", "out[i] = i > 0 && (i == 3 || out[i] / (i - 3) == 1) ? 7 : -i;", [0, -1, -2, 7]),
    ("structs_by_value", "typedef struct { char a; long b; float2 c; } S; S f(S s) { s.b += s.a; s.a = 0; return s; }", "S s = {i - 1, 1L << 40, 0}, t = f(s); out[i] = s.a + (int)t.b + (t.b >> 40);", [-2, 1, 3, 5]),
    ("packed_structs_and_unions", "struct __attribute__((packed)) P { char a; int b; }; union U { struct P p; uchar bytes[8]; };", "union U u = {{1, 0x05040302}}; out[i] = u.bytes[i + 1];", [2, 3, 4, 5]),
    ("padding_is_copied_quietly", "typedef struct { char a; short b; } S;", "local S l[4]; S s; s.a = i; s.b = 1; l[i] = s; ((global S *)out)[i] = l[i];", [65536, 65537, 65538, 65539]),
    ("pointers_to_private_memory", "void add(int *p, int x) { *p += x; }", "int a = 1, b[2] = {10, 20}; add(i & 1 ? &a : b + i / 2, 100); out[i] = a + b[0] - b[1];", [91, 91, -109, 91]),
    ("byte_offsets", "", "global char *p = (global char *)(out - 1); *(global short *)((ulong)p + 4 * i + 6) = &out[i] - out;", [0, 65536, 131072, 196608]),
    ("constants", "constant short table[2][2] = {{1, -2}, {3, -4}};", "out[i] = table[i / 2][i % 2] + \"abcd\"[i];", [98, 96, 102, 96]),
    ("program_variables", "global int g[2] = {7, 8}; constant int c[2] = {1, 2}; constant int *global p = &c[1];", "atomic_add(g, 1); out[i] = g[1] + *p;", [10; 4]),
    ("constant_places_in_variables", "constant short rows[2][3] = {{1, 2, 3}, {4, 5, 6}}; constant struct { int a[2], b; } s = {{7, 8}, 9}; constant short *global p = &rows[1][1];", "local int2 l[2][2]; if (i == 0) { l[0][1] = 3; l[1][0] = 4; } barrier(CLK_LOCAL_MEM_FENCE); out[i] = i == 0 ? rows[0][2] + 10 * *p : i == 1 ? s.a[1] : i == 2 ? l[0][i - 1].y : ((constant char *)rows)[6];", [53, 8, 3, 4]),
    ("generic_pointers", "int get(int *p) { return *p; }", "local int l[4]; l[i] = 20; int own = 30; out[i] = 10; out[i] = get(i == 0 ? (int *)(out + i) : i == 1 ? (int *)(l + i) : (int *)&own);", [10, 20, 30, 30]),
    ("a_large_initialiser", "", "struct { int a[100]; int *p; } s = {{1, 2, 3}, &i}, t = s; out[i] = t.a[i] + *t.p;", [1, 3, 5, 3]),
    ("vectors", "", "int4 v = (int4)(1, 2, 3, 4).wzyx; v.odd = -v.hi; v[i] += 10; float3 f = convert_float3(v.xyz); out[i] = f.x + f.y + f.z + as_uchar4(v.w).y;", [269, 269, 269, 4]),
    ("narrow_and_wide_integers", "", "char c = 126 + i; ulong u = 0xFFFFFFFFul * (i + 1); out[i] = c / 3 + (int)(u >> 32) + (int)(-(long)u % 7);", [39, 37, -42, -44]),
    ("half_and_double", "\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n", "half h = 2048; h += (half)i; double d = 1e15 + i; out[i] = h + (d - 1e15);", [2048, 2049, 2052, 2055]),
    ("saturation", "", "out[i] = i == 0 ? mad_sat(-1967877, -51 - i, -1082270222) : i == 1 ? mad_sat(1023u, 3816747u, 4294837690u) : i == 2 ? mad_sat(-1L << 43, 1L << 20, -5L) >> 32 : convert_uint_sat(NAN + i);", [-981908495, -1, i32::MIN, 0]),
    ("atomics", "", "local long l; local int m; if (i == 0) l = m = 0; barrier(CLK_LOCAL_MEM_FENCE); atom_add(&l, 1L << 31); atomic_min(&m, -i); barrier(CLK_LOCAL_MEM_FENCE); out[i] = (l >> 32) * m;", [-6; 4]),
    ("atomics_of_opencl_2", "", "global atomic_int *a = (global atomic_int *)out + i; atomic_store(a, i); int e = 1; atomic_compare_exchange_strong(a, &e, 9); atomic_fetch_add(a, atomic_load(a));", [0, 18, 4, 6]),
    ("collectives_in_a_short_subgroup", "", "out[i] = sub_group_scan_exclusive_add(i + 1) + 10 * sub_group_broadcast((long)i << 32, 2) / (1L << 32) + 100 * sub_group_reduce_min(i + 1.5f) + sub_group_all(i < 4);", [171, 172, 174, 177]),
    ("collectives_of_the_active_lanes", "", "if (i > 0) out[i] = sub_group_non_uniform_scan_inclusive_add(i) + 10 * sub_group_elect() + 100 * sub_group_ballot(i != 2).x + 10000 * sub_group_broadcast_first(i); out[i] += sub_group_shuffle_xor(i, 1) + (i ? sub_group_non_uniform_all(i) - 1 : 0);", [1, 11011, 11006, 11008]),
    ("address_spaces", "int where(int *p) { return (to_global(p) ? 1 : 0) + (to_local(p) ? 2 : 0) + (to_private(p) ? *to_private(p) : 0) + 10 * (get_fence(p) == CLK_LOCAL_MEM_FENCE); }", "local int l[1]; int own = 4; out[i] = where(i == 0 ? (int *)out : i == 1 ? (int *)l : i == 2 ? (int *)&own : (int *)0);", [1, 12, 4, 0]),
    ("clusters", "", "if (i != 2) out[i] = sub_group_clustered_reduce_add(i + 1, 2) + 10 * sub_group_clustered_reduce_max(i + 0.5f, 4) + 100 * sub_group_clustered_reduce_logical_or(i == 0, 2);", [138, 138, 0, 39]),
    ("rotations", "", "out[i] = sub_group_clustered_rotate(i, 1, 4) + 10 * sub_group_clustered_rotate(i, 3, 2);", [11, 2, 33, 20]),
    ("products_and_logic", "", "out[i] = sub_group_non_uniform_scan_inclusive_mul(i + 2) + 1000 * sub_group_non_uniform_reduce_xor(1 << i) + 100000 * sub_group_non_uniform_scan_exclusive_logical_and(i < 1) - sub_group_non_uniform_reduce_mul(2.0f);", [114986, 114990, 15008, 15104]),
    ("ballots", "", "uint4 b = sub_group_ballot(i & 1); out[i] = sub_group_ballot_exclusive_scan(b) + 10 * sub_group_ballot_bit_count(b) + 100 * sub_group_inverse_ballot(b) + 1000 * (sub_group_ballot_find_msb(b) + sub_group_ballot_find_lsb(b) + sub_group_ballot_bit_extract(b, 3)) + 10000 * get_sub_group_gt_mask().x + sub_group_non_uniform_all_equal(i) - sub_group_non_uniform_all_equal(b.x);", [145019, 125119, 85020, 5120]),
    ("negative_and_far_indices", "", "global int *end = out + 4, *far = out + (1L << 33); end[i - 4] = i; far[i - (1L << 33)] += 10; (out - 1000000000)[i + 1000000000] += 100;", [110, 111, 112, 113]),
    ("private_arrays", "", "int2 a[4]; for (int k = 0; k < 4; k++) a[k] = (int2)(k, i); for (int k = 0; k < 4; k++) if (k > i) a[k] = a[k].yx; out[i] = a[3].x + 10 * a[i].x + 100 * a[3 - i].y;", [300, 211, 222, 333]),
    ("strided_copies", "", "local int l[2]; out[i] = i + 1; barrier(CLK_GLOBAL_MEM_FENCE); event_t e = async_work_group_strided_copy(l, out + 1, 2, 2, 0); wait_group_events(1, &e); out[i] = l[i / 2];", [2, 2, 4, 4]),
    ("an_undefined_value_that_decides_nothing", "", "int2 v; v.x = i; int u; int2 w = sub_group_broadcast(v.y, 0) & 0; out[i] = v.x + w.x + select(u, 1, 1);", [1, 2, 3, 4]),
];

pub fn add(suite: &mut Suite) {
    for &(name, head, body, expected) in CASES {
        suite.add(format!("opencl_c::language::{name}"), &[CLANG], move || {
            let extensions = "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n";
            let source = format!(
                "{extensions}{head}\nkernel void k(global int *out) {{ int i = get_global_id(0);\n{body} }}"
            );
            let launch = Launch::new(&source, &[4, 4], "<size=16 fill=0 dump>");
            for options in ["--subgroup-size 8", "--fast", "--seed 2 --subgroup-size 32"] {
                assert_eq!(
                    launch.after(&format!("{options} --build-options -cl-std=CL2.0"))["out"],
                    json!(expected),
                    "{options}"
                );
            }
        });
    }
    suite.add("opencl_c::language::arguments_of_every_kind", &[CLANG], arguments_of_every_kind);
    suite.add("opencl_c::language::ragged_ranges", &[CLANG], ragged_ranges);
    suite.add("opencl_c::language::work_group_collectives", &[CLANG], work_group_collectives);
    suite.add("opencl_c::language::printf", &[CLANG], printf);
}

fn arguments_of_every_kind() {
    let source = "typedef struct { int a, b, c; } S;
        kernel void k(char c, long l, float3 v, S s, constant short *t, global int *none, local int *scratch, global char *out) {
            scratch[1] = s.b++; out[0] = c; out[1] = l >> 40; out[2] = v.z; out[3] = scratch[1] + s.b; out[4] = t[2] + !none; }";
    let arguments = "<size=1> -3 <size=8 hex> 0x70000000000 <size=16> 1 2 3.5 0 <size=12 int> 4 5 6 <size=6 range=7:1:9> <null> <size=8> <size=5 noinit dump>";
    assert_eq!(Launch::new(source, &[1, 1], arguments).after("")["out"], json!([-3, 7, 3, 11, 10]));
    Launch::new(&source.replace("out[4]", "out[5]"), &[1, 1], arguments)
        .skc("run k.sim")
        .expect(1, "out[5], in an array of 5");
    Launch::new(&source.replace("!none", "*none"), &[1, 1], arguments)
        .skc("run k.sim")
        .expect(1, "load through a null pointer");
    let copy = "kernel void k(global int *a, global int *b) { *b = *a; }";
    Launch::new(copy, &[1, 1], "<size=4 wo> 1 <size=4> 2")
        .skc("run k.sim")
        .expect(1, "load from a write-only buffer at a[0]");
    Launch::new(copy, &[1, 1], "<size=4> 1 <size=4 ro> 2")
        .skc("run k.sim")
        .expect(1, "store to a read-only buffer at b[0]");
}

fn ragged_ranges() {
    let source = "kernel void k(global int *out) { barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_linear_id()] = 100 * get_local_size(0) + 10 * get_num_sub_groups() + get_local_id(1); }";
    let launch = Launch::new(source, &[7, 2, 1, 5, 2, 1], "<size=56 fill=0>");
    let row = |y: i32| [520, 520, 520, 520, 520, 210, 210].map(|value| value + y);
    assert_eq!(
        launch.after("--subgroup-size 8 --build-options -cl-std=CL2.0")["out"],
        json!([row(0), row(1)].concat())
    );
}

fn work_group_collectives() {
    let source = "kernel void k(global int4 *out) { int i = get_local_id(0) + 5 * get_local_id(1);
        out[i] = (int4)(work_group_scan_exclusive_add(i), work_group_reduce_max(-i - 0.5f) * 2, work_group_broadcast((long)i, 3, 2),
            work_group_any(i == 19) + 2 * work_group_all(i < 19) + 4 * work_group_scan_inclusive_min(10 - i)); }";
    let expected = Vec::from_iter((0..20).flat_map(|i| [i * (i - 1) / 2, -1, 13, 1 + 4 * (10 - i)]));
    let launch = Launch::new(source, &[5, 4, 1, 5, 4, 1], "<size=320 noinit>");
    assert_eq!(launch.after("--subgroup-size 8 --build-options -cl-std=CL2.0")["out"], json!(expected));
}

fn printf() {
    let source = r#"kernel void k() { int i = get_global_id(0); printf("%s %+03d %.1v2hlf %lx\n", i ? "one" : "none", i, (float2)(i, 0.25f), 1ul << 40); }"#;
    let ran = Launch::new(source, &[2, 2], "").skc("run k.sim");
    assert_eq!(ran.out, "none +00 0.0,0.2 10000000000\none +01 1.0,0.2 10000000000\n");
}
