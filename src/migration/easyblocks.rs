//! How format 1 hashed easyblocks: by every byte of their files, ours and the site's together.
//!
//! The archive is `git archive dec3a86:easyblocks`. Its Lua is only hashed, and never run.

use std::collections::{BTreeSet, HashMap};
use std::io::Read;
use std::sync::LazyLock;

use crate::checksum::sha256;
use crate::easyblock::{Library, ROOT, Schema};

/// Easyblocks by name, and the files below `lib/` and `toolchains/` by path.
static BUILT_IN: LazyLock<HashMap<String, Vec<u8>>> =
    LazyLock::new(|| unpack().expect("the embedded archive is whole"));

fn unpack() -> std::io::Result<HashMap<String, Vec<u8>>> {
    let mut files = HashMap::new();
    for entry in tar::Archive::new(zstd::Decoder::new(&include_bytes!("easyblocks-1.tar.zst")[..])?).entries()? {
        let (mut entry, mut text) = (entry?, Vec::new());
        entry.read_to_end(&mut text)?;
        let path = entry.path()?;
        let is_library = path.starts_with("lib") || path.starts_with("toolchains");
        let name = if is_library { path.as_os_str() } else { path.file_stem().unwrap_or_default() };
        files.insert(name.to_string_lossy().into_owned(), text);
    }
    Ok(files)
}

pub fn fingerprint(library: &Library, schema: &Schema) -> String {
    with_libraries(library, chain(library, schema))
}

/// Whether the easyblock changed this parameter. Format 1 then built the first item of a list in place of the others.
pub fn assigns_to(library: &Library, schema: &Schema, parameter: &str) -> bool {
    let name = regex::escape(parameter);
    let pattern =
        regex::bytes::Regex::new(&format!(r#"(?-u)options\.add\(\s*ctx,\s*["']{name}["']|params\.{name}\s*=[^=]"#));
    pattern.is_ok_and(|pattern| chain(library, schema).into_iter().any(|text| pattern.is_match(text)))
}

/// The texts of an easyblock and its ancestors. Ours are followed to the parents that they had then.
fn chain<'a>(library: &'a Library, schema: &Schema) -> Vec<&'a [u8]> {
    let (mut chain, mut name, mut depth) = (Vec::new(), schema.name.clone(), 0);
    // Today's chain cannot be a circle, but one that mixes two releases' parents might.
    while chain.len() < 100 {
        let (text, parent) = match library.site_easyblock(&name, depth) {
            Some(text) => {
                let place = schema.chain.iter().position(|known| *known == name);
                (text, place.and_then(|place| schema.chain.get(place + depth + 1)).cloned())
            }
            None => match BUILT_IN.get(&name) {
                Some(text) => (text.as_slice(), parent_in(text).or((name != ROOT).then(|| ROOT.to_owned()))),
                None => break,
            },
        };
        chain.push(text);
        let Some(parent) = parent else { break };
        depth = if parent == name { depth + 1 } else { 0 };
        name = parent;
    }
    chain
}

pub fn toolchain_fingerprint(library: &Library) -> String {
    with_libraries(library, resource(library, "toolchains/environment.lua").into_iter().collect())
}

fn parent_in(text: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(text);
    Some(text.lines().find_map(|line| line.strip_prefix("  parent = \""))?.trim_end_matches("\",").to_owned())
}

fn resource<'a>(library: &'a Library, path: &str) -> Option<&'a [u8]> {
    library.site_resource(path).or_else(|| BUILT_IN.get(path).filter(|_| path.contains('/')).map(Vec::as_slice))
}

/// A hash of `pending` and of what follows a `require` or `ebb.resource` in them, at any depth.
fn with_libraries<'a>(library: &'a Library, mut pending: Vec<&'a [u8]>) -> String {
    let (mut seen, mut all) = (BTreeSet::new(), Vec::new());
    while let Some(text) = pending.pop() {
        all.extend_from_slice(text);
        for start in ["require", "ebb.resource"].iter().flat_map(|call| memchr::memmem::find_iter(text, call)) {
            let name = text[start..].split(|byte| b"\"'".contains(byte)).nth(1).unwrap_or_default();
            if seen.insert(name) {
                let name = String::from_utf8_lossy(name);
                pending
                    .extend(resource(library, &(name.replace('.', "/") + ".lua")).or_else(|| resource(library, &name)));
            }
        }
    }
    sha256(all)
}
