//! Places in a kernel's source, be that Rust or a program that is loaded at run time.
#![allow(unsafe_code, reason = "a caller is one word, so that events and shadows stay small")]

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::panic::Location;
use std::ptr::NonNull;
use std::sync::{Mutex, PoisonError};

use serde::Serialize;

/// A place in a kernel's source. Lines and columns count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Site {
    /// The source file.
    pub file: &'static str,
    /// The line, or 0 in a program that has no line numbers.
    pub line: u32,
    /// The column.
    pub column: u32,
}

/// The texts of files that were handed over, and need not be on disk.
static SOURCES: Mutex<BTreeMap<&str, String>> = Mutex::new(BTreeMap::new());

/// One copy of a name, which lasts as long as the process.
pub fn intern(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    let name = names.get(name).copied().unwrap_or_else(|| String::leak(name.into()));
    names.insert(name);
    name
}

impl Site {
    /// Gives the text that reports show for a file.
    pub fn provide_source(file: &str, text: String) {
        SOURCES.lock().unwrap_or_else(PoisonError::into_inner).insert(intern(file), text);
    }

    /// The file's text. Cargo names files from the workspace's root, and runs tests further down.
    pub fn read_source(&self) -> Option<String> {
        let provided = SOURCES.lock().unwrap_or_else(PoisonError::into_inner).get(self.file).cloned();
        let read = |folder: &std::path::Path| {
            Some(folder.join(self.file))
                .filter(|path| path.is_file())
                .and_then(|path| std::fs::read_to_string(path).ok())
        };
        provided.or_else(|| std::env::current_dir().ok()?.ancestors().find_map(read))
    }
}

impl From<&'static Location<'static>> for Site {
    fn from(location: &'static Location<'static>) -> Self {
        Self { file: location.file(), line: location.line(), column: location.column() }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// A [`Site`] in one word: it points to a Rust location or, with its lowest bit set, to a site.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Caller(NonNull<u8>);

// SAFETY: what it points to is static and never changes.
unsafe impl Send for Caller {}
// SAFETY: as above.
unsafe impl Sync for Caller {}

impl Caller {
    /// The line of Rust that made the call.
    #[inline(always)]
    #[track_caller]
    pub fn here() -> Self {
        Self(NonNull::from_ref(Location::caller()).cast())
    }

    /// A line of any program. Equal sites give equal callers.
    pub fn of(site: Site) -> Self {
        static SITES: Mutex<BTreeSet<&Site>> = Mutex::new(BTreeSet::new());
        let mut sites = SITES.lock().unwrap_or_else(PoisonError::into_inner);
        let site = sites.get(&site).copied().unwrap_or_else(|| Box::leak(Box::new(site)));
        sites.insert(site);
        Self(NonNull::from_ref(site).cast().map_addr(|address| address | 1))
    }

    #[inline]
    pub(crate) fn address(self) -> usize {
        self.0.addr().get()
    }

    /// The file.
    pub fn file(self) -> &'static str {
        Site::from(self).file
    }

    /// The line.
    pub fn line(self) -> u32 {
        Site::from(self).line
    }
}

impl From<Caller> for Site {
    fn from(caller: Caller) -> Self {
        // SAFETY: both types are aligned to words, so the lowest bit tells which constructor made it.
        unsafe {
            match caller.address() & 1 {
                0 => caller.0.cast::<Location<'static>>().as_ref().into(),
                _ => caller.0.sub(1).cast::<Self>().read(),
            }
        }
    }
}

impl fmt::Debug for Caller {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&Site::from(*self), f)
    }
}
