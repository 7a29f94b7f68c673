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
    ("nesting_in_mixed_dimensions", 2, "void nest(global int *out, int depth, int every) { atomic_inc(out + depth);
        size_t size[3] = {3, 2, 2}, group[3] = {2, 1 + depth % 2, 1}; void (^again)(void) = ^{ nest(out, depth + 1, every); };
        if (depth == 3 || get_global_linear_id() % every != 0) return;
        if (depth == 0) enqueue_kernel(Q, LATER, ndrange_1D(3, 2), again);
        if (depth == 1) enqueue_kernel(Q, LATER, ndrange_2D(size, group), again);
        if (depth == 2) enqueue_kernel(Q, LATER, ndrange_3D(size, group), again); }", "nest(out, 0, 1); nest(out + 4, 0, 2);", &[2, 6, 36, 432, 2, 3, 12, 72]),
    ("block_with_barrier", 1, "", "enqueue_kernel(Q, LATER, ndrange_1D(512, 256), ^(local void *room) { local int *sums = room; int i = get_local_id(0); sums[i] = i;
        for (int gap = 128; gap > 0; gap /= 2) { barrier(CLK_LOCAL_MEM_FENCE); if (i < gap) sums[i] += sums[i + gap]; } if (i == 0) out[get_group_id(0)] = *sums; }, 1024u);", &[32640, 32640]),
    ("nested_blocks", 2, "void nest(global int *out, int depth) { atomic_inc(out + depth);
        if (depth < 4 && (depth < 2 || get_global_id(0) == 0)) enqueue_kernel(Q, NOW, ndrange_1D(3), ^{ nest(out, depth + 1); }); }", "nest(out, 0);", &[2, 6, 18, 18, 18]),
    ("each_level_reads_the_one_before", 1, "void level(global int *out, int n) { out[n % 2] = out[1 - n % 2] + 1;
        if (n < 27) enqueue_kernel(Q, n % 2 ? LATER : CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP, ONE, ^{ level(out, n + 1); }); }", "level(out, 0);", &[27, 28]),
    ("ranges", 1, "", "size_t offset[3] = {1, 2, 3}, global_size[3] = {4, 2, 3}, local_size[3] = {2, 2, 1};
        void (^block)(void) = ^{ atomic_add(out + get_work_dim(), get_global_id(0) + 10 * get_global_id(1) + 100 * get_global_id(2)); };
        enqueue_kernel(Q, LATER, ndrange_1D(5, 10, 4), block); enqueue_kernel(Q, LATER, ndrange_2D(global_size), block);
        enqueue_kernel(Q, LATER, ndrange_3D(offset, global_size, local_size), block);", &[0, 95, 52, 10260]),
];

/// The kind, and a body whose second line has the fault.
#[rustfmt::skip]
const FAULTS: &[(&str, &str)] = &[
    ("event-leak", "\n clk_event_t kept = create_user_event();"),
    ("event-over-release", "clk_event_t once = create_user_event(); release_event(once); \n release_event(once);"),
    ("captured-pointer", "int own = 1, *pointer = &own; \n enqueue_kernel(Q, LATER, ONE, ^{ *out = *pointer; });"),
    ("captured-pointer", "local int shared[1]; local int *pointer = shared; \n enqueue_kernel(Q, LATER, ONE, ^{ *pointer = 1; });"),
    ("ignored-enqueue-failure", "\n enqueue_kernel(Q, LATER, ndrange_1D(1024, 512), ^{});"),
    ("uninitialized", "int unset; \n enqueue_kernel(Q, LATER, ONE, ^{ *out = unset; });"),
    ("out-of-bounds", "enqueue_kernel(Q, LATER, ndrange_1D(9), ^{ \n out[get_global_id(0)] = 1; });"),
    ("data-race", "enqueue_kernel(Q, NOW, ONE, ^{ \n out[1] = *out; }); \n *out = 1;"),
];

pub fn add(suite: &mut Suite) {
    for &(name, items, helpers, body, expected) in SCENARIOS {
        suite.add(format!("opencl_c::enqueue::{name}"), &[CLANG], move || {
            let launch = launch(items, helpers, body);
            for mode in ["", "--fast"] {
                assert_eq!(
                    json!(
                        launch.after(&format!("{OPTIONS} {mode}"))["out"].as_array().unwrap()
                            [..expected.len()]
                    ),
                    json!(expected)
                );
            }
            launch.skc(&format!("explore k.sim --seeds 0..8 {OPTIONS}")).expect(0, "8 schedules");
        });
        suite.add(
            format!("opencl_c::enqueue::{name}_on_a_device"),
            &[CLANG, Need::Platform("Intel")],
            move || {
                let launch = launch(items, helpers, body);
                launch.skc(&format!("record k.sim -o k.skct {OPTIONS}")).expect(0, "seed 1");
                launch.skc("replay k.skct --device opencl --trust").expect(0, "1 identical");
            },
        );
    }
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

fn launch(items: u32, helpers: &str, body: &str) -> Launch {
    Launch::new(
        &format!("{HEAD}{helpers}\nkernel void k(global int *out) {{ {body} }}"),
        &[items, items],
        "<size=32 fill=0 dump>",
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
    assert_eq!(
        launch.after("--build-options '-cl-std=CL2.0 -g'")["out"],
        json!([-102, -160, -57, -51, -5, -161, 0, 0])
    );
    assert_eq!(launch.after(OPTIONS)["out"], json!([-101, -101, -101, -101, -101, -101, 0, 0]));
}
