//! Looks through packed content in memory, to learn what a file may turn into.

use std::io::{Cursor, Read};

use super::{Compression, decompress};

/// What one file packs is read up to this size, and this many levels deep.
const MOST_UNPACKED: u64 = 256 << 20;
const DEEPEST: usize = 3;
/// How zlib starts a stream at its usual level, as in R's databases and in HDF5.
const ZLIB: [u8; 2] = [0x78, 0x9c];

/// Which content counts as packed.
#[derive(Clone, Copy, PartialEq)]
pub enum Packing {
    /// Zip files and compressed files.
    Archives,
    /// Also zlib's streams within any other file, which takes reading all of it.
    Anywhere,
}

type Look<'a> = &'a mut dyn FnMut(&[u8]) -> Result<(), String>;

/// Shows `look` all that is packed in `bytes`, until it gives an error. Content past the limits is an error too.
pub fn look_inside(bytes: &[u8], packing: Packing, look: Look) -> Result<(), String> {
    look_down(bytes, packing, DEEPEST, look)
}

fn look_down(bytes: &[u8], packing: Packing, levels: usize, look: Look) -> Result<(), String> {
    let mut room = MOST_UNPACKED;
    let mut unpack = |packed: &mut dyn Read| {
        let mut content = Vec::new();
        // What only looks packed gives little or nothing.
        let _ = packed.take(room).read_to_end(&mut content);
        room -= content.len() as u64;
        match levels.checked_sub(1).filter(|_| room > 0) {
            _ if content.is_empty() && room > 0 => Ok(()),
            Some(left) => look(&content).and_then(|()| look_down(&content, packing, left, look)),
            None => Err("is packed too deeply or too tightly to be searched".to_owned()),
        }
    };
    if let Some(Ok(mut zip)) = bytes.starts_with(b"PK").then(|| zip::ZipArchive::new(Cursor::new(bytes))) {
        (0..zip.len()).try_for_each(|at| zip.by_index(at).map_or(Ok(()), |mut entry| unpack(&mut entry)))
    } else if Compression::of_content(bytes) != Compression::None {
        decompress(bytes.into()).map_or(Ok(()), |mut content| unpack(&mut content))
    } else if packing == Packing::Anywhere {
        let mut starts = memchr::memmem::find_iter(bytes, &ZLIB);
        starts.try_for_each(|start| unpack(&mut flate2::bufread::ZlibDecoder::new(&bytes[start..])))
    } else {
        Ok(())
    }
}
