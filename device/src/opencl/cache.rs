//! Built programs on disk.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};

/// The place of one build. Its file is a checksum, the whole key and the binary, so that neither damage
/// nor a clash of names can pass for it.
pub struct Entry {
    path: PathBuf,
    key: String,
}

impl Entry {
    pub fn new(folder: &Path, key: String) -> Self {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        Self { path: folder.join(format!("{:016x}.bin", hasher.finish())), key: key + "\0" }
    }

    pub fn load(&self) -> Option<Vec<u8>> {
        let file = std::fs::read(&self.path).ok()?;
        let (checksum, rest) = file.split_first_chunk()?;
        let binary = rest.strip_prefix(self.key.as_bytes())?;
        (crc32fast::hash(rest) == u32::from_le_bytes(*checksum)).then(|| binary.to_vec())
    }

    /// The file appears whole, so that processes can share the folder.
    pub fn store(&self, binary: &[u8]) -> std::io::Result<()> {
        let (folder, rest) = (self.path.with_file_name(""), [self.key.as_bytes(), binary].concat());
        std::fs::create_dir_all(&folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(&[&crc32fast::hash(&rest).to_le_bytes()[..], &rest].concat())?;
        Ok(draft.persist(&self.path).map(drop)?)
    }
}
