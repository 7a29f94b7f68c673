//! `skc trace`, on traces of the model.

#[macro_use]
mod common;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use serde_json::Value;
use skc::device::{Command, Descriptor, Device, Launch, Model, Program, Shaper};
use skc::inspect::{self, shrink};
use skc::sim::enqueue::{Flag, NdRange};
use skc::sim::{Global, Kernel, Mode, Options, Subgroup, arguments, kernel};
use skc::traces::{self, Catalog, Cursor, Excerpt, Reader, Record, Recorder, Verdict, Writer};
use tempfile::TempDir;

/// The built-in drawing, which overflows and grows its pool.
static TRACE: LazyLock<PathBuf> = LazyLock::new(|| record("inspected.skct", "--seed=1"));

fn record(name: &str, option: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    skc!("record", "--width=120", "-o", path, option).expect(0, "");
    path
}

fn items(json: &Value) -> &[Value] {
    json.as_array().unwrap_or_else(|| panic!("{json} is no list"))
}

fn last_launch_of(kernel: &str) -> String {
    let launches = traces::list(File::open(&*TRACE).unwrap()).unwrap().launches;
    launches.iter().rfind(|launch| launch.kernel == kernel).unwrap().launch.to_string()
}

fn rewritten(folder: &TempDir, mut edit: impl FnMut(&mut Record)) -> PathBuf {
    let path = folder.path().join("edited.skct");
    let mut writer = Writer::new(File::create(&path).unwrap()).unwrap();
    for mut record in Reader::new(File::open(&*TRACE).unwrap()).unwrap().map(Result::unwrap) {
        edit(&mut record);
        if !matches!(record, Record::Index(_)) {
            writer.write(&record).unwrap();
        }
    }
    writer.finish().unwrap();
    path
}

#[test]
fn the_list_accounts_for_every_block() {
    let listing = skc!("trace", "list", *TRACE, "--json").expect(0, "").json();
    let mut held = 0;
    for launch in items(&listing["launches"]) {
        held += launch["blocks_taken"].as_i64().unwrap() - launch["blocks_freed"].as_i64().unwrap();
        assert_eq!(launch["blocks_in_use"], held, "{launch}");
    }
    let any = |test: fn(&Value) -> bool| items(&listing["launches"]).iter().any(test);
    assert!(
        held == 0 && any(|it| it["overflowed"] == true) && any(|it| it["blocks_in_use"].as_u64() > Some(300))
    );
    assert_eq!(listing["launches"][1]["words_changed"], 4, "the counters are set up");
}

#[test]
fn a_raster_shows_as_its_chain_with_keys_and_edges_as_fields() {
    let launch = last_launch_of("prefix");
    let written = skc!("trace", "show", *TRACE, "--launch", launch, "--json").expect(0, "").json();
    let handle = written["chains"][0]["handle"].to_string();
    let shown =
        skc!("trace", "show", *TRACE, "--launch", launch, "--handle", handle, "--limit=99999", "--json")
            .json();
    let (words, chain) = (items(&shown["arguments"][2]["words"]), items(&shown["chains"][0]["blocks"]));
    assert!(
        chain[0]["role"] == "raster head"
            && words[0]["value"] == chain.len()
            && words.len() == 64 * chain.len()
    );

    // A closed path goes down as far as it goes up, and its keys name its own blocks.
    let of_kind =
        |kind: &'static str| words.iter().map(|word| &word["decoded"]).filter(move |it| it["kind"] == kind);
    assert!(
        of_kind("TTS").count() > 0 && of_kind("TTS").map(|tts| tts["dy"].as_i64().unwrap()).sum::<i64>() == 0
    );
    assert!(
        of_kind("TTSK").count() > 0
            && of_kind("TTSK").all(|key| chain.iter().any(|it| it["block"] == key["block"]))
    );
    skc!("trace", "show", *TRACE, "--launch", launch, "--handle", handle, "--before")
        .expect(2, "no sound path");
}

#[test]
fn a_buffer_shows_before_and_after() {
    let launch = last_launch_of("place");
    let keys = |moment: &str| {
        let shown = skc!(
            "trace",
            "show",
            *TRACE,
            "--launch",
            launch,
            "--buffer=counters",
            "--words=3..4",
            moment,
            "--json"
        )
        .json();
        items(&shown["arguments"]).iter().find_map(|argument| argument["words"].get(0).cloned()).unwrap()
    };
    assert!(
        keys("--before")["value"] == 0 && keys("--after")["was"] == 0 && keys("--after")["field"] == "keys"
    );
    skc!("trace", "show", *TRACE, "--launch", launch, "--buffer=ttcks").expect(0, "TTCK, layer ");
    skc!("trace", "show", *TRACE, "--launch", launch, "--buffer=none").expect(2, "there are: ");
    skc!("trace", "show", *TRACE, "--launch=9999").expect(2, "no launch 9999");
}

#[test]
fn a_pixels_word_leads_to_its_lane_and_line() {
    let word = (120 * 21 + 9).to_string();
    let history =
        skc!("trace", "watch", *TRACE, "--buffer=pixels", "--word", word, "--json").expect(0, "").json();
    let [event] = items(&history["events"]) else { panic!("{history}") };
    let writer = items(&event["writers"]).last().unwrap();
    assert!(
        event["kernel"] == "render" && event["field"] == "pixel (9, 21)" && writer["value"] == event["value"]
    );
    assert!(writer["lane"] == 21 % 16 && writer["snippet"].as_str().unwrap().contains("pixels"), "{writer}");
    skc!("trace", "watch", *TRACE, "--buffer=pixels", "--word=99999999").expect(2, "has only");
}

#[test]
fn a_pixel_lists_the_layers_that_cover_it_with_their_paint() {
    let folder = TempDir::new().unwrap();
    let [svg, trace] = ["a.svg", "a.skct"].map(|name| folder.path().join(name));
    let shapes = r#"<rect x="1" y="1" width="39" height="39" fill="blue"/><rect x="17" width="1" height="40"/>
        <g opacity=".5"><rect x="20.25" width="9" height="30" fill="red"/><rect x="30" width="2" height="30"/></g>"#;
    fs::write(
        &svg,
        format!(r#"<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40">{shapes}</svg>"#),
    )
    .unwrap();
    skc!("record", svg, "-o", trace).expect(0, "");
    let painting = skc!("trace", "watch", trace, "--pixel=20,21", "--json").expect(0, "").json();
    let layers = Vec::from_iter(items(&painting["steps"]).iter().filter(|step| step["step"] == "layer"));
    let paint = |layer: &Value| {
        items(&layer["commands"]).iter().find(|it| it["opcode"] == "OP_COLOR_FILL_SOLID").unwrap().clone()
    };
    assert_eq!(
        Vec::from_iter(layers.iter().map(|layer| layer["area"].as_f64().unwrap().abs())),
        [0.75, 1.0],
        "{painting}"
    );
    assert!(
        paint(layers[0])["red"] == 1.0 && paint(layers[1])["blue"] == 1.0 && layers[0]["depth"] == 2,
        "{painting}"
    );
    assert!(
        painting["rgba"] == serde_json::json!([96, 0, 159, 255]) && painting["other_layers"] == 1,
        "{painting}"
    );
    skc!("trace", "watch", trace, "--pixel=20,21").expect(0, "enter group 1");
    let hidden = |pixel: &str| {
        let painting = skc!("trace", "watch", trace, "--json", "--pixel", pixel).json();
        let layers = items(&painting["steps"]).iter().filter(|step| step["step"] == "layer");
        Vec::from_iter(layers.map(|layer| layer["hidden"] == true))
    };
    // An opaque layer in a translucent group hides nothing outside it.
    assert_eq!([hidden("17,21"), hidden("22,21")], [[false, true], [false, false]]);
    skc!("trace", "watch", trace, "--pixel=40,0").expect(2, "paints pixel (40, 0)");
}

#[test]
fn a_blocks_life_runs_from_taking_to_freeing() {
    for block in [0, 30, 100, 300] {
        let history = inspect::watch_block(File::open(&*TRACE).unwrap(), &skc::catalog(), block).unwrap();
        let kept = || history.events.iter().filter(|event| !event.overflowed && event.kernel.is_some());
        let mut is_held = false;
        for event in kept() {
            assert_eq!(is_held, event.action != inspect::Action::Taken, "{event:?}");
            is_held = event.action != inspect::Action::Freed;
        }
        let (first, last) = (kept().next().unwrap(), kept().next_back().unwrap());
        assert!(!is_held && first.writers[0].atomic && last.writers[0].value == 8 * block, "{history:?}");
    }
}

#[test]
fn every_launch_stands_alone() {
    let whole = fs::read(&*TRACE).unwrap();
    for launch in traces::list(&whole[..]).unwrap().launches {
        let (excerpt, mut trace, mut json) =
            (Excerpt::cut(&whole[..], launch.launch).unwrap(), Vec::new(), Vec::new());
        excerpt.write(&mut trace).unwrap();
        let model = &mut Model::new(Options::checked().seeded(5));
        let report =
            skc::crosscheck::replay(&trace[..], model, &skc::catalog(), &Default::default()).unwrap();
        assert_eq!(report.verdict(), Verdict::Pass, "{launch:?}");
        inspect::launch_json(&excerpt, &mut json).unwrap();
        assert_eq!(skc::launch_file::LaunchFile::read(&json).unwrap().expected.is_none(), launch.overflowed);
    }
    let (folder, launch) = (TempDir::new().unwrap(), last_launch_of("prefix"));
    let extract = |name| skc!("trace", "extract", *TRACE, "--launch", launch, "-o", folder.path().join(name));
    extract("one.JSON.gz").expect(0, "");
    skc!("run", folder.path().join("one.JSON.gz")).expect(0, "the results match");
    extract("one.txt").expect(2, "must end in");
}

#[test]
fn other_schedules_mean_the_same_and_a_wrong_word_does_not() {
    let (other, folder) = (record("reseeded.skct", "--seed=2"), TempDir::new().unwrap());
    skc!("trace", "diff", *TRACE, *TRACE).expect(0, "are identical");
    skc!("trace", "diff", *TRACE, other).expect(0, "mean the same");
    skc!("trace", "diff", *TRACE, record("recohorted.skct", "--cohort=7")).expect(1, "first mismatch");

    let (launch, mut launches) = (last_launch_of("prefix"), 0);
    let edited = rewritten(&folder, |record| {
        let Record::Launch(recorded) = record else { return };
        if launches.to_string() == launch {
            let patch = &mut recorded.written[2].0;
            let mut words = patch.words().to_vec();
            words[0] += 1;
            *patch = skc::device::Patch::new(patch.runs().to_vec(), words).unwrap();
        }
        launches += 1;
    });
    let named = format!("first mismatch: launch {launch} (prefix), bp_elems[");
    skc!("trace", "diff", *TRACE, edited).expect(1, &named).expect(1, "block count");
    skc!("trace", "diff", other, edited).expect(1, &named).expect(1, "the second trace disagrees");
}

#[test]
fn a_cut_trace_opens_and_a_damaged_one_says_where() {
    let (folder, mut bytes) = (TempDir::new().unwrap(), fs::read(&*TRACE).unwrap());
    let [cut, flipped, page] = ["cut.skct", "flipped.skct", "page.html"].map(|name| folder.path().join(name));
    fs::write(&cut, &bytes[..bytes.len() / 2]).unwrap();
    skc!("trace", "list", cut).expect(0, "incomplete").expect(0, "paths_copy");
    skc!("trace", "show", cut, "--launch=0").expect(0, "incomplete");
    skc!("trace", "watch", cut, "--block=0").expect(0, "incomplete");
    skc!("trace", "diff", cut, *TRACE).expect(2, "incomplete");
    skc!("trace", "report", cut, "-o", page).expect(2, "incomplete");
    assert!(fs::read_to_string(page).unwrap().contains(r#""complete":false"#));

    *bytes.iter_mut().nth_back(20).unwrap() ^= 4;
    fs::write(&flipped, bytes).unwrap();
    skc!("trace", "list", flipped).expect(2, "damaged at byte");
    skc!("trace", "show", flipped, "--launch=0").expect(2, "damaged at byte");
    skc!("trace", "extract", flipped, "--launch=0", "-o", cut).expect(2, "damaged at byte");
}

#[test]
fn a_killed_recording_opens_and_costs_no_earlier_file() {
    let folder = TempDir::new().unwrap();
    let [path, partial] = ["long.skct", "long.skct.partial"].map(|name| folder.path().join(name));
    let kill_once_it_grows = |growing: &Path| {
        let mut child =
            common::command(&[&"record", &"--width=8000", &"--cohort=1", &"-o", &path]).spawn().unwrap();
        while growing.metadata().map_or(0, |file| file.len()) < 100_000 {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::yield_now();
        }
        child.kill().and_then(|()| child.wait()).unwrap();
        skc!("trace", "list", growing).expect(0, "incomplete").expect(0, "paths_copy");
        skc!("replay", growing, "--device=model").expect(2, "incomplete");
    };
    kill_once_it_grows(&path);
    let earlier = fs::read(&path).unwrap();
    kill_once_it_grows(&partial);
    assert!(fs::read(&path).unwrap() == earlier);
    skc!("record", "-o", "/dev/full").expect(2, "No space left");
}

#[test]
fn names_from_a_trace_stay_text() {
    const NAME: &str = "</script><b id=\"x\">\u{1b}[2J&";
    let folder = TempDir::new().unwrap();
    let edited = rewritten(&folder, |record| match record {
        Record::Kernel(signature, _) => signature.name = NAME.into(),
        Record::Preamble(preamble) => preamble.device = NAME.into(),
        _ => {}
    });
    for ran in [skc!("trace", "list", edited), skc!("trace", "show", edited, "--launch=0")] {
        assert!(!ran.expect(0, "</script>").out.contains('\u{1b}'));
    }
    let mut page = Vec::new();
    let results = inspect::Results { title: NAME.into(), text: NAME.into(), ..Default::default() };
    inspect::report(File::open(edited).unwrap(), &skc::catalog(), &results, &mut page).unwrap();
    let page = String::from_utf8(page).unwrap();
    assert!(
        page.matches("</script>").count() == 2 && page.contains(r"\u003cb id") && !page.contains("<b id")
    );
}

arguments! {
    struct Args {
        from: Global<u32>,
        to: Global<u32>,
        first: u32,
    }
}

/// Its variant goes out of bounds in work-group 5.
fn add_one<M: Mode>(sg: Subgroup<M>, args: Args) {
    let item = sg.global_id(0);
    let stray = if sg.constant() == 1 && sg.index() == 5 { 1000 } else { 0 };
    sg.store(args.to, item + args.first + stray, sg.load(args.from, item) + 1);
}

fn add_one_kernel(variant: u32) -> Arc<Descriptor> {
    const KERNEL: Kernel = kernel!(add_one, Args, width = 8);
    let program = Arc::new(Program::new("add_one.cl", "", &[]));
    Arc::new(Descriptor::new(KERNEL.variant("add_one", variant), &program, Shaper::PerLane))
}

/// The host never reads the buffer back, and binds it to two arguments.
fn aliased_trace() -> Vec<u8> {
    let mut model = Model::new(Options::checked());
    let mut recorder = Recorder::new(&mut model, Vec::new(), 0).unwrap();
    let (queue, buffer) = (recorder.create_queue().unwrap(), recorder.create_buffer("both", 512).unwrap());
    recorder.enqueue(queue, Command::upload(buffer, (0..256).collect()), &[]).unwrap();
    for items in [8, 256] {
        let launch = Launch::new(&add_one_kernel(0), items, [buffer.into(), buffer.into(), 256.into()]);
        recorder.enqueue(queue, Command::Launch(launch), &[]).unwrap();
    }
    recorder.finish().unwrap()
}

#[test]
fn a_buffer_bound_twice_and_never_read_is_captured() {
    let (trace, catalog, mut alone) = (aliased_trace(), Catalog::new(vec![add_one_kernel(0)], 0), Vec::new());
    let excerpt = Excerpt::cut(&trace[..], 1).unwrap();
    excerpt.write(&mut alone).unwrap();
    let mut cursor = Cursor::new(&alone[..]).unwrap();
    let launch = cursor.seek(0).unwrap();
    assert!(cursor.outcome(&launch).words("to").iter().copied().eq((0..256).chain(1..257)));
    let report =
        traces::replay(&alone[..], &mut Model::new(Options::checked()), &catalog, None, &Default::default());
    assert_eq!(report.unwrap().verdict(), Verdict::Pass);
    assert!(inspect::launch_sim(&excerpt, "a.cl").unwrap_err().to_string().contains("two arguments"));

    let history = inspect::watch_word(std::io::Cursor::new(&trace), &catalog, "from", 256 + 43).unwrap();
    let writer = &history.events[0].writers[0];
    assert_eq!(
        (history.events.len(), writer.actor.work_group[0], writer.actor.lane, writer.value),
        (1, 5, 3, 44)
    );
}

#[test]
fn a_finding_shrinks_to_its_launch_and_work_group() {
    let shrink = |variant| {
        let (device, catalog) =
            (&mut Model::new(Options::checked()), &Catalog::new(vec![add_one_kernel(variant)], 0));
        // The right kernel supplies the results of the smaller launches.
        let own = &Catalog::new(vec![add_one_kernel(0)], 0);
        shrink::trace(
            &aliased_trace(),
            own,
            &mut shrink::Trial { device, catalog, options: Default::default(), repeat: 1 },
        )
    };
    let small = shrink(1).unwrap();
    assert!(small.symptom.sign.starts_with("out-of-bounds"));
    assert_eq!((small.launches, small.work_groups), ([2, 1], [32, 6]));
    assert!(shrink(0).unwrap_err().to_string().contains("does not fail"));
}

/// Enqueues itself twice, with a marker between, until `first` is used up.
fn relay<M: Mode>(sg: Subgroup<M>, args: Args) {
    let sg = sg.leader();
    sg.store(args.to, args.first, sg.load(args.from, 0) + args.first);
    if args.first > 0 {
        let begin =
            || sg.enqueue(&RELAY, Flag::WaitKernel, NdRange::new([3])).buffer(args.from).buffer(args.to);
        let first = begin().scalar(args.first - 1).launch_with_event().event;
        let marker = sg.enqueue_marker(&[first]).event;
        begin().scalar(0).after(&[marker]).launch();
        [first, marker].into_iter().for_each(|event| sg.release_event(event));
    }
}
const RELAY: Kernel = kernel!(relay, Args, width = 8).enqueuing();

#[test]
fn children_are_recorded_under_their_parent() {
    let (folder, mut model) = (TempDir::new().unwrap(), Model::new(Options::checked()));
    let path = folder.path().join("family.skct");
    let kernel =
        Arc::new(Descriptor::new(RELAY, &Arc::new(Program::new("relay.cl", "", &[])), Shaper::PerLane));
    let mut recorder = Recorder::new(&mut model, File::create(&path).unwrap(), 0).unwrap();
    let (queue, [from, to]) = (
        recorder.create_queue().unwrap(),
        ["from", "to"].map(|name| recorder.create_buffer(name, 3).unwrap()),
    );
    recorder.enqueue(queue, Command::upload(from, vec![10]), &[]).unwrap();
    recorder
        .enqueue(queue, Command::Launch(Launch::new(&kernel, 1, [from.into(), to.into(), 2.into()])), &[])
        .unwrap();
    recorder.finish().unwrap();

    let launch = &skc!("trace", "list", path, "--json").expect(0, "").json()["launches"][0];
    let shape = |child: &Value| {
        format!("{} {} {}", child["child"], child["depth"], child["kernel"].as_str().unwrap())
    };
    let tree = ["1 1 relay", "4 2 relay", "5 2 marker", "6 2 relay", "2 1 marker", "3 1 relay"];
    assert!(
        Vec::from_iter(items(&launch["children"]).iter().map(shape)) == tree && launch["words_changed"] == 3,
        "{launch}"
    );
    skc!("trace", "list", path)
        .expect(0, "\n    4 relay over 3, WaitKernel: pass 2, event 2, scalars [0], from tests/traces.rs:");
    let shown = skc!("trace", "show", path, "--launch=0", "--json").json();
    assert!(shown["queue"]["total_number_of_queues"] == 6 && shown["events"][3]["state"] == -501, "{shown}");
    skc!("trace", "show", path, "--launch=0").expect(0, "event 2: event_type 0,");

    let (catalog, mut page) = (Catalog::new(vec![kernel], 0), Vec::new());
    let report = traces::replay(
        File::open(&path).unwrap(),
        &mut Model::new(Options::checked().seeded(1)),
        &catalog,
        None,
        &Default::default(),
    );
    assert_eq!(report.unwrap().verdict(), Verdict::Pass);
    let history = inspect::watch_word(File::open(&path).unwrap(), &catalog, "to", 0).unwrap();
    assert_eq!(history.events[0].writers[0].count, 3, "only descendants write it");
    inspect::report(File::open(&path).unwrap(), &catalog, &Default::default(), &mut page).unwrap();
    assert!(String::from_utf8(page).unwrap().contains("5 marker: pass"));
}
