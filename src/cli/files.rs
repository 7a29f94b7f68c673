//! Reading inputs, and writing outputs whole or not at all.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::failure::{Ended, Failure};
use crate::outcome::Status;
use crate::progress::note;
use crate::scratch;

pub const SVG: &[&str] = &["svg", "svgz"];
pub const TRACE: &[&str] = &["skct"];
const PARTIAL: &str = "partial";

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

pub fn read<T>(path: &Path, parse: impl FnOnce(&[u8]) -> skc::Result<T>) -> Ended<T> {
    skc::text::bytes_of(path)
        .map_err(Into::into)
        .and_then(|bytes| parse(&bytes))
        .map_err(|error| Failure::about(path, error))
}

/// The file appears only once `write` has succeeded.
pub fn write(path: &Path, write: impl FnOnce(&mut dyn Write) -> Ended<()>) -> Ended<()> {
    let about = |error: std::io::Error| Failure::about(path, error);
    let fill = |file: &File| {
        let mut out = BufWriter::new(file);
        write(&mut out).and_then(|()| out.flush().map_err(about))
    };
    // A pipe or a device cannot be replaced, only written.
    if fs::metadata(path).is_ok_and(|target| !target.is_file()) {
        return fill(&File::create(path).map_err(about)?);
    }
    let target = target_of(path).map_err(about)?;
    let draft = scratch::draft_in(target.parent().unwrap_or(&target)).map_err(about)?;
    fill(draft.as_file())?;
    draft.persist(&target).map(drop).map_err(|error| about(error.error))
}

/// The files that [`write_trace`] may write.
pub fn trace_outputs(path: &Path) -> Vec<PathBuf> {
    [path.into()]
        .into_iter()
        .chain(fs::canonicalize(path).map(|target| target.with_added_extension(PARTIAL)))
        .collect()
}

/// A recording that is killed or meets a fault stays, as an incomplete trace. So that it never costs an
/// earlier file, it then has `.partial` added to its name.
pub fn write_trace(path: &Path, record: impl FnOnce(&mut dyn Write) -> Ended<()>) -> Ended<()> {
    let about = |error: std::io::Error| Failure::about(path, error);
    let (draft, target) = match fs::canonicalize(path) {
        Ok(target) if !target.is_file() => return write(path, record),
        Ok(target) => (target.with_added_extension(PARTIAL), target),
        Err(_) if path.exists() => return write(path, record),
        Err(_) => (path.into(), path.into()),
    };
    let recorded = record(&mut BufWriter::new(File::create(&draft).map_err(about)?));
    match recorded.as_ref().map_err(Failure::status) {
        Ok(()) => fs::rename(&draft, target).map_err(about)?,
        Err(Status::NoVerdict) => _ = fs::remove_file(&draft),
        Err(_) => note(&format!("{} holds the launches before the failure", draft.display())),
    }
    recorded
}

/// Call this before the work. No output may be an input, or another output.
pub fn refuse_to_overwrite<'a>(
    outputs: impl IntoIterator<Item = &'a PathBuf>,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Ended<()> {
    let (inputs, mut earlier) =
        (HashSet::<_>::from_iter(inputs.into_iter().flat_map(fs::canonicalize)), Vec::new());
    for output in outputs {
        let target = target_of(output).map_err(|error| Failure::about(output, error))?;
        let clash = match () {
            () if target.exists() && !target.is_file() => continue,
            () if inputs.contains(&target) => "the output would overwrite the input",
            () if earlier.contains(&target) => "two outputs would overwrite each other",
            () => "",
        };
        if !clash.is_empty() {
            return Err(Failure::refusal(format!("{}: {clash}", output.display())));
        }
        earlier.push(target);
    }
    Ok(())
}

/// Where a path's links lead.
fn target_of(path: &Path) -> std::io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| std::path::absolute(path))
}
