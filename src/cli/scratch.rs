//! Drafts and temporary folders, which go even if a signal ends the process.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::{Builder, NamedTempFile, TempDir};

/// Those that have gone in the usual way stay listed: their names are random, so nothing else takes them.
static MADE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn made() -> MutexGuard<'static, Vec<PathBuf>> {
    MADE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A file that is to be renamed once it is whole.
pub fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    let mut made = made();
    // `File::create_new` gives the usual permissions, where a temporary file's are private.
    let draft = Builder::new().prefix(".skc").make_in(folder, |path| File::create_new(path))?;
    made.push(draft.path().into());
    Ok(draft)
}

pub fn folder() -> io::Result<TempDir> {
    let (mut made, folder) = (made(), Builder::new().prefix("skc").tempdir()?);
    made.push(folder.path().into());
    Ok(folder)
}

/// For a process that is about to end: any other thread that wants a draft waits from now on.
pub fn remove_all() {
    let made = made();
    made.iter().for_each(|path| _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)));
    std::mem::forget(made);
}

/// Never returns if a signal is ending the process, so that its effects are not reported as faults.
pub fn yield_to_signals() {
    drop(made());
}

#[cfg(unix)]
pub fn remove_on_signals() {
    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};

    // Catching SIGXFSZ makes a write past a size limit fail as one on a full disk does.
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ]) else { return };
    std::thread::spawn(move || {
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            remove_all();
            crate::progress::clear();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
}

#[cfg(not(unix))]
pub fn remove_on_signals() {}
