//! Users' kernels, recorded on the model and replayed on a device.

use super::{CLANG, Launch};
use crate::{Need, Suite};

const SUBGROUPS: &str = include_str!("subgroups.cl");
const SUBGROUP_ARGUMENTS: &str = "<size=1024 range=0:3:765> <size=4096 fill=0> <size=256 fill=0>";

pub fn add(suite: &mut Suite) {
    suite.add("opencl_c::devices::floats_and_arguments", &[CLANG, Need::Device], floats_and_arguments);
    suite.add("opencl_c::devices::the_order_of_atomics", &[CLANG, Need::Device], the_order_of_atomics);
    suite.add(
        "opencl_c::devices::subgroups_at_every_width",
        &[CLANG, Need::Platform("Intel")],
        subgroups_at_every_width,
    );
    suite.add(
        "opencl_c::devices::subgroups_are_run_or_refused",
        &[CLANG, Need::Device],
        subgroups_are_run_or_refused,
    );
    suite.add("opencl_c::devices::traces_can_be_inspected", &[CLANG], traces_can_be_inspected);
}

fn floats_and_arguments() {
    let source = "typedef struct { float gain; int shift; char unused; } S;
        kernel void k(global const float *in, S s, float2 v, local float *l, global float *out, global char *signs) {
            int i = get_global_id(0); l[get_local_id(0)] = exp(in[i] * s.gain) / v.x; barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = l[get_local_id(0) ^ s.shift] * in[i] - sin(in[i]) * v.y; if (i < 61) signs[i] = FACTOR * i; }";
    let arguments = "<size=256 range=-4:0.125:3.875> <size=12 hex int> 3f8ccccd 3 0 <size=8> 3 0.7 <size=64> <size=256 noinit> <size=61 fill=0>";
    let launch = Launch::new(source, &[64, 16], arguments)
        .with("wrong.cl", source.replace("FACTOR", "-2").replace("v.y", "v.y * 1.001f"));
    launch.skc("record k.sim -o k.skct --build-options '-D FACTOR=(-2)'").expect(0, "seed 1");
    launch.skc("replay k.skct --device opencl").expect(2, "--trust");
    launch.skc("replay k.skct --device opencl --trust").expect(0, "verdict: pass");
    launch.skc("replay k.skct --device opencl --source k=wrong.cl").expect(1, "out");
    let options = "--build-options -DFACTOR=2";
    assert_eq!(launch.after(options)["signs"], launch.after(&format!("{options} --device opencl"))["signs"]);
}

fn the_order_of_atomics() {
    let source =
        "kernel void k(global int *count, global int *list) { list[atomic_inc(count)] = get_global_id(0); }";
    let launch = Launch::new(source, &[256, 32], "<size=4> 0 <size=1024 noinit>");
    let replay = |launch: &Launch| {
        launch.skc("record k.sim -o k.skct").expect(0, "seed 1");
        launch.skc("replay k.skct --device opencl --trust")
    };
    replay(&launch).expect(2, "NOT JUDGED");
    launch.skc("replay k.skct --device model --pinned").expect(0, "1 identical");
    let launch = launch.with("k.toml", "[compare]\nlist = 'unordered'");
    replay(&launch).expect(0, "1 equivalent");
    launch.skc("explore k.sim --seeds 0..8").expect(0, "8 schedules");
}

fn subgroups_at_every_width() {
    let launch = Launch::new(SUBGROUPS, &[64, 32], SUBGROUP_ARGUMENTS);
    for width in [8, 16, 32] {
        launch.skc(&format!("record k.sim -o k.skct --subgroup-size {width}")).expect(0, "seed 1");
        launch.skc("replay k.skct --device opencl --trust").expect(0, "verdict: pass");
    }
}

fn subgroups_are_run_or_refused() {
    let launch = Launch::new(
        "kernel void k(global int *a) { a[get_global_id(0)] = sub_group_reduce_add(1); }",
        &[8, 8],
        "<size=32 fill=0 dump>",
    );
    let ran = launch.skc("run k.sim --device opencl --subgroup-size 8");
    match skc::device::opencl::adapters()[0].subgroups[..] {
        [skc::device::opencl::Subgroups::Emulated] => ran.expect(3, "needs subgroups"),
        _ => ran.expect(0, "a[7] = 8"),
    };
}

fn traces_can_be_inspected() {
    // A user's kernel may have the name of one of ours.
    let source = "kernel void render(global short *pixels, long by, local int *unused) {\n pixels[get_global_id(0)] += by; }";
    let launch = Launch::new(source, &[1, 1], "")
        .with("k.sim", "k.cl render 3 1 1 3 1 1\n<size=6> 1 2 3\n<size=8> 10\n<size=4>");
    launch.skc("record k.sim -o k.skct").expect(0, "seed 1");
    std::fs::remove_file(launch.path("k.cl")).unwrap();
    launch.skc("replay k.skct --device model").expect(0, "verdict: pass");
    launch.skc("trace list k.skct").expect(0, "render");
    launch.skc("trace show k.skct --launch 0").expect(0, "pixels");
    launch.skc("trace extract k.skct --launch 0 -o cut.sim").expect(0, "cut.sim");
    launch.skc("run cut.sim").expect(0, "pixels[4] = 13");
}
