//! From OpenCL C to SPIR-V, with clang and llvm-spirv.
//!
//! The source comes on standard input with its includes written into it, and clang sees no file but its own
//! OpenCL headers. So the text and the options decide the result, and no source can make it read anything.

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use skc_device::{BuildOptions, Cache, Compiled, Program};

use crate::{Error, Result};

/// Macros can expand almost without end.
const TIME_LIMIT: Duration = Duration::from_secs(60);

const OLDEST: u32 = 15;
const NEWEST: u32 = 30;

/// Unoptimised, because an optimiser deletes the very faults that the checkers look for.
const FLAGS: &str = "-x cl -c -target spir64 -emit-llvm -O0 -gline-tables-only -fdebug-compilation-dir=. \
    -fno-discard-value-names -fno-color-diagnostics -fno-crash-diagnostics -cl-kernel-arg-info -fgnu89-inline \
    -cl-no-stdinc -Dcl_intel_required_subgroup_size -Dcl_intel_subgroups_char -Dcl_intel_subgroups_long \
    -D__opencl_c_images -D__OPENCL_VERSION__=__OPENCL_C_VERSION__";
const TRANSLATOR_FLAGS: &str = "--spirv-ext=+SPV_INTEL_subgroups,+SPV_KHR_subgroup_rotate --preserve-ocl-kernel-arg-type-metadata-through-string";
/// See `enqueue.h`.
pub const NULL_QUEUE: &str = "skc_null_queue";
const HEADERS: [&str; 2] = ["opencl-c.h", "opencl-c-base.h"];

/// A clang and an llvm-spirv of one version.
#[derive(Clone, Debug)]
pub struct Compiler {
    clang: PathBuf,
    translator: PathBuf,
    cache: Cache,
}

impl Compiler {
    /// The oldest pair on the `PATH` that is new enough, such as `clang-15` and `llvm-spirv-15`; or else `clang`
    /// and `llvm-spirv`.
    pub fn find() -> Result<Self> {
        let folders = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
        let program = |name: String| {
            folders
                .iter()
                .map(|folder| folder.join(name.clone() + env::consts::EXE_SUFFIX))
                .find(|path| path.is_file())
        };
        let pair =
            |suffix: String| program(format!("llvm-spirv{suffix}")).zip(program(format!("clang{suffix}")));
        let mut suffixes = (OLDEST..=NEWEST).map(|version| format!("-{version}")).chain([String::new()]);
        let (translator, clang) = suffixes.find_map(pair).ok_or(Error::NoCompiler)?;
        Ok(Self { clang, translator, cache: Cache::default() })
    }

    /// Compiles a program's text with these options, or takes the result from the cache.
    pub fn compile(&self, program: &Program, options: &str) -> Result<Vec<u8>> {
        let failed = |log: String| Error::Build { program: program.name.clone(), log };
        let BuildOptions { definitions, flags: mut options, .. } =
            BuildOptions::parse(options).map_err(failed)?;
        let needs_help =
            ["CLK_NULL_QUEUE", "ndrange_2D", "ndrange_3D"].iter().any(|name| program.source.contains(name));
        let source =
            [if needs_help { include_str!("enqueue.h") } else { "" }, &definitions, &program.source].concat();
        // Full debug information would only get in the way.
        options.retain(|option| option != "-g");
        let version = |path: &Path| path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
        let tools = [&self.clang, &self.translator].map(|path| (path, version(path)));
        let entry = self.cache.entry(format!("{tools:?}\n{FLAGS} {TRANSLATOR_FLAGS} {options:?}\n{source}"));
        if let Some(module) = entry.load() {
            return Ok(module);
        }
        let module = self.build(&source, &options).map_err(|error| failed(error.to_string()))?;
        entry.store(&module);
        Ok(module)
    }

    fn build(&self, source: &str, options: &[String]) -> io::Result<Vec<u8>> {
        let resources = run(&self.clang, ["-print-resource-dir"], &[])?;
        let headers = Path::new(String::from_utf8_lossy(&resources).trim()).join("include");
        let visible = HEADERS.map(|name| serde_json::json!({ "type": "file", "name": headers.join(name), "external-contents": headers.join(name) }));
        let mut overlay = tempfile::NamedTempFile::new()?;
        write!(overlay, "{}", serde_json::json!({ "version": 0, "fallthrough": false, "roots": visible }))?;

        let header = headers.join(HEADERS[0]);
        let files =
            ["-ivfsoverlay".as_ref(), overlay.path().as_os_str(), "-include".as_ref(), header.as_os_str()];
        let flags =
            FLAGS.split_whitespace().chain(options.iter().map(String::as_str)).chain(["-", "-o", "-"]);
        let bitcode = run(&self.clang, files.into_iter().chain(flags.map(OsStr::new)), source.as_bytes())?;
        run(&self.translator, TRANSLATOR_FLAGS.split(' ').chain(["-", "-o", "-"]), &bitcode)
    }
}

/// The SPIR-V of a program: what it holds, or else its text compiled for the model.
pub fn module_of(program: &Program, options: &str) -> Result<Vec<u8>> {
    match (&program.module, &program.compiled) {
        (Some(module), _) | (_, Some(Compiled::Spirv(module))) => Ok(module.clone()),
        (_, Some(Compiled::Binary(_))) => {
            Err(unsupported!("a device's own binary, such as {}", program.name))
        }
        (None, None) => Compiler::find()?.compile(program, options),
    }
}

fn run(
    program: &Path,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    input: &[u8],
) -> io::Result<Vec<u8>> {
    let [mut stdin, stdout, stderr] = [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
    stdin.write_all(input).and_then(|()| stdin.rewind())?;
    let mut command = Command::new(program);
    command.args(arguments).stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let Some(status) = wait_at_most(command.spawn()?, TIME_LIMIT)? else {
        return Err(io::Error::other(format!("{} was stopped after {TIME_LIMIT:?}", program.display())));
    };
    let (stdout, stderr) = (contents(stdout)?, contents(stderr)?);
    match String::from_utf8_lossy(&stderr)
        .split("PLEASE submit a bug report")
        .next()
        .unwrap_or_default()
        .trim_end()
    {
        _ if status.success() => Ok(stdout),
        "" => Err(io::Error::other(format!("{} ended with {status}", program.display()))),
        log => Err(io::Error::other(log.to_string())),
    }
}

/// Kills a process that takes longer.
fn wait_at_most(mut child: Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    while start.elapsed() < limit {
        match child.try_wait()? {
            None => std::thread::sleep(Duration::from_millis(1)),
            ended => return Ok(ended),
        }
    }
    child.kill().and_then(|()| child.wait()).map(|_| None)
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_stopped_at_its_limit() {
        let sleep = |seconds, limit| {
            wait_at_most(Command::new("sleep").arg(seconds).spawn().unwrap(), limit).unwrap()
        };
        assert!(sleep("1000", Duration::from_millis(10)).is_none());
        assert!(sleep("0", TIME_LIMIT).unwrap().success());
    }
}
