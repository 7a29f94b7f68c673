//! Each fault is found at its line and as its kind alone, and the same kernel without it is clean.

use super::{CLANG, Launch, findings};
use crate::Suite;

const HEAD: &str = "__attribute__((intel_reqd_sub_group_size(8)))
kernel void k(global uint *out, global uint *unset, global uint *ring, global uint *counters) {
    local uint shared[16];
    uint item = get_global_id(0), lane = get_sub_group_local_id(), group = get_group_id(0);
";
const ARGUMENTS: &str = "<size=128 fill=0> <size=128 noinit> <size=16 range=0:1:3> <size=8> 0 4";
const POOL: &str = "[[pool]]\nblocks = 'out'\nblock-words = 8\nids = 'ring'\ncounters = 'counters'\n";
const TAKE: &str = "uint block = sub_group_broadcast(lane == 0 ? ring[atomic_inc(counters) % 4] : 0, 0);";

/// The name, the kind, the global and local size, and the body. The fault's line ends in `//`. Of each
/// `[[faulty|sound]]` the kernel has the first part, and its look-alike the second.
#[rustfmt::skip]
const FAULTS: &[(&str, &str, [u32; 2], &str)] = &[
    ("01_global_past_the_end", "out-of-bounds", [32, 8], "out[item[[ + 1|]]] = 1; //"),
    ("02_local_past_the_end", "out-of-bounds", [8, 8], "shared[lane + [[9|8]]] = 1; //"),
    ("03_write_into_a_neighbours_block", "pool-foreign-write", [8, 8], "TAKE \n out[block * 8 + lane[[ + 1|]]] = 1; //"),
    ("04_unwritten_local", "uninitialized", [8, 8], "if (lane < [[7|8]]) shared[lane] = 1; \n out[item] = shared[lane]; //"),
    ("05_unwritten_global", "uninitialized", [8, 8], "uint value = unset[item]; \n if ([[value|item]] > 3) out[item] = 1; //"),
    ("06_race_between_groups", "data-race", [16, 8], "out[ [[lane|item]] ] = item; //"),
    ("06_race_between_subgroups", "data-race", [16, 16], "if (item < 8) shared[item] = 1; [[|barrier(CLK_LOCAL_MEM_FENCE);]] \n if (item >= 8) out[item] = shared[lane]; //"),
    ("07_lanes_pass_local_data", "lockstep-dependence", [8, 8], "shared[lane] = 1; [[|sub_group_barrier(CLK_LOCAL_MEM_FENCE);]] \n out[item] = shared[lane ^ 1]; //"),
    ("08_lanes_pass_global_data", "lockstep-dependence", [8, 8], "out[lane] = 1; [[|sub_group_barrier(CLK_GLOBAL_MEM_FENCE);]] \n out[8 + lane] = out[7 - lane]; //"),
    ("09_divergent_broadcast", "divergent-collective", [16, 8], "if ([[lane|group]] < 1) \n out[item] = sub_group_broadcast(item, 0); //"),
    ("10_varying_broadcast_index", "bad-lane-index", [8, 8], "out[item] = [[sub_group_broadcast|intel_sub_group_shuffle]](item, lane ^ 1); //"),
    ("11_broadcast_from_no_lane", "bad-lane-index", [8, 8], "out[item] = sub_group_broadcast(item, [[8|7]]); //"),
    ("12_divergent_scan", "divergent-collective", [16, 8], "for (uint turn = 0; turn <= [[lane|group]]; turn++) \n out[item] += sub_group_scan_inclusive_add(turn); //"),
    ("13_barrier_that_lanes_miss", "barrier-divergence", [16, 8], "if ([[lane|group]] == 1) return; \n barrier(CLK_LOCAL_MEM_FENCE); //"),
    ("13_barrier_that_a_subgroup_misses", "barrier-divergence", [16, 16], "if (item < [[8|16]]) \n barrier(CLK_LOCAL_MEM_FENCE); //"),
    ("14_divergent_subgroup_barrier", "divergent-collective", [16, 16], "if ([[lane|get_sub_group_id()]] == 1) \n sub_group_barrier(CLK_LOCAL_MEM_FENCE); //"),
    ("15_spin_on_a_later_group", "no-progress", [16, 8], "if (item == [[8|0]]) atomic_inc(out); \n if (item == [[0|8]]) \n while (atomic_add(out, 0) == 0) {} //"),
    ("16_lock_contended_by_lanes", "no-progress", [8, 8], "if (lane < [[8|1]]) { \n while (atomic_cmpxchg(out, 0, 1) != 0) {} // \n atomic_xchg(out, 0); }"),
    ("17_order_of_atomics", "order-dependence", [16, 8], "uint place = atomic_inc(out + 31); // \n out[place] = [[item|place]];"),
    ("18_block_freed_twice", "pool-double-free", [8, 8], "TAKE for (int turn = 0; turn < [[2|1]] && lane == 0; turn++) \n ring[atomic_inc(counters + 1) % 4] = block; //"),
    ("19_ring_overrun", "pool-overrun", [8, 8], "if (lane < [[5|4]]) \n unset[lane] = ring[atomic_inc(counters) % 4]; //"),
    ("20_use_of_a_freed_block", "pool-use-after-free", [8, 8], "TAKE if (lane == [[0|8]]) ring[atomic_inc(counters + 1) % 4] = block; \n unset[lane] = out[block * 8 + lane]; //"),
    ("21_flag_without_a_fence", "data-race", [16, 8], "if (item == 0) { out[1] = 7; [[|mem_fence(CLK_GLOBAL_MEM_FENCE);]] atomic_xchg(out, 1); } \n if (item == 8 && atomic_add(out, 0)) { [[|mem_fence(CLK_GLOBAL_MEM_FENCE);]] \n out[2] = out[1]; } //"),
    ("last_group_without_a_fence", "data-race", [32, 16], "out[item] = 1; barrier([[CLK_LOCAL_MEM_FENCE|CLK_GLOBAL_MEM_FENCE]]); if (item % 16 == 0) shared[0] = atomic_inc(counters); barrier(CLK_LOCAL_MEM_FENCE + CLK_GLOBAL_MEM_FENCE); \n if (shared[0] == 1) unset[item] = out[item ^ 24]; //"),
    ("endless_loop", "no-progress", [8, 8], "uint sum = 0; \n for (uint turn = 0; turn != [[101|100]]; turn += 2) // \n sum += turn; out[item] = sum;"),
    ("unset_variable", "uninitialized", [8, 8], "uint value; if (lane < [[7|8]]) value = 1; \n out[item] = value; //"),
    ("unset_in_a_later_turn", "uninitialized", [8, 8], "uint last; for (uint turn = [[1|0]]; turn < 3; turn++) { if (turn > 0) \n out[item] = last; // \n last = turn; }"),
    ("unset_by_a_jump_into_a_loop", "uninitialized", [8, 8], "uint value, turn = 0; if (lane == [[7|8]]) goto in; value = 1; for (; turn < 2; turn++) { \n out[item] = value; // \n in: ; }"),
    ("unset_private_element", "uninitialized", [8, 8], "uchar parts[4]; parts[lane % 4] = 1; \n out[item] = parts[ [[0|lane % 4]] ]; //"),
    ("private_past_the_end", "out-of-bounds", [8, 8], "uint parts[ [[7|8]] ]; \n parts[lane] = 1; //"),
    ("row_past_its_end", "out-of-bounds", [8, 8], "uint rows[2][ [[7|8]] ] = {{0}}; \n out[item] = rows[0][lane]; //"),
    ("row_behind_a_cast", "out-of-bounds", [8, 8], "union { short s; int i; } rows[2][ [[7|8]] ] = {{{0}}}; \n out[item] = rows[0][lane].s; //"),
    ("before_the_start", "out-of-bounds", [8, 8], "out[(int)item[[ - 1|]]] = 1; //"),
    ("far_past_the_end", "out-of-bounds", [8, 8], "out[item[[ + (1ul << 30)|]]] = 1; //"),
    ("misaligned_load", "out-of-bounds", [8, 8], "unset[item] = *(global uint *)((global char *)out + [[2|4]]); //"),
    ("misaligned_block_write", "out-of-bounds", [8, 8], "intel_sub_group_block_write(out + [[2|4]], item); //"),
    ("shuffle_of_an_idle_lane", "uninitialized", [8, 8], "if (lane < 4) \n out[item] = intel_sub_group_shuffle(item, [[5|3]]); //"),
    ("barrier_for_other_memory", "data-race", [16, 16], "if (item < 8) out[item] = 1; barrier([[CLK_LOCAL_MEM_FENCE|CLK_GLOBAL_MEM_FENCE]]); \n if (item >= 8) out[item] = out[lane]; //"),
    ("stores_of_different_values", "data-race", [16, 8], "if (lane == 0) \n out[0] = [[group|7]]; //"),
    ("load_beside_an_exchange", "lockstep-dependence", [8, 8], "if (atomic_cmpxchg(out, [[lane|0]], lane + 1) == 0) \n unset[0] = out[0]; //"),
    ("one_element_of_a_vector", "lockstep-dependence", [8, 8], "global uint2 *pair = (global uint2 *)out; if (lane == 0) pair->x += 1; \n if (lane == 1) pair->[[x|y]] = 2; //"),
    ("copy_that_is_not_waited_for", "missing-wait", [8, 8], "event_t copy = async_work_group_copy(shared, out, 16, 0); // \n [[|wait_group_events(1, &copy);]]"),
    ("copy_that_lanes_disagree_on", "barrier-divergence", [8, 8], "event_t copy = async_work_group_copy(shared, out, [[lane|16]], 0); // \n wait_group_events(1, &copy);"),
];

pub fn add(suite: &mut Suite) {
    for &(name, kind, sizes, body) in FAULTS {
        suite.add(format!("opencl_c::faults::{name}"), &[CLANG], move || check(kind, sizes, body));
    }
    suite.add("opencl_c::faults::a_report_shows_the_source", &[CLANG], a_report_shows_the_source);
    suite.add(
        "opencl_c::faults::what_is_out_of_bounds_is_undefined",
        &[CLANG],
        what_is_out_of_bounds_is_undefined,
    );
    suite.add(
        "opencl_c::faults::faults_that_oclgrind_runs_otherwise",
        &[CLANG],
        faults_that_oclgrind_runs_otherwise,
    );
    suite.add("opencl_c::faults::the_toml_file_allows_by_site", &[CLANG], the_toml_file_allows_by_site);
}

fn source(body: &str, is_faulty: bool) -> String {
    let choose = |part: &str| match part.split_once("]]") {
        Some((choices, rest)) => choices.split('|').nth(usize::from(!is_faulty)).unwrap().to_string() + rest,
        None => part.into(),
    };
    format!("{HEAD}{}\n}}\n", String::from_iter(body.replace("TAKE", TAKE).split("[[").map(choose)))
}

fn check(kind: &str, sizes: [u32; 2], body: &str) {
    let command = if kind == "order-dependence" { "explore --seeds 0..8" } else { "run" };
    let run = |is_faulty| {
        let launch = Launch::new(&source(body, is_faulty), &sizes, ARGUMENTS);
        launch
            .with("k.toml", if kind.starts_with("pool") { POOL } else { "" })
            .skc(&format!("{command} k.sim --json --step-limit 100000"))
    };
    let line =
        1 + source(body, true).lines().position(|line| line.trim_end().ends_with("//")).unwrap() as u64;
    assert_eq!(findings(&run(true).expect(1, "\"file\":\"k.cl\"")), [(kind.to_string(), line)]);
    run(false).expect(0, "\"findings\":[]");
}

fn a_report_shows_the_source() {
    let source = "#include \"helper.h\"\nkernel void k(global float4 *out, local float *shared) {\n  out[2].y = fetch(shared);\n}";
    let launch = Launch::new(source, &[1, 1], "<size=48 fill=0 dump> <size=16>")
        .with("helper.h", "\nfloat fetch(local float *from) { return from[3]; }");
    let ran =
        launch.skc("run k.sim").expect(1, "a stored value comes from shared[3], which nothing had written");
    for text in [
        "--> k.cl:3:",
        "out[2].y = fetch(shared);",
        "helper.h:2:",
        "return from[3];",
        "Argument 'out': 48 bytes",
    ] {
        assert!(ran.out.contains(text), "{text} is not in {}", ran.out);
    }
    let launch = Launch::new("kernel void k(global long *a) { a[-1] = a[5]; }", &[1, 1], "<size=40 fill=0>");
    launch.skc("run k.sim").expect(1, "load at a[5], in an array of 5 elements").expect(1, "store at a[-1]");
    launch.skc("run k.sim --fast").expect(1, "load at a[5]");
}

/// The kinds that a body gives in one subgroup, and `out[7]`.
fn kinds_and_words(body: &str) -> (Vec<String>, serde_json::Value) {
    let ran = Launch::new(&source(body, true), &[8, 8], &ARGUMENTS.replacen("fill=0", "fill=0 dump", 1))
        .skc("run k.sim --json");
    (findings(&ran).into_iter().map(|(kind, _)| kind).collect(), ran.json()["after"]["out"][7].take())
}

fn what_is_out_of_bounds_is_undefined() {
    for body in [
        "out[item] = 1 + group * ring[lane];",
        "out[item] = 1 + *(global uint *)(size_t)group;",
        "uint2 own[4] = {1}; out[item] = 1 + own[lane].x;",
        "out[item] = 1 + atomic_inc(ring + lane);",
    ] {
        assert_eq!(
            kinds_and_words(body),
            (vec!["out-of-bounds".into(), "uninitialized".into()], 1.into()),
            "{body}"
        );
    }
    assert_eq!(
        kinds_and_words("uint read = ring[lane]; out[item] = lane < 4 ? read : 9;").0,
        ["out-of-bounds"]
    );
}

/// Oclgrind runs work-items one after another, and makes a copy only when all wait for it.
fn faults_that_oclgrind_runs_otherwise() {
    let in_lockstep = "shared[lane] = 0; barrier(CLK_LOCAL_MEM_FENCE); shared[lane] = 5; if (lane == 0) out[7] = shared[7];";
    assert_eq!(kinds_and_words(in_lockstep), (vec!["lockstep-dependence".into()], 5.into()));
    let under_a_copy = "async_work_group_copy(shared, out, 8, 0); out[lane] = 1;";
    assert_eq!(kinds_and_words(under_a_copy).0, ["lockstep-dependence", "missing-wait"]);
    let (kinds, word) = kinds_and_words("event_t e[2] = {async_work_group_copy(shared, ring, 2, 0), async_work_group_copy(shared + 2, ring + 2, 2, 0)};
        wait_group_events(1, e + lane % 2); out[lane] = shared[lane % 4];");
    assert!(
        kinds[0] == "barrier-divergence" && kinds.contains(&"missing-wait".into()) && word == 3,
        "{kinds:?} {word}"
    );
}

fn the_toml_file_allows_by_site() {
    let launch =
        Launch::new(&source("out[lane] = 1;\nout[8 + lane] = out[7 - lane];", true), &[8, 8], ARGUMENTS);
    let launch = launch.with("k.toml", "allow = ['lockstep-dependence@k.cl:5']");
    launch.skc("run k.sim").expect(1, "lockstep-dependence");
    launch
        .with("k.toml", "allow = ['lockstep-dependence@k.cl:6']")
        .skc("run k.sim")
        .expect(0, "verdict: pass");
    let launch = Launch::new(&source("TAKE", true), &[8, 8], ARGUMENTS)
        .with("k.toml", format!("{POOL}ends-full = true"));
    launch.skc("run k.sim").expect(1, "pool-leak");
}
