//! The command among other processes: drivers that crash, a shared cache, and a terminal.

use crate::common::{Folder, golden};
use crate::{Need, Suite};

const CLANG: Need = Need::Program("clang-15");

pub fn add(suite: &mut Suite) {
    let mut add =
        |name: &str, needs: &[Need], test: fn()| suite.add(format!("processes::{name}"), needs, test);
    add("a_launch_that_crashes_its_driver_exits_3", &[CLANG, Need::CpuRuntime], a_launch_that_crashes);
    add("output_passes_through_a_worker", &[CLANG, Need::CpuRuntime], output_passes_through_a_worker);
    add("several_share_a_cold_cache", &[CLANG, Need::CpuRuntime], several_share_a_cold_cache);
    add(
        "only_a_terminal_gets_bars_and_colour",
        &[Need::Program("script")],
        only_a_terminal_gets_bars_and_colour,
    );
    add("a_trace_of_format_1_replays_its_source", &[CLANG], || {
        let trace = golden("format-1/drawing.skct");
        skc!("replay", trace, "--device=model", "--recorded-source", "--pinned").expect(0, "verdict: pass");
    });
}

fn launch(index: i32) -> Folder {
    Folder::new()
        .with("k.cl", r#"kernel void k(global int *a) { printf("at %d\n", *a); a[*a * 9999L] = 7; }"#)
        .with("k.sim", format!("k.cl k 1 1 1 1 1 1 <size=4 fill={index} dump>"))
}

fn a_launch_that_crashes() {
    for command in ["run k.sim", "record k.sim -o k.skct"] {
        launch(i32::MIN).sh(&format!("skc {command} --device cpu")).expect(3, "the driver crashed");
    }
}

fn output_passes_through_a_worker() {
    let folder = launch(0);
    assert_eq!(folder.sh("skc run k.sim --device cpu").expect(0, "at 0").out, folder.sh("skc run k.sim").out);
    assert_eq!(folder.sh("skc run k.sim --device cpu --json").json()["after"]["a"][0], 7);
    folder.sh("skc record k.sim --device cpu -o k.cl").expect(2, "would overwrite the input");
}

fn several_share_a_cold_cache() {
    let all_at_once = "export SKC_CACHE=cache; seq 6 | xargs -P 6 -I{} skc run k.sim --device cpu";
    let folder = launch(0);
    for _cold_then_warm in 0..2 {
        assert_eq!(folder.sh(all_at_once).expect(0, "").out.matches("a[0] = 7").count(), 6);
        // One module for the model, and one binary for the device.
        assert_eq!(std::fs::read_dir(folder.path("cache")).unwrap().count(), 2);
    }
}

fn only_a_terminal_gets_bars_and_colour() {
    let folder = Folder::new();
    let on_terminal = |line: &str| {
        let line = format!(
            "unset NO_COLOR; TERM=xterm script --quiet --return --command 'stty cols 90 rows 9; {line}' /dev/null"
        );
        folder.sh(&line).expect(0, "").out
    };
    for (line, end) in
        [("explore --seeds 0..40", "/41"), ("crosscheck --device model --width 50 --repeat 9", "/9")]
    {
        assert!(on_terminal(&format!("skc {line}")).contains(&format!("{end}, ")), "{line}");
        let piped = folder.sh(&format!("skc {line}")).expect(0, "verdict");
        assert!(piped.err.is_empty() && !piped.out.contains('\x1b'), "{}", piped.err);
    }
    assert!(
        on_terminal("skc --help").contains('\x1b') && !on_terminal("NO_COLOR=1 skc --help").contains('\x1b')
    );
}
