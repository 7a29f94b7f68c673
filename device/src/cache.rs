//! Built programs on disk.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::PathBuf;

/// The folder in which built programs are kept, if any.
#[derive(Clone, Debug)]
pub struct Cache(pub Option<PathBuf>);

/// `SKC_CACHE`, or else `skc` in the user's cache folder. If the variable is empty there is none.
impl Default for Cache {
    fn default() -> Self {
        let folder =
            std::env::var_os("SKC_CACHE").map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("skc")));
        Self(folder.filter(|folder| !folder.as_os_str().is_empty()))
    }
}

impl Cache {
    /// The place of the build that this text describes in full.
    pub fn entry(&self, key: String) -> CacheEntry {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let path = self.0.as_ref().map(|folder| folder.join(format!("{:016x}.bin", hasher.finish())));
        CacheEntry { path, key: key + "\0" }
    }
}

/// The place of one build. Its file is a checksum, the whole key and the binary, so that neither damage
/// nor a clash of names can pass for it.
pub struct CacheEntry {
    path: Option<PathBuf>,
    key: String,
}

impl CacheEntry {
    /// The binary, if it is there.
    pub fn load(&self) -> Option<Vec<u8>> {
        let file = std::fs::read(self.path.as_ref()?).ok()?;
        let (checksum, rest) = file.split_first_chunk()?;
        let binary = rest.strip_prefix(self.key.as_bytes())?;
        (crc32fast::hash(rest) == u32::from_le_bytes(*checksum)).then(|| binary.to_vec())
    }

    /// The file appears whole, so that processes can share the folder.
    pub fn store(&self, binary: &[u8]) {
        let write = |path: &PathBuf| {
            let (folder, rest) = (path.with_file_name(""), [self.key.as_bytes(), binary].concat());
            std::fs::create_dir_all(&folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(&[&crc32fast::hash(&rest).to_le_bytes()[..], &rest].concat())?;
            draft.persist(path).map_err(std::io::Error::from)
        };
        // A cache that cannot be written only costs time.
        let _ = self.path.as_ref().map(write);
    }
}
