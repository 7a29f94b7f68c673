//! `.sim` files, sources and modules: as people save them, and broken.

use serde_json::json;
use skc::device::Program;
use skc::launch_file::{Build, LaunchFile};
use skc_spirv::Module;

use super::{CLANG, Launch};
use crate::Suite;
use crate::common::{command, finish};

const DOUBLE: &str = "kernel void k(global int *a, int n) { a[get_global_id(0)] *= n; }\n";
const ARGUMENTS: &str = "<size=8 dump> 3 4 <size=4> 2";

macro_rules! tests {
    ($suite:ident: $($test:ident)*) => { $($suite.add(concat!("opencl_c::files::", stringify!($test)), &[CLANG], $test);)* };
}

pub fn add(suite: &mut Suite) {
    tests!(suite:
        dumps_are_oclgrinds
        files_as_people_save_them
        includes_and_definitions
        macros_name_headers
        the_cache_follows_headers
        mistakes_are_named
        spirv_needs_no_compiler
        damaged_modules_are_refused_or_harmless
    );
}

fn dumps_are_oclgrinds() {
    let source = "kernel void k(global float2 *f, global char *c, global ushort *u) {}";
    let launch = Launch::new(
        source,
        &[1, 1],
        "<size=16 dump> 0.1 -1e10 100000 1234567 <size=2 hex dump> 0x7f 80 <size=4 hex dump range=9:1:a>",
    );
    let expected = "\nArgument 'f': 16 bytes\n  f[0] = 0.1\n  f[1] = -1e+10\n  f[2] = 100000\n  f[3] = 1.23457e+06\n\n\
        \nArgument 'c': 2 bytes\n  c[0] = 0x7f\n  c[1] = 0xffffff80\n\n\nArgument 'u': 4 bytes\n  u[0] = 0x0009\n  u[1] = 0x000a\n\n";
    assert_eq!(launch.skc("run k.sim").out, expected);
}

fn files_as_people_save_them() {
    let sim = "\u{feff}# A comment\r\nété.CL # another\r\nk\r\n2 1 1 2 1 1\r\n<size=8 dump> # here too\r\n3\r\n4\r\n<size=4>2\r\n# the end";
    let source = [b"\xef\xbb\xbf// caf\xe9\r\n", DOUBLE.replace('\n', "\r\n").as_bytes()].concat();
    let launch = Launch::new(DOUBLE, &[2, 2], ARGUMENTS)
        .with("a folder/My Launch.SIM", sim)
        .with("a folder/été.CL", source);
    assert_eq!(
        launch.skc("run 'a folder/My Launch.SIM'").expect(0, "a[1] = 8").out,
        launch.skc("run k.sim").out
    );
    // A word that looks like unwritten memory is data like any other.
    Launch::new(DOUBLE, &[2, 2], "<size=8 hex fill=cdcdcdcd> <size=4> 2").after("");
}

fn includes_and_definitions() {
    let source = "#ifdef NEVER\n#include \"missing.h\"\n#include <a.h>\n#endif\n#include <a.h>\n#include \"near/b.h\"\n/*\n#include \"a.h\"\n*/
        kernel void k(global int *a) {\n a[0] = f() + B + SUM;\n a[OFF] = 0; }";
    let launch = Launch::new(source, &[1, 1], "<size=8 fill=0>")
        .with("far away/a.h", "#pragma once\n/* once */ int f() { return 1; }")
        .with("near/b.h", "#include \"c.h\"\n#include \"a.h\"")
        .with("near/c.h", "#ifndef B\n#define B 20\n#include \"b.h\"\n#endif");
    let options =
        |off| format!(r#"--build-options "-I 'far away' -D SUM='100 + 200' -DOFF={off} -cl-nv-verbose""#);
    assert_eq!(launch.after(&options(1))["a"], json!([321, 0]));
    launch.skc(&format!("run k.sim {}", options(2))).expect(1, "k.cl:12:");
}

fn macros_name_headers() {
    let source = "#ifndef HEADER\n#if TWO\n#define HEADER <two.h> // here\n#else\n#define HEADER \"one.h\"\n#endif\n#endif
        #define QUOTE(x) #x\n#define STRING(x) QUOTE(x)\n#include HEADER\n#include STRING(FOLDER/tens.h)
        kernel void k(global int *a) {\n a[OFF] = N + TENS; }";
    let launch = Launch::new(source, &[1, 1], "<size=4> 0")
        .with("one.h", "#define N 1")
        .with("two.h", "#define N 2")
        .with("three.h", "#define N 3")
        .with("sub/tens.h", "#define TENS 10");
    let options = |more| format!("--build-options '-DFOLDER=sub {more}'");
    for (more, sum) in [("-DOFF=0", 11), ("-DOFF=0 -DTWO", 12), (r#"-DOFF=0 -DHEADER=\"three.h\""#, 13)] {
        assert_eq!(launch.after(&options(more))["a"], json!([sum]));
    }
    launch.skc(&format!("run k.sim {}", options("-DOFF=1"))).expect(1, "k.cl:13:");
    launch.skc(&format!("run k.sim {}", options("-DHEADER=<none.h>"))).expect(2, "k.cl:10:");
}

fn the_cache_follows_headers() {
    let launch =
        Launch::new("#include \"n.h\"\nkernel void k(global int *a) { *a = N; }", &[1, 1], "<size=4> 0")
            .with("n.h", "#define N 1");
    assert_eq!(launch.after("")["a"], json!([1]));
    assert_eq!(launch.with("n.h", "#define N 2").after("")["a"], json!([2]));
}

fn mistakes_are_named() {
    let cases = [
        ("kernel void k() {\n oops; }", "", "k.cl:2:2: error: use of undeclared identifier 'oops'"),
        ("kernel void other() {}", "", "there is no kernel k; the program has other"),
        ("kernel void k(read_only image2d_t image) {}", "<size=4>", "does not run images"),
        ("int f(int x) { return x ? f(x - 1) : 0; } kernel void k() { f(1); }", "", "recursion"),
        ("void elsewhere(void); kernel void k() { elsewhere(); }", "", "elsewhere, which has no body"),
        ("kernel void k() { volatile int huge[1 << 20]; huge[0] = 0; }", "", "private memory"),
        (
            "__attribute__((reqd_work_group_size(4, 1, 1))) kernel void k() {}",
            "",
            "requires the local size [4, 1, 1]",
        ),
        ("__attribute__((intel_reqd_sub_group_size(4))) kernel void k() {}", "", "no subgroups of 4"),
        ("kernel void k(local int *l) { *l = 0; }", "<size=70000>", "bytes of local memory exceed"),
        (DOUBLE, "<size=8> 1 2", "argument n of k: the file ends before its header"),
        (DOUBLE, "<size=8> 1 <size=4> 1", "it has 1 values instead of 2"),
        (DOUBLE, "<size=8> 1 2 <size=4> 1 <size=4> 1", "k takes 2 arguments"),
        (DOUBLE, "<size=8> 1 2 <size=8> 1 2", "n takes 4 bytes, not 8"),
        (DOUBLE, "<size=8> 1 2.5", "\"2.5\" is not a number"),
        (DOUBLE, "<size=8 range=0:1:2>", "does not give 2 values"),
        (DOUBLE, "<size=8 flil=0>", "line 5: argument a of k: \"flil=0\" has no meaning"),
        (DOUBLE, "<size=99999999999 fill=0>", "at most"),
    ];
    for (source, arguments, expected) in cases {
        Launch::new(source, &[2, 2], arguments).skc("run k.sim").expect(2, expected);
    }
    for (sizes, expected) in
        [([3, 2], "does not divide"), ([0, 1], "is 0"), ([512, 512], "1 to 256 work-items")]
    {
        Launch::new(DOUBLE, &sizes, ARGUMENTS).skc("run k.sim").expect(2, expected);
    }
    let launch = Launch::new(DOUBLE, &[2, 2], ARGUMENTS);
    launch
        .skc("run k.sim --build-options '-Xclang -load'")
        .expect(2, "-Xclang is not one of OpenCL's build options");
    let launch = launch.with("k.toml", "[compare]\nb = 'exact'");
    launch.skc("run k.sim").expect(2, "names b, which is no parameter");
    launch.with("k.toml", "alow = []").skc("run k.sim").expect(2, "unknown field `alow`");
}

fn spirv_of(source: &str) -> Vec<u8> {
    skc_spirv::compile_for(&Program::new("k.cl", source, &[]), "k", 16).unwrap()
}

fn spirv_needs_no_compiler() {
    let (module, sim) = (spirv_of(DOUBLE), "k.spv k 2 1 1 2 1 1\n<size=8 dump> 3 4\n<size=4> 2");
    let mut launch = Launch::new(DOUBLE, &[2, 2], ARGUMENTS).with("k.spv", &module).with("spv.sim", sim);
    let without_programs = |file| finish(command(&[&"run", &launch.path(file)]).env("PATH", ""));
    without_programs("spv.sim").expect(0, "a[1] = 8");
    without_programs("k.sim").expect(2, "apt install clang-15 llvm-spirv-15");
    for cut in [0, 3, 20, module.len() / 8 * 4, module.len() - 4, module.len() - 1] {
        launch = launch.with("k.spv", &module[..cut]);
        launch.skc("run spv.sim").expect(2, "not a valid SPIR-V module");
    }
}

/// Whatever still loads is run too.
fn damaged_modules_are_refused_or_harmless() {
    let source = "typedef struct { char c; float2 v; } S; constant int t[2] = {1, 2}; S f(S s) { s.c++; return s; }
        kernel void k(global int *a, int n) { local int l[4]; int i = get_global_id(0), p[3] = {1, 2, 3}; S s = {i, n};
            for (int j = 0; j < n && j < 3; j++) switch (j) { case 1: l[i] = p[j]; break; default: s = f(s); }
            barrier(CLK_LOCAL_MEM_FENCE); atomic_add(a, sub_group_reduce_add(t[i]) + length(s.v) + vload2(0, l).x); printf(\"%d\", s.c); }";
    let launch =
        LaunchFile::open(&Launch::new(source, &[2, 2], ARGUMENTS).path("k.sim"), &Build::default()).unwrap();
    let (sound, mut random, mut loaded) = (spirv_of(source), fastrand::Rng::with_seed(6), 0);
    for _ in 0..4000 {
        let mut module = sound.clone();
        for _ in 0..random.usize(1..4) {
            let [at, other] = [(); 2].map(|()| 4 * random.usize(5..module.len() / 4));
            module[at] = if random.bool() { random.u8(..) } else { module[other] };
        }
        let Ok(kernel) = Module::parse(&module)
            .and_then(|module| module.load(&launch.kernel.signature, &launch.kernel.program))
        else {
            continue;
        };
        let mut machine =
            skc::sim::Machine::new(skc::sim::Options { step_limit: 1000, ..skc::sim::Options::checked() });
        let buffer = machine.upload(&[0u32; 2]);
        if let Err(skc::sim::Error::Findings(findings)) =
            machine.launch(&kernel.kernel, launch.grid, &[buffer.into(), 3.into()])
        {
            assert!(
                findings.iter().all(|finding| finding.at.site.is_some()),
                "the interpreter panicked: {findings:?}"
            );
        }
        loaded += 1;
    }
    assert!((100..3900).contains(&loaded), "{loaded} modules were loaded");
}
