//! Folders laid out as the OpenCL Intercept Layer writes them, and how their results are compared.

use super::{CLANG, Launch};
use crate::Suite;

pub fn add(suite: &mut Suite) {
    suite.add("opencl_c::captures::every_kind_of_argument", &[CLANG], every_kind_of_argument);
    suite.add("opencl_c::captures::a_devices_rounding_is_no_fault", &[CLANG], a_devices_rounding_is_no_fault);
    suite.add("opencl_c::captures::each_rule_of_comparison", &[CLANG], each_rule_of_comparison);
    suite.add("opencl_c::captures::nothing_outside_is_read", &[CLANG], nothing_outside_is_read);
    suite.add("opencl_c::captures::replay_on_a_device", &[CLANG, crate::Need::Device], || {
        let launch =
            capture("kernel void k(global int *a) { a[get_global_id(0)] *= 2; }", [1, 2, 3, 4], [2, 4, 6, 8]);
        launch.skc("record c -o c.skct").expect(0, "seed 1");
        launch.skc("replay c.skct --device opencl --trust").expect(0, "verdict: pass");
    });
}

/// The name has the buffer's number in some versions of the layer, and not in others.
fn buffer(stage: &str, argument: usize) -> String {
    format!(
        "c/{stage}/Enqueue_0007_Kernel_k_Arg_{argument}_Buffer{}.bin",
        if stage == "Pre" { "_0003" } else { "" }
    )
}

/// The first argument is a buffer of four elements.
fn capture<T: bytemuck::Pod>(source: &str, before: [T; 4], after: [T; 4]) -> Launch {
    Launch::new("", &[1, 1], "")
        .with("c/kernel.cl", format!("{source}\0"))
        .with("c/kernelName.txt", "k")
        .with("c/enqueueNumber.txt", "7\n")
        .with("c/worksizes.txt", "4 \n0 \n0 \n")
        .with("c/Argument0.bin", 0x1000u64.to_le_bytes())
        .with(&buffer("Pre", 0), bytemuck::bytes_of(&before))
        .with(&buffer("Post", 0), bytemuck::bytes_of(&after))
}

fn every_kind_of_argument() {
    let source = "kernel void k(global int *a, global const int *same, short n, local int *l, global int *none) {
        int i = get_global_id(0) - 10; l[i] = n + N + get_work_dim() + !none; a[i] += 1; a[i] = same[i] + l[i]; }";
    let launch = capture(source, [1, 2, 3, 4], [124, 125, 126, 127])
        .with("c/worksizes.txt", "4 \r\n2 \r\n10 \r\n")
        .with("c/buildOptions.txt", "-D N=100 -I /their/machine")
        .with("c/Argument1.bin", 0x1000u64.to_le_bytes())
        .with("c/Argument2.bin", 20u16.to_le_bytes())
        .with("c/Local3.txt", "16")
        .with("c/Argument4.bin", [0; 8]);
    launch.skc("run c").expect(0, "the results match");
    launch.skc("record c -o c.skct").expect(0, "seed 1");
    launch.skc("replay c.skct --device model").expect(0, "1 identical");
    launch.skc("explore c --seeds 0..4").expect(0, "4 schedules");
    let launch = launch.with(&buffer("Post", 0), bytemuck::bytes_of(&[124, 125, 0, 127]));
    launch.skc("run c").expect(1, "element 2 should be 0, but is 126");
    std::fs::remove_file(launch.path("c/kernel.cl")).unwrap();
    launch.skc("run c").expect(2, "no kernel.cl or kernel.spv");
}

fn a_devices_rounding_is_no_fault() {
    let before = [1.1f32, 2.3, 3.7, 4.9];
    // Fused, this leaves the product's rounding error. Unfused, it leaves 0.
    let noise = "kernel void k(global float *a) { float x = a[get_global_id(0)], square = x * x; a[get_global_id(0)] = x * x - square; }";
    capture(noise, before, [0.0; 4]).skc("run c").expect(0, "the results match");
    capture(noise, before, [0.0; 4])
        .with("c/launch.toml", "compare.a = 'exact'")
        .skc("run c")
        .expect(1, "first mismatch");

    let sine = "kernel void k(global float *a) { a[get_global_id(0)] = sin(a[get_global_id(0)]); }";
    let off_by = |ulps| before.map(|x| f32::from_bits((f64::from(x).sin() as f32).to_bits() + ulps));
    capture(sine, before, off_by(4)).skc("run c").expect(0, "the results match");
    capture(sine, before, off_by(1000)).skc("run c").expect(1, "first mismatch");
    // A sum has one right result.
    let sum = "kernel void k(global float *a) { a[get_global_id(0)] += 1; }";
    capture(sum, before, before.map(|x| f32::from_bits((x + 1.0).to_bits() + 1)))
        .skc("run c")
        .expect(1, "first mismatch");
}

fn each_rule_of_comparison() {
    let source = "kernel void k(global int *a) { local int next; next = 0; barrier(CLK_LOCAL_MEM_FENCE); a[atomic_inc(&next)] = get_global_id(0); }";
    let cases = [
        ("", [1, 0, 3, 2], 2),
        ("compare.a = 'exact'", [1, 0, 3, 2], 1),
        ("compare.a = 'unordered'", [1, 0, 3, 2], 0),
        ("compare.a = 'unordered'", [1, 1, 3, 2], 1),
        ("compare.a = { unordered-records = 2 }", [2, 3, 0, 1], 0),
        ("compare.a = { unordered-records = 2 }", [1, 0, 3, 2], 1),
        ("compare.a = { ulp = 1 }", [1, 0, 3, 2], 0),
        ("compare.a = { ulp = 1 }", [2, 0, 3, 2], 1),
        ("compare.a = 'ignored'", [9; 4], 0),
    ];
    for (rule, after, status) in cases {
        capture(source, [0; 4], after).with("c/launch.toml", rule).skc("run c").expect(status, "verdict");
    }
}

fn nothing_outside_is_read() {
    let launch = capture("", [0; 4], [5; 4]).with("outside.h", "#define N 5");
    let outside = launch.path("outside.h").display().to_string();
    let mut launch = launch.with("c/buildOptions.txt", "-I .");
    let includes = [
        "#include \"../outside.h\"".into(),
        "#include \"outside.h\"".into(),
        format!("#include \"{outside}\""),
        format!("#/**/include \"{outside}\""),
    ];
    for include in includes {
        launch = launch
            .with("c/kernel.cl", include + "\nkernel void k(global int *a) { a[get_global_id(0)] = N; }");
        launch.skc("run c").expect(2, "file not found");
    }
    // Only a driver's compiler takes this branch, and it sees every file.
    for include in ["#include", "#/**/ inc\\\nlude/**/", "%:import"] {
        let source =
            format!("#ifdef THEIRS\n{include} \"{outside}\"\n#endif\nkernel void k(global int *a) {{}}");
        launch = launch.with("c/kernel.cl", source);
        let opened = skc::launch_file::LaunchFile::open(&launch.path("c"), &Default::default()).unwrap();
        assert!(opened.kernel.program.source.contains("error file not found in the capture: i"), "{include}");
    }
    let launch = launch.with(
        "c/kernel.cl",
        "#include \"outside.h\"\nkernel void k(global int *a) { a[get_global_id(0)] = N; }",
    );
    launch.skc("run c --build-options '-I .'").expect(0, "the results match");
    launch
        .with("c/buildOptions.txt", "-o outside.h")
        .skc("run c")
        .expect(2, "-o is not one of OpenCL's build options");
}
