//! Checksums of files and of text.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::digest::DynDigest;
use sha2::{Digest, Sha256, Sha512};

use crate::error::{Error, OnPath, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    Md5,
    Sha1,
    Sha256,
    Sha512,
    Size,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checksum {
    pub algorithm: Algorithm,
    /// Lower-case hex; decimal for `Size`.
    pub value: String,
}

impl Algorithm {
    const ALL: [Self; 5] = [Self::Md5, Self::Sha1, Self::Sha256, Self::Sha512, Self::Size];

    pub fn name(self) -> &'static str {
        match self {
            Self::Md5 => "md5",
            Self::Sha1 => "sha1",
            Self::Sha256 => "sha256",
            Self::Sha512 => "sha512",
            Self::Size => "size",
        }
    }

    pub fn named(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|algorithm| algorithm.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            Error::new(format!("unknown checksum type '{name}'"))
                .help(format!("use one of {}", Self::ALL.map(Self::name).join(", ")))
        })
    }

    fn hasher(self) -> Option<Box<dyn DynDigest>> {
        match self {
            Self::Md5 => Some(Box::new(md5::Md5::new())),
            Self::Sha1 => Some(Box::new(sha1::Sha1::new())),
            Self::Sha256 => Some(Box::new(Sha256::new())),
            Self::Sha512 => Some(Box::new(Sha512::new())),
            Self::Size => None,
        }
    }

    fn hex_digits(self) -> Option<usize> {
        match self {
            Self::Md5 => Some(32),
            Self::Sha1 => Some(40),
            Self::Sha256 => Some(64),
            Self::Sha512 => Some(128),
            Self::Size => None,
        }
    }
}

impl Checksum {
    /// Reads a checksum as a recipe writes it. Without a named algorithm, its length tells which it is.
    pub fn parse(text: &str, algorithm: Option<&str>) -> Result<Self> {
        let value = text.trim().to_ascii_lowercase();
        let fits = |algorithm: &Algorithm| match algorithm.hex_digits() {
            // Counting has no branch for each digit, and a large graph has thousands of checksums.
            Some(digits) => value.len() == digits && value.bytes().filter(u8::is_ascii_hexdigit).count() == digits,
            None => value.parse::<u64>().is_ok_and(|size| size.to_string() == value),
        };
        let found = match algorithm {
            Some(name) => Some(Algorithm::named(name)?).filter(fits),
            None => Algorithm::ALL.into_iter().filter(|algorithm| *algorithm != Algorithm::Size).find(fits),
        };
        match found {
            Some(algorithm) => Ok(Self { algorithm, value }),
            None => {
                Err(Error::new(format!("'{text}' is not a valid {} checksum", algorithm.unwrap_or("sha256 or md5")))
                    .detail(format!(
                        "it has {} characters; sha256 has 64 hex digits and md5 has 32",
                        value.chars().count()
                    ))
                    .help("--inject-checksums writes the right ones"))
            }
        }
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.algorithm.name(), self.value)
    }
}

/// Several checksums of one file, taken in one pass.
pub struct Digests(BTreeMap<Algorithm, String>);

impl Digests {
    /// Always holds the sha256 and the size.
    pub fn of_file(path: &Path, others: impl IntoIterator<Item = Algorithm>) -> Result<Self> {
        std::fs::File::open(path).and_then(|file| Self::of(file, others)).on("read", path)
    }

    pub fn of(mut data: impl Read, others: impl IntoIterator<Item = Algorithm>) -> std::io::Result<Self> {
        let algorithms = others.into_iter().chain([Algorithm::Sha256]);
        let mut hashers: BTreeMap<_, _> = algorithms.filter_map(|kind| Some((kind, kind.hasher()?))).collect();
        let (mut buffer, mut size) = (vec![0; 1 << 16], 0);
        while let length @ 1.. = data.read(&mut buffer)? {
            hashers.values_mut().for_each(|hasher| hasher.update(&buffer[..length]));
            size += length as u64;
        }
        let values = hashers.into_iter().map(|(kind, hasher)| (kind, hex::encode(hasher.finalize())));
        Ok(Self(values.chain([(Algorithm::Size, size.to_string())]).collect()))
    }

    /// Empty for an algorithm that was not asked for.
    pub fn get(&self, algorithm: Algorithm) -> &str {
        self.0.get(&algorithm).map_or("", String::as_str)
    }

    pub fn sha256(&self) -> &str {
        self.get(Algorithm::Sha256)
    }

    /// Describes the first list of alternatives of which none matches.
    pub fn mismatch(&self, required: &[Vec<Checksum>]) -> Option<String> {
        required.iter().find_map(|alternatives| {
            let first = alternatives.first()?;
            let expected = || alternatives.iter().map(Checksum::to_string).collect::<Vec<_>>().join(" or ");
            let matches = alternatives.iter().any(|checksum| self.get(checksum.algorithm) == checksum.value);
            (!matches).then(|| format!("expected {}, got {}", expected(), self.get(first.algorithm)))
        })
    }
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// For a value that may be a password. The hash is short, so that it confirms no guess for certain.
pub fn concealed(value: &str) -> String {
    sha256(value)[..8].to_owned()
}

pub fn sha256_file(path: &Path) -> Result<String> {
    Ok(Digests::of_file(path, [])?.sha256().to_owned())
}
