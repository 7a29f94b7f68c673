//! The folders that Intel's OpenCL Intercept Layer writes with `CaptureReplay`.

use std::path::{Path, PathBuf};

use skc_device::{BuildOptions, Element, Grid, Permits};
use skc_sim::MAX_GROUP_ITEMS;
use skc_spirv::Takes;

use super::source::{Includes, is_within};
use super::user::{Draft, Given, MAX_BYTES, words_of};
use super::{Argument, Build, LaunchFile, Settings};
use crate::{Error, Result};

struct Folder<'a>(&'a Path);

impl Folder<'_> {
    /// A capture may come from a stranger, so a link out of it leads nowhere.
    fn find(&self, name: impl AsRef<Path>) -> Option<PathBuf> {
        Some(self.0.join(name)).filter(|path| path.is_file() && is_within(path, self.0))
    }

    fn bytes(&self, name: &str) -> Result<Vec<u8>> {
        let path = self
            .find(name)
            .ok_or_else(|| Error::Invalid(format!("not a whole capture: it has no {name}")))?;
        if path.metadata()?.len() > MAX_BYTES as u64 {
            return Error::invalid(format!("{name} is larger than {MAX_BYTES} bytes"));
        }
        Ok(std::fs::read(path)?)
    }

    /// The file with an argument's buffer. Some versions of the layer end its name with the buffer's number.
    fn buffer(&self, stage: &str, argument: usize) -> Option<String> {
        let names = std::fs::read_dir(self.0.join(stage))
            .ok()?
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let is_wanted = |name: &String| {
            name.rsplit_once("_Arg_").is_some_and(|(_, rest)| {
                rest.starts_with(&format!("{argument}_Buffer")) && rest.ends_with(".bin")
            })
        };
        names.filter(is_wanted).min().map(|name| format!("{stage}/{name}"))
    }

    fn text(&self, name: &str) -> Result<String> {
        Ok(crate::text::decode(&self.bytes(name)?)?.trim_end_matches('\0').trim().into())
    }

    fn number(&self, name: &str) -> Result<u32> {
        self.text(name)?.parse().map_err(|_| Error::Invalid(format!("{name} does not hold a number")))
    }
}

pub fn read(path: &Path, build: &Build) -> Result<LaunchFile> {
    let folder = Folder(path);
    let settings = Settings::at(folder.find("launch.toml"), build)?;
    let kernel = folder.text("kernelName.txt")?;
    let source = folder.find("kernel.cl").or_else(|| folder.find("kernel.spv"));
    let source = source.ok_or_else(|| {
        Error::Invalid(
            "the capture has no kernel.cl or kernel.spv, and the model runs no device's binary".into(),
        )
    })?;

    // Only the user can name folders to read: the application's were on another machine anyway.
    let parse = |text: &str| BuildOptions::parse(text).map_err(Error::Invalid);
    let (mut options, added) =
        (parse(&folder.text("buildOptions.txt").unwrap_or_default())?, parse(&settings.build_options)?);
    options.definitions += &added.definitions;
    options.flags.extend(added.flags);
    options.folders = if settings.has_own_options { added.folders } else { Vec::new() };
    let mut draft = Draft::new(&source, &kernel, &options, Includes::Confined, settings)?;

    let mut handles = Vec::new();
    for (at, declared) in draft.interface.parameters.clone().iter().enumerate() {
        let (argument, offset) = (format!("Argument{at}.bin"), format!("SVM_Arg_Offset_{at}.txt"));
        if folder.find(&offset).is_some() && folder.number(&offset)? != 0 {
            return Error::invalid(format!(
                "{} points into the middle of shared virtual memory, which skc does not replay",
                declared.name
            ));
        }
        let given = match declared.takes {
            Takes::Local => Given::Unset(folder.number(&format!("Local{at}.txt"))? as usize),
            Takes::Value => Given::bytes(&folder.bytes(&argument)?),
            Takes::Global | Takes::Constant => {
                let handle = folder.bytes(&argument).unwrap_or_default();
                let first = handles.iter().find(|(_, known)| *known == handle).map(|(first, _)| *first);
                let is_null = handle.iter().all(|&byte| byte == 0);
                handles.extend((!is_null).then_some((at, handle)));
                match (first, folder.buffer("Pre", at)) {
                    (Some(first), _) => Given::Same(first),
                    (_, Some(file)) => Given::bytes(&folder.bytes(&file)?),
                    _ if is_null => Given::Unset(0),
                    _ => {
                        return Error::invalid(format!(
                            "not a whole capture: Pre has no buffer for {}",
                            declared.name
                        ));
                    }
                }
            }
        };
        let unknown = if declared.bytes.is_multiple_of(4) { Element::Uint } else { Element::Uchar };
        draft.give(given, draft.element_of(declared).unwrap_or(unknown), Permits::Both)?;
    }
    let grid = grid(&folder.text("worksizes.txt")?, draft.interface.group_size);
    let mut launch =
        draft.finish(grid.ok_or_else(|| Error::Invalid("worksizes.txt does not hold a range".into()))?)?;

    for (at, file) in (0..launch.before.len()).filter_map(|at| Some((at, folder.buffer("Post", at)?))) {
        let bytes = folder.bytes(&file)?;
        if bytes.len() != launch.contents(&launch.before, at).1.len() {
            return Error::invalid(format!(
                "{} has another size after the launch than before it",
                launch.names[at]
            ));
        }
        launch.expected.get_or_insert_with(|| launch.before.clone())[at] = Argument::Buffer(words_of(&bytes));
    }
    Ok(launch)
}

/// From three lines: the global sizes, the local sizes, which are 0 if the runtime chose them, and the offsets.
fn grid(text: &str, required: Option<[u32; 3]>) -> Option<Grid> {
    let lines = text
        .lines()
        .map(|line| line.split_whitespace().map(|word| word.parse().ok()).collect::<Option<Vec<u32>>>());
    let [global, local, offset] = lines.collect::<Option<Vec<_>>>()?.try_into().ok()?;
    let padded = |sizes: &[u32], with| [0, 1, 2].map(|at| sizes.get(at).copied().unwrap_or(with));
    let dimensions = Some(global.len()).filter(|count| (1..=3).contains(count))? as u8;
    let (global, mut room) = (padded(&global, 1), MAX_GROUP_ITEMS);
    let largest = global.map(|items| {
        let size = (1..=room).rfind(|size| items % size == 0).unwrap_or(1);
        room /= size;
        size
    });
    let local = if local.contains(&0) { required.unwrap_or(largest) } else { padded(&local, 1) };
    Some(Grid { offset: padded(&offset, 0), dimensions, ..Grid::new(global, local) })
}
