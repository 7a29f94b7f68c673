//! What the test programs share: running the command, reading the manual, and comparing with resvg.
#![allow(dead_code, reason = "each test program uses a part")]

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use resvg::tiny_skia::{Pixmap, Transform};
use serde_json::Value;
use skc::Drawing;
use skc::device::Model;
use skc::host::{Config, Context, Image};
use skc::sim::Options;
use tempfile::TempDir;

pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {}{}", self.out, self.err))
    }

    #[track_caller]
    pub fn expect(self, status: i32, text: &str) -> Self {
        assert!(
            self.status == status && (self.out.contains(text) || self.err.contains(text)),
            "status {}:\n{:.4000}{}",
            self.status,
            self.out,
            self.err
        );
        self
    }
}

pub fn command(args: &[&dyn AsRef<OsStr>]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_skc"));
    command.args(args).env_remove("SKC_DEVICE").current_dir(env!("CARGO_TARGET_TMPDIR"));
    command
}

pub fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy_owned;
    Ran { status: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) }
}

/// Runs the `skc` command.
macro_rules! skc {
    ($($arg:expr),* $(,)?) => { $crate::common::finish(&mut $crate::common::command(&[$(&$arg),*])) };
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> =
        std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

/// A temporary folder to run commands in.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        std::fs::create_dir_all(self.path(name).with_file_name("")).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        files_in(self.0.path()).iter().map(|path| path.file_name().unwrap().display().to_string()).collect()
    }

    /// A shell script, with `skc` on its `PATH`.
    pub fn shell(&self, script: &str) -> Command {
        let (own, mut shell) = (Path::new(env!("CARGO_BIN_EXE_skc")).parent().unwrap(), Command::new("bash"));
        shell.env("PATH", format!("{}:{}", own.display(), std::env::var("PATH").unwrap()));
        shell.args(["-c", script]).env_remove("SKC_DEVICE").current_dir(self.0.path());
        shell
    }

    pub fn sh(&self, script: &str) -> Ran {
        finish(&mut self.shell(script))
    }
}

/// The name and text of the README, and of each page in `docs`.
pub fn manual() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = files_in(&root.join("docs")).into_iter().chain([root.join("README.md")]);
    let read = |path: PathBuf| {
        (path.file_name().unwrap().display().to_string(), std::fs::read_to_string(path).unwrap())
    };
    pages.filter(|path| path.extension().is_some_and(|extension| extension == "md")).map(read).collect()
}

/// A page's code blocks in one language.
pub fn blocks_in(page: &str, language: &str) -> Vec<String> {
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    blocks.filter(|(tag, _)| tag.starts_with(language)).map(|(_, code)| code.into()).collect()
}

pub fn golden(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden").join(name)
}

pub fn golden_traces() -> Vec<PathBuf> {
    let mut files = files_in(&golden(""));
    files.retain(|file| file.extension().is_some_and(|extension| extension == "skct"));
    assert_eq!(files.len(), 3);
    files
}

pub fn draw(drawing: &Drawing, width: Option<u32>, options: Options, config: Config) -> skc::Result<Image> {
    let mut image = drawing.image(width)?;
    drawing.draw(&mut Context::new(&mut Model::new(options), config)?, &mut image)?;
    Ok(image)
}

pub fn error_from_resvg(svg: &[u8], image: &Image) -> (f64, f64) {
    let tree = resvg::usvg::Tree::from_data(svg, &Default::default(), &Default::default()).unwrap();
    let mut reference = Pixmap::new(image.width(), image.height()).unwrap();
    let scale = Transform::from_scale(
        image.width() as f32 / tree.size().width(),
        image.height() as f32 / tree.size().height(),
    );
    resvg::render(&tree, scale, &mut reference.as_mut());
    error_from(&reference, image)
}

/// Over white: the mean error of a channel, and the share of pixels that are off by more than 64.
pub fn error_from(reference: &Pixmap, image: &Image) -> (f64, f64) {
    assert_eq!((reference.width(), reference.height()), (image.width(), image.height()));
    let (mut sum, mut far_off) = (0.0, 0.0);
    for (ours, theirs) in image.pixels().iter().zip(reference.data().chunks(4)) {
        let (ours, theirs) = (ours.map(f64::from), [0, 1, 2, 3].map(|channel| f64::from(theirs[channel])));
        let errors =
            [0, 1, 2].map(|at| ((ours[at] / 255.0 - 1.0) * ours[3] - (theirs[at] - theirs[3])).abs());
        sum += errors.iter().sum::<f64>() / 3.0;
        far_off += f64::from(errors.iter().any(|&error| error > 64.0));
    }
    (sum / image.pixels().len() as f64, far_off / image.pixels().len() as f64)
}
