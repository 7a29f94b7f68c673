//! The report page of a job. The parent writes it, so that there is one even after a crash.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;

use serde::Deserialize;
use skc::inspect::{self, Picture, Results};

use crate::failure::{Ended, Failure};
use crate::files;
use crate::outcome::Outcome;

const PICTURE: &str = "picture";

/// Leaves the device's picture in the folder that the worker shares with its parent.
pub fn leave_picture(folder: &Path, picture: &Picture) -> Ended<()> {
    let words = [&[picture.width][..], &picture.pixels].concat();
    Ok(fs::write(folder.join(PICTURE), bytemuck::cast_slice(&words))?)
}

/// Empty if the job drew none.
pub fn take_picture(folder: &Path) -> Picture {
    let path = folder.join(PICTURE);
    let bytes = fs::read(&path).and_then(|bytes| fs::remove_file(path).map(|()| bytes)).unwrap_or_default();
    let mut words = bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word));
    Picture { width: words.next().unwrap_or(0), pixels: words.collect() }
}

pub fn write(path: &Path, name: &str, trace: &Path, outcome: &Outcome, picture: Picture) -> Ended<()> {
    let results = Results {
        title: Path::new(name).file_name().unwrap_or_default().to_string_lossy().into(),
        verdict: outcome.verdict().into(),
        device: outcome.get("device").as_str().unwrap_or("no device").into(),
        headline: Some(outcome.headline()).filter(|line| line != outcome.verdict()),
        text: outcome.all_text(),
        findings: outcome.get("findings").as_array().cloned().unwrap_or_default(),
        mismatch: Deserialize::deserialize(outcome.get("first_mismatch")).ok(),
        failed_launch: outcome.failed_launch(),
        timings: outcome.timings.clone(),
        picture,
        drew_alone: !outcome.get("alone").is_null(),
    };
    let file = File::open(trace).map_err(|error| Failure::about(trace, error))?;
    files::write(path, |out| {
        inspect::report(BufReader::new(file), &skc::catalog(), &results, out)
            .map_err(|error| Failure::about(path, error))
    })
}
