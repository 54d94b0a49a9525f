//! The files of a recipe that ebb does not download, as the plan read them. Their hashes are among a job's inputs, so
//! the job must be built from those very bytes.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::verify::changed;
use crate::checksum::{Checksum, Digests, sha256, sha256_file};
use crate::error::{OnPath, Result};
use crate::recipe::FetchedFile;

/// A job does not carry a larger patch. It reads it again, and checks it as it checks a source.
const MOST_CARRIED_BYTES: u64 = 16 << 20;

/// An entry for each of a recipe's files: each part's sources, then its patches. It is `None` for a file that is to be
/// downloaded or that ships with ebb, and for a source with a checksum.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LocalFiles(pub(super) Vec<Option<Arc<LocalFile>>>);

#[derive(Debug, Serialize, Deserialize)]
pub struct LocalFile {
    pub path: PathBuf,
    pub sha256: String,
    content: Option<PatchContent>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PatchContent {
    #[serde(with = "base64_text")]
    pub bytes: Arc<[u8]>,
    pub mode: u32,
}

impl LocalFile {
    pub fn read(path: &Path, is_patch: bool) -> Result<Self> {
        let is_carried = is_patch && path.metadata().on("read", path)?.len() <= MOST_CARRIED_BYTES;
        let content = is_carried.then(|| PatchContent::read(path)).transpose()?;
        let sha256 = content.as_ref().map_or_else(|| sha256_file(path), |content| Ok(sha256(&content.bytes)))?;
        Ok(Self { path: std::path::absolute(path).on("find", path)?.components().collect(), sha256, content })
    }

    /// Whether its bytes are at hand and have these checksums, so that the file itself is no longer needed.
    pub fn is_carried_with(&self, checksums: &[Vec<Checksum>]) -> bool {
        let algorithms = checksums.iter().flatten().map(|checksum| checksum.algorithm);
        let digests = self.content.as_ref().and_then(|content| Digests::of(&*content.bytes, algorithms).ok());
        digests.is_some_and(|digests| digests.mismatch(checksums).is_none())
    }
}

impl LocalFiles {
    /// The bytes that have the patch's hash, or an error.
    pub fn patch(&self, patch: &FetchedFile) -> Result<PatchContent> {
        let same = self.0.iter().flatten().filter(|file| file.path == patch.path && file.sha256 == patch.sha256);
        if let Some(content) = same.filter_map(|file| file.content.clone()).next() {
            return Ok(content);
        }
        let content = PatchContent::read(&patch.path)?;
        match sha256(&content.bytes) {
            now if now == patch.sha256 => Ok(content),
            now => Err(changed(patch, &now)),
        }
    }
}

impl PatchContent {
    fn read(path: &Path) -> Result<Self> {
        let (mut file, mut bytes) = (File::open(path).on("read", path)?, Vec::new());
        file.read_to_end(&mut bytes).on("read", path)?;
        Ok(Self { bytes: bytes.into(), mode: file.metadata().on("read", path)?.mode() & 0o777 })
    }
}

mod base64_text {
    use std::sync::Arc;

    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &Arc<[u8]>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<[u8]>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map(Arc::from).map_err(serde::de::Error::custom)
    }
}
