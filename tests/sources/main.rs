//! Fetching, verifying, unpacking and patching, through the real binary and real servers on loopback.

#[path = "../common/mod.rs"]
mod common;

mod archives;
mod cache;
mod downloads;
mod git;
mod inject;
mod integrity;
mod patches;
mod privacy;
mod registries;
mod servers;

use common::{Run, Site};
use sha2::Digest;

/// Where the sources of the recipe `pkg` are kept.
const SHELF: &str = "prefix/sources/p/pkg";
const TARBALL: &str = "pkg-1.0.tar.gz";

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(sha2::Sha256::digest(bytes))
}

impl Site {
    fn bytes(&self, relative: &str) -> Vec<u8> {
        std::fs::read(self.path(relative)).unwrap_or_else(|cause| panic!("{relative}: {cause}"))
    }

    fn shelved(&self, name: &str) -> Vec<u8> {
        self.bytes(&format!("{SHELF}/{name}"))
    }

    /// A tarball whose file `pkg-1.0/content` holds `content`. It is left nowhere that ebb looks.
    fn tarball_with(&self, content: &str) -> Vec<u8> {
        let path = self.tarball("pkg-1.0", &[("content", content), ("other", "")]);
        let bytes = std::fs::read(&path).unwrap();
        std::fs::remove_file(path).unwrap();
        bytes
    }

    /// Writes the recipe `pkg-1.0`, which installs its unpacked source.
    fn package(&self, body: &str) -> &Self {
        let checks = "sanity_check_paths = { files = {}, dirs = { '.' } }";
        self.recipe("pkg", "1.0", &format!("easyblock = 'Tarball'\n{checks}\n{body}"));
        self
    }

    /// `package` with one source, `TARBALL`.
    fn package_from(&self, urls: &[&str], checksum: Option<&str>) -> &Self {
        let checksums = checksum.map(|checksum| format!("checksums = {{ '{checksum}' }}")).unwrap_or_default();
        let urls: String = urls.iter().map(|url| format!("'{url}', ")).collect();
        self.package(&format!("source_urls = {{ {urls} }}\nsources = {{ '{TARBALL}' }}\n{checksums}"))
    }

    fn fetch(&self, flags: &[&str]) -> Run {
        self.fetch_with(flags, &[])
    }

    fn fetch_with(&self, flags: &[&str], env: &[(&str, &str)]) -> Run {
        common::run(self.ebb_command(&["--fetch", "pkg-1.0"]).args(flags).envs(env.iter().copied()))
    }

    fn build(&self) -> Run {
        self.ebb(&["--rebuild", "pkg-1.0"])
    }

    fn installed(&self, relative: &str) -> String {
        self.read(&format!("prefix/software/pkg/1.0/{relative}"))
    }
}
