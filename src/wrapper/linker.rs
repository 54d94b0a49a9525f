//! What a linker's own arguments ask for.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::arguments::Intent;

/// With these, the result is not for the dynamic loader. A static program that relocates itself dies of an RPATH.
const WITHOUT_LOADER: [&str; 7] = ["-r", "-i", "-Ur", "--relocatable", "-static", "--static", "--no-dynamic-linker"];

pub fn read(words: &[OsString]) -> Intent {
    let mut intent = Intent::default();
    let mut rest = words.iter().map(OsString::as_os_str);
    while let Some(word) = rest.next() {
        let joined = |option: &str| word.as_bytes().strip_prefix(option.as_bytes()).map(OsStr::from_bytes);
        if WITHOUT_LOADER.iter().any(|option| word == *option) {
            return Intent::default();
        } else if word == "-o" {
            intent.output = rest.next().map(Into::into);
        } else if word == "-L" || word == "--library-path" {
            intent.library_folders.extend(rest.next().map(Into::into));
        } else if let Some(folder) = joined("-L").or(joined("--library-path=")) {
            intent.library_folders.push(folder.into());
        }
        intent.links |= joined("-").is_none();
    }
    intent
}
