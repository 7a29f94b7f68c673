//! Real drawings against resvg, and the original kernels as judges.

use std::fs;
use std::path::{Path, PathBuf};

use resvg::tiny_skia::Pixmap;
use serde_json::Value;
use skc::host::Config;
use skc::sim::Options;
use tempfile::TempDir;

use crate::common::{command, draw, error_from, error_from_resvg, files_in, finish};
use crate::opencl::passes_crosscheck;
use crate::{Need, Suite, shared};

const DRAWINGS: [&str; 7] = [
    "tiger.svg",
    "france-communes.svgz",
    "boston.svgz",
    "paper.svgz",
    "gearflowers.svgz",
    "material-icons.svgz",
    "road-runner.svgz",
];

pub fn add(suite: &mut Suite) {
    for name in DRAWINGS {
        let path = shared("corpus/drawings").join(name);
        suite.add(format!("corpus::{name}::passes_crosscheck"), &[Need::Shared, Need::Device], {
            let path = path.clone();
            move || {
                _ = passes_crosscheck(skc!(
                    "crosscheck",
                    path,
                    "--width",
                    "1600",
                    "--device",
                    "opencl",
                    "--json"
                ))
            }
        });
        suite.add(format!("corpus::{name}::is_clean_and_agrees_with_resvg"), &[Need::Shared], move || {
            let svg = fs::read(path).unwrap();
            let image =
                draw(&skc::svg::read(&svg).unwrap(), Some(1600), Options::checked(), Config::default())
                    .unwrap();
            let (mean, far_off) = error_from_resvg(&svg, &image);
            assert!(mean <= 2.0 && far_off <= 0.002, "mean error {mean}, share over 64 {far_off}");
        });
    }
    suite.add(
        "corpus::resvgs_tests_are_clean_and_agree_with_their_pictures",
        &[Need::Shared],
        resvgs_tests_agree,
    );
    suite.add("corpus::a_sample_of_resvgs_tests_passes_crosscheck", &[Need::Shared, Need::Device], || {
        let sample = Vec::from_iter(resvgs_tests().into_iter().step_by(13));
        let mut crosscheck = command(&[&"crosscheck", &"--width=300", &"--device=opencl"]);
        finish(crosscheck.args(&sample)).expect(0, "pass");
    });
    suite.add("corpus::the_sampler_of_svg_features_passes_crosscheck", &[Need::Device], || {
        let sampler = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/common/sampler.svg");
        passes_crosscheck(skc!("crosscheck", sampler, "--device", "opencl", "--json"));
    });
    suite.add("corpus::vectors_match_on_the_model", &[Need::Shared], || {
        ["--fast", "--seed=1", "--threads=1"].into_iter().for_each(vectors_match)
    });
    suite.add("corpus::vectors_match_on_the_device", &[Need::Shared, Need::Device], || {
        vectors_match("--device=opencl")
    });
    suite.add(
        "corpus::the_originals_stand_in",
        &[Need::Shared, Need::NativeSubgroups],
        the_originals_stand_in,
    );
}

fn resvgs_tests() -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(shared("corpus/resvg")).sort_by_file_name().into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "svg")).collect()
}

fn resvgs_tests_agree() {
    let tests = resvgs_tests();
    let miss = |path: &PathBuf| {
        let drawing = skc::svg::read(&fs::read(path).unwrap()).unwrap();
        let image = draw(&drawing, Some(300), Options::checked(), Config::default()).unwrap();
        let (mean, far_off) = error_from(&Pixmap::load_png(path.with_extension("png")).unwrap(), &image);
        (mean > 1.5 || far_off > 0.005).then(|| format!("{}: {mean} {far_off}", path.display()))
    };
    assert_eq!((tests.len(), Vec::from_iter(tests.iter().filter_map(miss))), (527, Vec::new()));
}

/// Compares with the file here too, and not only by the command's own rule.
fn vectors_match(option: &str) {
    let files = files_in(&shared("reference/vectors"));
    assert!(!files.is_empty());
    for file in files {
        let vector: Value =
            serde_json::from_reader(flate2::read::GzDecoder::new(&fs::read(&file).unwrap()[..])).unwrap();
        let report = skc!("run", file, option, "--json").expect(0, "").json();
        let [expected, actual] = [&vector, &report].map(|json| {
            let mut after = json["after"].clone();
            if let Some(words) = after.get_mut("cmds_out") {
                let mut commands: Vec<Vec<Value>> =
                    words.as_array().unwrap().chunks(2).map(<[Value]>::to_vec).collect();
                // Stable, so the order within each fill's run still counts.
                commands.sort_by_key(|command| command[1].as_u64());
                *words = commands.into();
            }
            after
        });
        assert!(expected == actual, "{}", file.display());
    }
}

fn the_originals_stand_in() {
    let folder = TempDir::new().unwrap();
    let (trace, original) =
        (folder.path().join("tiger.skct"), shared("reference/original").canonicalize().unwrap());
    skc!("record", shared("corpus/drawings/tiger.svg"), "--width", "1600", "-o", trace).expect(0, "");
    for kernel in ["prefix", "fills_expand"] {
        let (source, options) = (
            format!("{kernel}={}/{kernel}.cl", original.display()),
            format!("-w -I {}/include", original.display()),
        );
        skc!("replay", trace, "--device", "opencl", "--source", source, "--build-options", options)
            .expect(0, &format!("original/{kernel}.cl"));
        passes_crosscheck(skc!("crosscheck", "--source", source, "--build-options", options, "--json"));
    }
}
