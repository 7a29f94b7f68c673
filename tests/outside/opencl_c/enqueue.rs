//! Kernels that enqueue kernels, after the scenarios of Khronos's conformance tests.

use serde_json::json;

use super::{CLANG, Launch, findings};
use crate::{Need, Suite};

const HEAD: &str = "#define Q get_default_queue()
#define NOW CLK_ENQUEUE_FLAGS_NO_WAIT
#define LATER CLK_ENQUEUE_FLAGS_WAIT_KERNEL
#define ONE ndrange_1D(1)
#define STEP(n) ^{ out[0] = out[0] * 10 + n; }
";
const OPTIONS: &str = "--build-options -cl-std=CL2.0";

/// The name, the work-items, helper functions, the body, and the start of `out` afterwards.
#[rustfmt::skip]
const SCENARIOS: &[(&str, u32, &str, &str, &[i32])] = &[
    ("simple_block", 4, "", "int i = get_global_id(0); long wide = 1L << 33; char small = -i; global int *own = out + i;
        enqueue_kernel(Q, LATER, ONE, ^{ *own = (wide >> 31) + 10 * i + small; });", &[4, 13, 22, 31]),
    ("local_buffers", 1, "", "enqueue_kernel(Q, LATER, ndrange_1D(4, 4), ^(local void *a, local void *b) { int i = get_local_id(0);
        ((local int *)a)[i] = i; ((local float4 *)b)[i] = 10 * i; barrier(CLK_LOCAL_MEM_FENCE); out[i] = ((local int *)a)[3 - i] + ((local float4 *)b)[i ^ 1].w; }, 16u, 64u);", &[13, 2, 31, 20]),
    ("wait_list", 1, "", "clk_event_t user = create_user_event(), first; enqueue_kernel(Q, NOW, ONE, 1, &user, &first, STEP(2));
        retain_event(first); release_event(first); enqueue_kernel(Q, NOW, ONE, 1, &first, NULL, STEP(3));
        out[0] = 1; out[1] = is_valid_event(first); set_user_event_status(user, CL_COMPLETE); release_event(user); release_event(first);", &[123, 1]),
    ("markers_and_mixed_events", 1, "", "clk_event_t e[3]; e[0] = create_user_event(); enqueue_kernel(Q, LATER, ONE, 0, NULL, e + 1, STEP(1));
        enqueue_marker(Q, 2, e, e + 2); enqueue_kernel(Q, NOW, ONE, 3, e, NULL, STEP(2)); set_user_event_status(e[0], CL_COMPLETE);
        for (int i = 0; i < 3; i++) release_event(e[i]);", &[12]),
    ("work_group_size", 1, "", "void (^block)(void) = ^{ atomic_inc(out + (get_num_groups(0) != 1)); };
        uint most = get_kernel_work_group_size(block), multiple = get_kernel_preferred_work_group_size_multiple(block);
        out[0] = -most - multiple; out[2] = most > 0 && multiple > 0;
        enqueue_kernel(Q, LATER, ndrange_1D(most, most), block); enqueue_kernel(Q, LATER, ndrange_1D(multiple, multiple), block);", &[0, 0, 1]),
    ("profiling", 1, "global ulong times[2];", "clk_event_t done; enqueue_kernel(Q, LATER, ndrange_1D(64), 0, NULL, &done, ^{ atomic_inc(out); });
        capture_event_profiling_info(done, CLK_PROFILING_COMMAND_EXEC_TIME, times);
        enqueue_kernel(Q, LATER, ONE, 1, &done, NULL, ^{ out[1] = times[0] > 0 && times[1] >= times[0]; }); release_event(done);", &[64, 1]),
    ("profiling_after_execution", 1, "global ulong times[2];", "clk_event_t done, asked; enqueue_kernel(Q, LATER, ndrange_1D(64), 0, NULL, &done, ^{ atomic_inc(out); });
        enqueue_kernel(Q, LATER, ONE, 1, &done, &asked, ^{ capture_event_profiling_info(done, CLK_PROFILING_COMMAND_EXEC_TIME, times); release_event(done); });
        enqueue_kernel(Q, LATER, ONE, 1, &asked, NULL, ^{ out[1] = times[0] > 0 && times[1] >= times[0]; }); release_event(asked);", &[64, 1]),
    ("block_with_barrier", 1, "", "enqueue_kernel(Q, LATER, ndrange_1D(512, 256), ^(local void *room) { local int *sums = room; int i = get_local_id(0); sums[i] = i;
        for (int gap = 128; gap > 0; gap /= 2) { barrier(CLK_LOCAL_MEM_FENCE); if (i < gap) sums[i] += sums[i + gap]; } if (i == 0) out[get_group_id(0)] = *sums; }, 1024u);", &[32640, 32640]),
    ("one_local_buffer", 2, "", "int own = get_global_id(0); enqueue_kernel(Q, LATER, ONE, ^(local void *room) { local int *a = room; int sum = 0;
        for (int i = 0; i <= own + 2; i++) a[i] = i; for (int i = 0; i <= own + 2; i++) sum += a[i]; out[own] = sum; }, 12u + 4 * own);", &[3, 6]),
    ("wait_list_with_a_local_buffer", 4, "", "clk_event_t user = create_user_event(), first; global int *own = out + get_global_id(0);
        enqueue_kernel(Q, NOW, ONE, 1, &user, &first, ^(local void *room) { *(local int *)room = *own; *own = *(local int *)room * 10 + 2; }, 4u);
        enqueue_kernel(Q, NOW, ONE, 1, &first, NULL, ^{ *own = *own * 10 + 3; }); *own = 1;
        set_user_event_status(user, CL_COMPLETE); release_event(user); release_event(first);", &[123; 4]),
    // Work-item 0 waits for the block, 1 for the user event, and 2 for both.
    ("markers", 3, "", "int i = get_global_id(0); global int *own = out + 4 + 2 * i; clk_event_t e[2], marker, user = e[1] = create_user_event();
        enqueue_kernel(Q, NOW, ONE, 0, NULL, &e[0], ^{ own[0] = 4; }); enqueue_marker(Q, 1 + i / 2, e + i % 2, &marker);
        enqueue_kernel(Q, NOW, ONE, 1, &marker, NULL, ^{ out[i] = (i != 1 ? own[0] : 0) + (i != 0 ? own[1] : 0); });
        own[1] = 50; set_user_event_status(user, CL_COMPLETE); release_event(e[0]); release_event(user); release_event(marker);", &[4, 50, 54]),
    // Each work-item starts a chain of 28 levels: under either flag, and with an event, a local buffer or both.
    ("each_level_reads_the_one_before", 8, "void level(global int *out, int how, int n) { clk_event_t done; global int *own = out + 2 * how;
        kernel_enqueue_flags_t flag = how & 1 ? LATER : CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP;
        if (n < 27 && how & 4) enqueue_kernel(Q, flag, ONE, 0, NULL, how & 2 ? &done : NULL, ^(local void *room) { *(local int *)room = n + 1; level(out, how, *(local int *)room); }, 4u);
        if (n < 27 && how < 4) enqueue_kernel(Q, flag, ONE, 0, NULL, how & 2 ? &done : NULL, ^{ level(out, how, n + 1); });
        if (n < 27 && how & 2) release_event(done);
        own[n % 2] = own[1 - n % 2] + 1; }", "level(out, get_global_id(0), 0);", &[27, 28, 27, 28, 27, 28, 27, 28, 27, 28, 27, 28, 27, 28, 27, 28]),
    // For each form of range: the sum of the linear ids plus one, and of the global ids.
    ("ranges", 9, "", "int form = get_global_id(0); size_t offset[3] = {1, 2, 3}, size[3] = {5, 2, 3}, group[3] = {2, 2, 1};
        ndrange_t all[9] = {ndrange_1D(5), ndrange_1D(5, 2), ndrange_1D(1, 5, 2), ndrange_2D(size), ndrange_2D(size, group), ndrange_2D(offset, size, group),
            ndrange_3D(size), ndrange_3D(size, group), ndrange_3D(offset, size, group)}, range = all[form];
        enqueue_kernel(Q, LATER, range, ^{ atomic_add(out + form, get_global_linear_id() + 1);
            atomic_add(out + 9 + form, get_global_id(0) + 10 * get_global_id(1) + 100 * get_global_id(2)); });",
        &[15, 15, 15, 55, 55, 55, 465, 465, 465, 10, 10, 15, 70, 70, 280, 3210, 3210, 12840]),
    ("profiling_at_every_depth", 1, "global ulong times[20]; void descend(global int *out, int depth) { clk_event_t done; out[depth] = 1; if (depth == 9) return;
        enqueue_kernel(Q, LATER, ONE, 0, NULL, &done, ^{ descend(out, depth + 1); }); capture_event_profiling_info(done, CLK_PROFILING_COMMAND_EXEC_TIME, times + 2 * depth);
        enqueue_kernel(Q, LATER, ONE, 1, &done, NULL, ^{ out[depth] += times[2 * depth] <= times[2 * depth + 1]; }); release_event(done); }", "descend(out, 0);", &[2, 2, 2, 2, 2, 2, 2, 2, 2, 1]),
    ("a_fence_orders_two_launches", 1, "", "enqueue_kernel(Q, NOW, ONE, ^{ int seen = 7; if (atomic_or(out + 2, 0)) { mem_fence(CLK_GLOBAL_MEM_FENCE); seen = out[1]; } out[0] = seen; });
        out[1] = 7; mem_fence(CLK_GLOBAL_MEM_FENCE); atomic_inc(out + 2);", &[7, 7, 1]),
];

/// Five patterns of who recurses, and by how many levels, in ranges of one, two, three or changing dimensions.
const NEST: &str = "void nest(global int *out, int how, int level) { int item = get_global_linear_id(), pattern = how % 5;
    atomic_inc(out + how); int below = level - (pattern < 3 ? 1 : 1 + item % 3), dimensions = how < 15 ? 1 + how / 5 : 1 + level % 3;
    if (below < 0 || (pattern == 0 && item != 0) || (pattern % 2 == 1 && item % 2 == 0)) return;
    size_t size[3] = {3, 1, 2}, group[3] = {1 + (how + level) % 3, 1, 1 + level % 2}; void (^again)(void) = ^{ nest(out, how, below); };
    if (dimensions == 1) enqueue_kernel(Q, LATER, ndrange_1D(3, group[0]), again);
    if (dimensions == 2) enqueue_kernel(Q, LATER, ndrange_2D(size, group), again);
    if (dimensions == 3) enqueue_kernel(Q, LATER, ndrange_3D(size, group), again); }";

/// The work-items that [`NEST`] counts, from these on.
fn nested_items(how: i32, items: i32, level: i32) -> i32 {
    let (pattern, dimensions) = (how % 5, if how < 15 { 1 + how / 5 } else { 1 + level % 3 });
    let recurses = |item: &i32| [*item == 0, item % 2 == 1, true, item % 2 == 1, true][pattern as usize];
    let below = (0..items).filter(recurses).map(|item| level - if pattern < 3 { 1 } else { 1 + item % 3 });
    let size = if dimensions == 3 { 6 } else { 3 };
    items + below.filter(|&below| below >= 0).map(|below| nested_items(how, size, below)).sum::<i32>()
}

/// The kind, and a body whose second line has the fault.
#[rustfmt::skip]
const FAULTS: &[(&str, &str)] = &[
    ("event-leak", "\n clk_event_t kept = create_user_event();"),
    ("event-over-release", "clk_event_t once = create_user_event(); release_event(once); \n release_event(once);"),
    ("captured-pointer", "int own = 1, *pointer = &own; \n enqueue_kernel(Q, LATER, ONE, ^{ *out = *pointer; });"),
    ("captured-pointer", "local int shared[1]; local int *pointer = shared; \n enqueue_kernel(Q, LATER, ONE, ^{ *pointer = 1; });"),
    ("ignored-enqueue-failure", "\n enqueue_kernel(Q, LATER, ndrange_1D(1024, 512), ^{});"),
    ("uninitialized", "int unset; \n enqueue_kernel(Q, LATER, ONE, ^{ *out = unset; });"),
    ("out-of-bounds", "enqueue_kernel(Q, LATER, ndrange_1D(21), ^{ \n out[get_global_id(0)] = 1; });"),
    ("data-race", "enqueue_kernel(Q, NOW, ONE, ^{ if (atomic_or(out + 2, 0)) \n out[0] = out[1]; }); \n out[1] = 7; mem_fence(CLK_GLOBAL_MEM_FENCE); atomic_inc(out + 2);"),
    ("data-race", "enqueue_kernel(Q, NOW, ONE, ^{ atomic_or(out + 2, 0); mem_fence(CLK_GLOBAL_MEM_FENCE); \n out[0] = out[1]; }); \n mem_fence(CLK_GLOBAL_MEM_FENCE); out[1] = 7; atomic_inc(out + 2);"),
    ("data-race", "enqueue_kernel(Q, NOW, ONE, ^{ \n out[1] = *out; }); \n *out = 1;"),
];

pub fn add(suite: &mut Suite) {
    for &(name, items, helpers, body, expected) in SCENARIOS {
        add_scenario(suite, name, move || launch(items, helpers, body), expected.to_vec());
    }
    // A child for each variant, one after another, so that the default queue holds them.
    let body = "clk_event_t last, next; for (int how = 0; how < 20; how++) {
        enqueue_kernel(Q, LATER, ndrange_1D(2), how > 0, how > 0 ? &last : NULL, &next, ^{ nest(out, how, 3); });
        if (how > 0) release_event(last); last = next; } release_event(last);";
    let expected = (0..20).map(|how| nested_items(how, 2, 3)).collect();
    add_scenario(suite, "nested_blocks", move || launch(1, NEST, body), expected);
    suite.add("opencl_c::enqueue::a_child_that_relies_on_luck", &[CLANG], a_child_that_relies_on_luck);
    suite.add("opencl_c::enqueue::faults_have_lines", &[CLANG], faults_have_lines);
    suite.add("opencl_c::enqueue::error_codes", &[CLANG], error_codes);
    suite.add(
        "opencl_c::enqueue::a_device_without_a_queue_refuses",
        &[CLANG, Need::Platform("Portable")],
        || {
            launch(1, "", SCENARIOS[0].3)
                .skc(&format!("run k.sim --device opencl {OPTIONS}"))
                .expect(3, "has no device queue");
        },
    );
}

fn add_scenario(
    suite: &mut Suite,
    name: &str,
    make: impl Fn() -> Launch + Copy + Send + 'static,
    expected: Vec<i32>,
) {
    suite.add(format!("opencl_c::enqueue::{name}"), &[CLANG], move || {
        let launch = make();
        for mode in ["", "--fast"] {
            let after = launch.after(&format!("{OPTIONS} {mode}"));
            assert_eq!(json!(after["out"].as_array().unwrap()[..expected.len()]), json!(expected));
        }
        launch.skc(&format!("explore k.sim --seeds 0..8 {OPTIONS}")).expect(0, "8 schedules");
    });
    suite.add(
        format!("opencl_c::enqueue::{name}_on_a_device"),
        &[CLANG, Need::Platform("Intel")],
        move || {
            let launch = make();
            launch.skc(&format!("record k.sim -o k.skct {OPTIONS}")).expect(0, "seed 1");
            launch.skc("replay k.skct --device opencl --trust").expect(0, "1 identical");
        },
    );
}

/// Atomics are no race, so only an early start shows the fault.
fn a_child_that_relies_on_luck() {
    let body = "enqueue_kernel(Q, NOW, ONE, ^{ out[1] = atomic_add(out, 0); }); atomic_inc(out);";
    let explore = format!("explore k.sim --seeds 0..32 {OPTIONS}");
    assert_eq!(launch(1, "", body).after(OPTIONS)["out"][1], 1);
    launch(1, "", body).skc(&explore).expect(1, "order-dependence");
    launch(1, "", &body.replace("NOW", "LATER")).skc(&explore).expect(0, "32 schedules");
}

fn launch(items: u32, helpers: &str, body: &str) -> Launch {
    Launch::new(
        &format!("{HEAD}{helpers}\nkernel void k(global int *out) {{ {body} }}"),
        &[items, items],
        "<size=80 fill=0 dump>",
    )
}

fn faults_have_lines() {
    let line = HEAD.lines().count() as u64 + 3;
    for &(kind, body) in FAULTS {
        assert_eq!(
            findings(&launch(1, "", body).skc(&format!("run k.sim --json {OPTIONS}"))),
            [(kind.to_string(), line)]
        );
    }
    let endless = launch(1, "void again(void) { enqueue_kernel(Q, NOW, ONE, ^{ again(); }); }", "again();");
    endless.skc(&format!("run k.sim {OPTIONS}")).expect(1, "no-progress");
}

/// Intel's runtime crashes on the null event and on the empty range, so these are for the model alone.
fn error_codes() {
    let body = "out[0] = enqueue_kernel(CLK_NULL_QUEUE, NOW, ONE, ^{}); out[1] = enqueue_kernel(Q, NOW, ndrange_1D(4, 8), ^{});
        out[2] = enqueue_kernel(Q, NOW, ONE, 1, NULL, NULL, ^{}); out[3] = enqueue_kernel(Q, NOW, ONE, ^(local void *none) {}, 0u);
        out[7] = enqueue_kernel(Q, NOW, ndrange_1D(0), ^{ *out = 1; }); out[6] = is_valid_event(CLK_NULL_EVENT); out[4] = enqueue_kernel(Q, NOW, ONE, ^(local void *huge) {}, 70000u); while (!(out[5] = enqueue_kernel(Q, LATER, ONE, ^{}))) {}";
    let launch = launch(1, "", body);
    let codes = |options| json!(launch.after(options)["out"].as_array().unwrap()[..8]);
    assert_eq!(codes("--build-options '-cl-std=CL2.0 -g'"), json!([-102, -160, -57, -51, -5, -161, 0, 0]));
    assert_eq!(codes(OPTIONS), json!([-101, -101, -101, -101, -101, -101, 0, 0]));
}
