//! Reading a user's program.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;
use skc_device::{BuildOptions, Compiled, Header, Program};

use crate::{Error, Result};

/// Where an `#include` may lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Includes {
    /// Wherever it says, as with any compiler.
    Anywhere,
    /// Only into the program's own folder and the given ones.
    Confined,
}

pub(super) fn is_within(path: &Path, folder: &Path) -> bool {
    path.canonicalize()
        .is_ok_and(|path| folder.join(".").canonicalize().is_ok_and(|folder| path.starts_with(folder)))
}

fn bytes_of(path: &Path) -> std::io::Result<Vec<u8>> {
    if path.metadata()?.is_file() {
        crate::text::bytes_of(path)
    } else {
        Err(std::io::Error::other("it is not a file"))
    }
}

/// OpenCL C, SPIR-V (`.spv`) or a device's binary (`.bin`). Headers are looked for beside the file that
/// includes them, in the folders, and at last among those of SKC's kernels.
pub fn read(path: &Path, options: &BuildOptions, includes: Includes) -> Result<Program> {
    let (name, folders) = (path.display().to_string(), &options.folders);
    let bytes = bytes_of(path).map_err(|error| Error::Invalid(format!("{name}: {error}")))?;
    // Old sources have Latin-1 in their comments, and a capture's ends as a C string does.
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end_matches('\0').to_string();
    let (source, home) = (text(&bytes), path.with_file_name(""));
    let own = if source.contains("\"skc/subgroups.h\"") { skc_kernels::headers() } else { Vec::new() };
    let find = |wanted: &str, from: &str| {
        let beside = Path::new(from).with_file_name("");
        let is_allowed = |path: &PathBuf| {
            includes == Includes::Anywhere
                || folders.iter().chain([&home]).any(|folder| is_within(path, folder))
        };
        let mut paths =
            [&beside, &home].into_iter().chain(folders).map(|folder| folder.join(wanted)).filter(is_allowed);
        let known = own.iter().find(|(name, _)| *name == wanted);
        let on_disk = paths.find_map(|path| Some((path.display().to_string(), text(&bytes_of(&path).ok()?))));
        let (name, text) =
            on_disk.or_else(|| known.map(|(name, text)| (name.to_string(), text.to_string())))?;
        Some(Header { name, text, is_once: known.is_some() })
    };
    Ok(match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("spv") => Program::compiled(&name, Compiled::Spirv(bytes)),
        Some("bin") => Program::compiled(&name, Compiled::Binary(bytes)),
        _ => {
            let mut program = Program::including_under(&options.definitions, &name, &source, find);
            if includes == Includes::Confined {
                program.source = disarmed(&program.source);
            }
            program
        }
    })
}

/// Turns each directive that would still open a file into an error. The model's compiler sees no files, but a
/// driver's does, and may take a branch that the model's skips.
fn disarmed(source: &str) -> String {
    // A directive's name cannot come out of a macro, but it can be broken across lines.
    static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
        let splice = r"(?:\\|\?\?/)[ \t\x0b\x0c]*[\r\n]{1,2}";
        let (splices, gap) =
            (format!("(?:{splice})*"), format!(r"(?:[ \t\x0b\x0c\x00]|[^\x00-\x7f]|{splice})*"));
        let broken = |word: &str| {
            Vec::from_iter(word.chars().map(|c| regex_lite::escape(&c.to_string()))).join(&splices)
        };
        let [starts, names] = [&["#", "%:", "??=", "*/"], &["include_next", "include", "import", "embed"]]
            .map(|words| words.map(broken).join("|"));
        Regex::new(&format!(r#"((?:{starts}){gap})((?:{names})\b{gap}(?:["<\w]|/{splices}\*))"#))
            .expect("it is valid")
    });
    DIRECTIVE.replace_all(source, "${1}error file not found in the capture: $2").into()
}
