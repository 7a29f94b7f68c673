//! Ten times the work may cost at most twelve times the time and the memory, and a long run no more
//! memory than a short one. Exits with 1 if any case costs more.
//!
//! Each size runs in a process of its own, on one thread of the fast model. Time is that thread's
//! processor time and memory the process's peak resident size, both as Linux tells them.

use std::process::{Command, ExitCode};

use skc::crosscheck::Workload;
use skc::device::Model;
use skc::host::{Config, Context};
use skc::sim::Options;
use skc::stress::Stress;

/// A name, the sizes, and the page's body and width at a size.
type Case = (&'static str, &'static [u32], fn(u32) -> (String, u32));

const CASES: [Case; 7] = [
    ("paths", &[3000, 30_000, 300_000], |count| (dots(count, 1000.0, ""), 1000)),
    ("segments in a path", &[3000, 30_000, 300_000], |count| {
        let step = |at: u32| format!("L{} {}", at % 1000, at / 1000 * 3 + at % 2 * 9);
        (format!(r#"<path d="M0 0{}"/>"#, String::from_iter((0..count).map(step))), 1000)
    }),
    ("paths off screen", &[3000, 30_000, 300_000], |count| (dots(count, 1e5, ""), 1000)),
    ("clipped paths", &[1000, 10_000, 100_000], |count| {
        let clip = r#"<clipPath id="c"><circle cx="500" cy="500" r="480"/></clipPath>"#;
        (format!("{clip}{}", dots(count, 1000.0, r#"clip-path="url(#c)""#)), 1000)
    }),
    ("blended paths", &[1000, 10_000, 100_000], |count| {
        (dots(count, 1000.0, r#"style="mix-blend-mode:multiply""#), 1000)
    }),
    ("nested groups", &[25, 250], |depth| {
        let level = r#"<g opacity=".99"><circle cx="500" cy="500" r="400" fill-opacity=".1"/>"#;
        (level.repeat(depth as usize) + &"</g>".repeat(depth as usize), 500)
    }),
    ("pixels", &[2_600_000, 26_000_000, 260_000_000], |pixels| (dots(3000, 1000.0, ""), pixels.isqrt())),
];

fn dots(count: u32, field: f32, attributes: &str) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let dot = |_| {
        let (x, y, color) = (random.f32() * field, random.f32() * field, random.u16(..0x1000));
        format!(r##"<circle cx="{x}" cy="{y}" r="9" fill="#{color:03x}" fill-opacity=".7" {attributes}/>"##)
    };
    (0..count).map(dot).collect()
}

fn peak_megabytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1024.0
}

fn processor_ms() -> f64 {
    let statistics = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap();
    statistics.split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1e6
}

fn config() -> Config {
    Config { threads: Some(1), ..Config::default() }
}

fn model() -> Model {
    Model::new(Options { threads: 1, ..Options::fast() })
}

/// Prints a frame's milliseconds, and the memory.
fn measure((.., page): Case, size: u32) -> skc::Result<()> {
    let (body, width) = page(size);
    let svg = format!(r#"<svg xmlns="http://www.w3.org/2000/svg" width="1000" height="1000">{body}</svg>"#);
    let (drawing, mut model) = (skc::svg::read(svg.as_bytes())?, model());
    let (mut context, mut image) = (Context::new(&mut model, config())?, drawing.image(Some(width))?);
    drawing.draw(&mut context, &mut image)?;
    let (start, mut frames) = (processor_ms(), 0);
    while frames < 2 || processor_ms() - start < 500.0 {
        drawing.draw(&mut context, &mut image)?;
        frames += 1;
    }
    println!("{} {}", (processor_ms() - start) / f64::from(frames), peak_megabytes());
    Ok(())
}

/// Whether 10,000 frames that create, draw and drop take no more memory than the first 1,000.
fn memory_holds() -> skc::Result<bool> {
    let mut model = model();
    let (mut context, mut peaks) = (Context::new(&mut model, config())?, Vec::new());
    for frame in 1..=10_000 {
        let stress = Stress { seed: frame % 50 };
        stress.draw(&mut context, &mut stress.image()?)?;
        peaks.extend([1000, 10_000].contains(&frame).then(peak_megabytes));
    }
    println!("{:.1} MB after 1,000 frames, {:.1} MB after 10,000", peaks[0], peaks[1]);
    Ok(peaks[1] <= 1.02 * peaks[0])
}

fn main() -> skc::Result<ExitCode> {
    if let [_, flag, case, size] = &Vec::from_iter(std::env::args())[..]
        && flag == "--measure"
    {
        return measure(CASES[case.parse::<usize>().unwrap()], size.parse().unwrap())
            .map(|()| ExitCode::SUCCESS);
    }
    let mut holds = true;
    println!("{:<20}{:>11}{:>10}{:>7}{:>9}{:>7}", "case", "size", "ms", "ratio", "MB", "ratio");
    for (case, (name, sizes, _)) in CASES.into_iter().enumerate() {
        let mut before = None;
        for size in sizes {
            let output = Command::new(std::env::current_exe()?)
                .args(["--measure", &case.to_string(), &size.to_string()])
                .output()?;
            let text = String::from_utf8_lossy(&output.stdout);
            let [ms, megabytes] = Vec::from_iter(text.split_whitespace().flat_map(str::parse::<f64>))[..]
            else {
                panic!("{name}: {}", String::from_utf8_lossy(&output.stderr));
            };
            let (ms_before, megabytes_before) = before.replace((ms, megabytes)).unwrap_or((ms, megabytes));
            let (time, memory) = (ms / ms_before, megabytes / megabytes_before);
            println!("{name:<20}{size:>11}{ms:>10.2}{time:>7.1}{megabytes:>9.0}{memory:>7.1}");
            holds &= time <= 12.0 && memory <= 12.0;
        }
    }
    Ok(ExitCode::from(u8::from(!(memory_holds()? && holds))))
}
