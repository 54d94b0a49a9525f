//! Sparse files as GNU tar and bsdtar store them in pax archives: a map of the runs of data, and those runs alone.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::path::PathBuf;

use super::damage::damaged;
use crate::error::Result;

const BLOCK: usize = 512;
const MAX_RUNS: u64 = 1 << 20;

/// What an entry's `GNU.sparse.*` fields say.
#[derive(Default)]
pub struct Sparse {
    /// The entry's own name is then a made-up one.
    pub name: Option<PathBuf>,
    /// With the holes. `None` for a file that is not sparse.
    pub size: Option<u64>,
    /// The offset and length of each run in turn.
    map: Vec<u64>,
    /// In version 1 of the format, the map precedes the data instead.
    map_is_inline: bool,
}

impl Sparse {
    /// `key` lacks the `GNU.sparse.` in front.
    pub fn add_field(&mut self, key: &str, value: &[u8]) -> Result<()> {
        match key {
            "name" => self.name = Some(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(value).into()),
            "size" | "realsize" => self.size = Some(number(value)?),
            "major" => self.map_is_inline = number(value)? > 0,
            "offset" | "numbytes" | "map" => {
                for text in value.split(|byte| *byte == b',') {
                    self.map.push(number(text)?);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The file's content, given the entry's.
    pub fn filled<R: Read>(mut self, mut stored: R) -> Result<Filled<R>> {
        if self.map_is_inline {
            self.map = read_map(&mut stored)?;
        }
        let (size, mut end, mut runs) = (self.size.unwrap_or_default(), 0, VecDeque::new());
        for run in self.map.chunks(2) {
            let &[offset, length] = run else { return Err(bad_map()) };
            let hole = offset.checked_sub(end).ok_or_else(bad_map)?;
            end = offset.checked_add(length).filter(|end| *end <= size).ok_or_else(bad_map)?;
            runs.push_back((hole, length));
        }
        runs.push_back((size - end, 0));
        Ok(Filled { stored, runs })
    }
}

/// Lines of numbers, padded to a whole block. The first is the count of runs.
fn read_map(stored: &mut impl Read) -> Result<Vec<u64>> {
    let (mut numbers, mut digits, mut block) = (Vec::<u64>::new(), Vec::new(), [0; BLOCK]);
    loop {
        stored.read_exact(&mut block).map_err(damaged)?;
        for byte in block {
            if byte != b'\n' {
                digits.push(byte);
                continue;
            }
            numbers.push(number(&std::mem::take(&mut digits))?);
            if numbers[0] > MAX_RUNS {
                return Err(bad_map());
            } else if numbers.len() as u64 > 2 * numbers[0] {
                return Ok(numbers.split_off(1));
            }
        }
        if digits.len() >= BLOCK {
            return Err(bad_map());
        }
    }
}

fn number(text: &[u8]) -> Result<u64> {
    str::from_utf8(text).ok().and_then(|text| text.parse().ok()).ok_or_else(bad_map)
}

fn bad_map() -> crate::error::Error {
    damaged("a sparse file's map makes no sense")
}

pub struct Filled<R> {
    stored: R,
    /// What is left of each hole and of the data behind it.
    runs: VecDeque<(u64, u64)>,
}

impl<R: Read> Read for Filled<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.runs.pop_front_if(|run| *run == (0, 0)).is_some() {}
        let Some((hole, data)) = self.runs.front_mut() else { return Ok(0) };
        let is_hole = *hole > 0;
        let left = if is_hole { hole } else { data };
        let length = buffer.len().min(usize::try_from(*left).unwrap_or(usize::MAX));
        match is_hole {
            true => buffer[..length].fill(0),
            false => self.stored.read_exact(&mut buffer[..length])?,
        }
        *left -= length as u64;
        Ok(length)
    }
}
