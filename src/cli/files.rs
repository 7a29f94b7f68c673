//! Reading inputs, and writing outputs whole or not at all.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use crate::outcome::{Ended, Failure, Status, note};

pub fn read<T>(path: &Path, parse: impl FnOnce(&[u8]) -> skc::Result<T>) -> Ended<T> {
    fs::read(path)
        .map_err(Into::into)
        .and_then(|bytes| parse(&bytes))
        .map_err(|error| Failure::about(path, error))
}

/// The file appears only once `write` has succeeded, and never in place of the input.
pub fn write(
    path: &Path,
    input: Option<&Path>,
    write: impl FnOnce(&mut dyn Write) -> Ended<()>,
) -> Ended<()> {
    let about = |error: std::io::Error| Failure::about(path, error);
    let fill = |file: &File| {
        let mut out = BufWriter::new(file);
        write(&mut out).and_then(|()| out.flush().map_err(about))
    };
    // A pipe or a device cannot be replaced, only written.
    if fs::metadata(path).is_ok_and(|target| !target.is_file()) {
        return fill(&File::create(path).map_err(about)?);
    }
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(about)?;
    input.map_or(Ok(()), |input| refuse_to_overwrite(path, input))?;
    // `File::create_new` gives the usual permissions, where a temporary file's are private.
    let folder = target.parent().unwrap_or(&target);
    let draft = tempfile::Builder::new()
        .prefix(".skc")
        .make_in(folder, |path| File::create_new(path))
        .map_err(about)?;
    fill(draft.as_file())?;
    draft.persist(&target).map(drop).map_err(|error| about(error.error))
}

/// A recording that is killed or meets a fault stays, as an incomplete trace. So that it never costs an
/// earlier file, it then has `.partial` added to its name.
pub fn write_trace(
    path: &Path,
    input: Option<&Path>,
    record: impl FnOnce(&mut dyn Write) -> Ended<()>,
) -> Ended<()> {
    let about = |error: std::io::Error| Failure::about(path, error);
    let (draft, target) = match fs::canonicalize(path) {
        Ok(target) if !target.is_file() => return write(path, input, record),
        Ok(target) => (target.with_added_extension("partial"), target),
        Err(_) if path.exists() => return write(path, input, record),
        Err(_) => (path.into(), path.into()),
    };
    input
        .iter()
        .try_for_each(|input| refuse_to_overwrite(path, input).and(refuse_to_overwrite(&draft, input)))?;
    let recorded = record(&mut BufWriter::new(File::create(&draft).map_err(about)?));
    match recorded.as_ref().map_err(Failure::status) {
        Ok(()) => fs::rename(&draft, target).map_err(about)?,
        Err(Status::NoVerdict) => _ = fs::remove_file(&draft),
        Err(_) => note(&format!("{} holds the launches before the failure", draft.display())),
    }
    recorded
}

pub fn refuse_to_overwrite(output: &Path, input: &Path) -> Ended<()> {
    if fs::canonicalize(output).is_ok_and(|output| fs::canonicalize(input).is_ok_and(|input| input == output))
    {
        return Err(Failure::new(
            Status::NoVerdict,
            format!("{}: the output would overwrite the input", output.display()),
        ));
    }
    Ok(())
}
