//! Turning the bytes of a file that a person wrote into text.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

use crate::error::{Error, OnPath, Result};

const MAX_FILE_BYTES: u64 = 4 << 20;

/// The whole of a file such as a recipe, which is never large.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    // With room for most recipes, this takes the fewest system calls.
    let mut bytes = Vec::with_capacity(8 << 10);
    File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)).on("read", path)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Error::new(format!("{} is larger than {} MB", path.display(), MAX_FILE_BYTES >> 20))
            .help("check that this is the file that you meant"));
    }
    Ok(bytes)
}

/// A byte-order mark decides the encoding, and is dropped. Without one, the text is UTF-8 if it can be, and otherwise
/// in the legacy encoding that fits it best. Line endings stay as they are.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    // The detector would come to the same answer, but too slowly for thousands of recipes.
    let encoding = if str::from_utf8(bytes).is_ok() {
        encoding_rs::UTF_8
    } else {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        // A West European domain makes Latin-1 win where a few accents are all there is to judge by.
        detector.guess(Some(b"fr"), Utf8Detection::Allow)
    };
    encoding.decode(bytes).0
}

/// Like `decode`, with `\n` for every kind of line ending, and without DOS's end-of-file mark.
pub fn decode_lines(bytes: &[u8]) -> String {
    let text = decode(bytes);
    let text = text.trim_end_matches('\x1a');
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.to_owned() }
}

/// Describes the first character that a word processor or a web page may have put in place of a plain one.
pub fn lookalike(text: &str) -> Option<String> {
    text.chars().find_map(|c| {
        let what = match c {
            '‘' | '’' | '“' | '”' => "a typographic quote; use ' or \"",
            '\u{a0}' | '\u{2000}'..='\u{200f}' | '\u{202f}' | '\u{3000}' | '\u{feff}' => {
                "a no-break or invisible space; use a plain one"
            }
            '\x1b' => "a terminal's colour code; remove it",
            _ => return None,
        };
        Some(format!("U+{:04X}, {what}", c as u32))
    })
}
