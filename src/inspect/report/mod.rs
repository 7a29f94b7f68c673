//! One self-contained page about a trace and its replay.
//!
//! All that comes from a trace reaches the page as JSON, and its script sets it only as text.

mod block_map;
mod pictures;

use std::io::{Read, Seek, Write};

use serde_json::{Value, json};
use skc_kernels::Role;
use skc_sim::Site;
use skc_traces::{Catalog, Mismatch, Summary};

use super::walk::Walk;
use super::writers::{Probe, find_writers};
use super::{Picture, source_of};
use crate::Result;
use block_map::BlockMap;

/// The lines of source on either side of one that matters.
const CONTEXT: usize = 4;
/// Of each launch.
const MAX_CHILDREN: usize = 200;

/// What a replay or cross-check found.
#[derive(Clone, Debug, Default)]
pub struct Results {
    /// The input's name.
    pub title: String,
    /// `pass`, `fail`, `inconclusive` or `model-only`.
    pub verdict: String,
    /// The device that was checked.
    pub device: String,
    /// The line that says most about a failure.
    pub headline: Option<String>,
    /// The results as text, with any findings.
    pub text: String,
    /// Findings, as in the command's JSON.
    pub findings: Vec<Value>,
    /// The first mismatch.
    pub mismatch: Option<Mismatch>,
    /// The launch that the page opens at.
    pub failed_launch: Option<u64>,
    /// Each replayed launch's number, kernel and milliseconds on the device.
    pub timings: Vec<(u64, String, f64)>,
    /// The device's pixels.
    pub picture: Picture,
    /// Whether it drew those alone, rather than from the recorded state.
    pub drew_alone: bool,
}

/// Writes the page.
pub fn report(
    mut trace: impl Read + Seek,
    catalog: &Catalog,
    results: &Results,
    mut out: impl Write,
) -> Result<()> {
    let (mut walk, mut launches) = (Walk::new(&mut trace)?, Vec::new());
    let (mut map, mut picture) = (BlockMap::default(), Picture::default());
    while let Some(launch) = walk.cursor.next_launch()? {
        walk.follow(&launch);
        map.follow(&walk);
        picture.paint(&walk.cursor.outcome(&launch), launch.patches(), None);
        launches.push(Summary::of(&walk.cursor, &walk.blocks, &launch));
    }
    let (recorded_on, complete) = (walk.cursor.preamble().device.clone(), walk.cursor.is_complete());
    drop(walk);

    // Columns, because a trace may have a hundred thousand launches.
    let column = |cell: fn(&Summary) -> u64| Vec::from_iter(launches.iter().map(cell));
    let mut kernels = Vec::from_iter(launches.iter().map(|launch| launch.kernel.as_str()));
    kernels.sort_unstable();
    kernels.dedup();
    let mut times = vec![None; launches.len()];
    for (launch, _, milliseconds) in &results.timings {
        times
            .get_mut(*launch as usize)
            .into_iter()
            .for_each(|time| *time = Some((milliseconds * 1e3).round() as u64));
    }
    let data = json!({
        "title": results.title,
        "verdict": results.verdict,
        "device": results.device,
        "recordedOn": recorded_on,
        "complete": complete,
        "headline": results.headline,
        "text": results.text,
        "failedLaunch": results.failed_launch,
        "findings": findings(trace, catalog, results)?,
        "kernels": kernels,
        "launches": {
            "kernel": Vec::from_iter(launches.iter().map(|launch| kernels.binary_search(&&*launch.kernel).ok())),
            "groups": column(|launch| launch.work_size.into()),
            "taken": column(|launch| launch.blocks_taken as u64),
            "freed": column(|launch| launch.blocks_freed as u64),
            "inUse": column(|launch| launch.blocks_in_use.into()),
            "pool": column(|launch| launch.pool_blocks.into()),
            "changed": column(|launch| launch.words_changed as u64),
            "overflowed": column(|launch| launch.overflowed.into()),
            "microseconds": times,
        },
        "families": Value::from_iter(launches.iter().filter(|launch| !launch.children.is_empty()).map(family)),
        "roles": Role::NAMES,
        "blocks": map.finish()?,
        "pictures": pictures::compare(&picture, &results.picture)?,
        "drewAlone": results.drew_alone,
    });
    let (head, tail) =
        include_str!("page.html").split_once("{data}").expect("the page has a place for its data");
    let (head, tail) = (
        head.replace("{style}", include_str!("page.css")),
        tail.replace("{script}", include_str!("page.js")),
    );
    // With no `<`, nothing in the data can end its element.
    Ok(write!(out, "{head}{}{tail}", data.to_string().replace('<', "\\u003c"))?)
}

/// The model's findings, or the lines that should have written the word of a mismatch.
fn findings(mut trace: impl Read + Seek, catalog: &Catalog, results: &Results) -> Result<Vec<Value>> {
    let text = |finding: &Value, field: &str| finding[field].as_str().unwrap_or_default().to_string();
    let mut cards = Vec::new();
    for finding in &results.findings {
        let (file, line) = (text(finding, "file"), finding["line"].as_u64().unwrap_or(0) as usize);
        let source = skc_kernels::port_source(&file).map(|source| excerpt(source, line));
        cards.push(json!({
            "title": format!("{}: {}", text(finding, "kind"), text(finding, "message")),
            "place": format!("{file}:{line}, in {}", text(finding, "kernel")),
            "line": line,
            "source": source.unwrap_or_else(|| vec![(line, text(finding, "snippet"))]),
        }));
    }
    let Some(mismatch) = &results.mismatch else { return Ok(cards) };
    let word = usize::try_from(mismatch.word).unwrap_or(usize::MAX - 1);
    let parameter = mismatch.buffer.clone();
    let mut probes = vec![Probe {
        launch: mismatch.launch,
        parameter,
        words: word..word + 1,
        position: None,
        writers: Vec::new(),
    }];
    trace.rewind()?;
    find_writers(trace, catalog, &mut probes);
    let writer = probes[0].writers.last().and_then(|writer| Some((writer.actor, writer.actor.site?)));
    cards.push(match writer {
        Some((actor, site @ Site { file, line, .. })) => json!({
            "title": mismatch.to_string(),
            "place": format!("On the model that word is written at {file}:{line}, by {actor}"),
            "line": line,
            "source": source_of(&site).map(|source| excerpt(&source, line as usize)),
        }),
        None => json!({ "title": mismatch.to_string(), "place": "The model shows no line that writes that word." }),
    });
    Ok(cards)
}

/// A launch's number, and its part of the page.
fn family(launch: &Summary) -> (String, String) {
    (launch.launch.to_string(), super::tree(&launch.children, MAX_CHILDREN))
}

fn excerpt(source: &str, line: usize) -> Vec<(usize, String)> {
    let lines = (1..).zip(source.lines()).filter(|(number, _)| line.abs_diff(*number) <= CONTEXT);
    lines.map(|(number, text)| (number, text.into())).collect()
}

fn data_url(kind: &str, bytes: &[u8]) -> String {
    format!("data:{kind};base64,{}", base64::Engine::encode(&base64::prelude::BASE64_STANDARD, bytes))
}
