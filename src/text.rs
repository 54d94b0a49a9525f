//! Turning the bytes of a file that a person wrote into text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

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
