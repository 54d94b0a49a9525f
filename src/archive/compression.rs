//! Compressed streams.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::Arc;

use flate2::bufread::GzDecoder;
use liblzma::stream::{CONCATENATED, Check, Stream};

use crate::env::Env;
use crate::error::{OnPath, Result};
use crate::process::{Cmd, input};

/// More than any preset of xz or zstd needs, so that only a forged header is refused.
const MAX_WINDOW_LOG: u32 = 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Gzip,
    Bzip2,
    Xz,
    Zstd,
    Lzip,
    /// The `.Z` of Unix `compress`.
    Lzw,
}

impl Compression {
    pub fn of_name(name: &str) -> Self {
        match name.rsplit_once('.').map(|(_, ending)| ending.to_ascii_lowercase()).as_deref() {
            Some("gz" | "tgz" | "gtgz" | "crate") => Self::Gzip,
            Some("bz2" | "tbz" | "tbz2" | "tb2") => Self::Bzip2,
            Some("xz" | "txz" | "lzma") => Self::Xz,
            Some("zst" | "zstd" | "tzst") => Self::Zstd,
            Some("lz") => Self::Lzip,
            Some("z" | "taz") => Self::Lzw,
            _ => Self::None,
        }
    }

    pub fn of_content(start: &[u8]) -> Self {
        match start {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0x1f, 0x9d, ..] => Self::Lzw,
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => Self::Bzip2,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] | [0x5d, 0, 0, ..] => Self::Xz,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [b'L', b'Z', b'I', b'P', 0 | 1, ..] => Self::Lzip,
            _ => Self::None,
        }
    }

    pub fn of_file(file: &Path) -> Result<Self> {
        Ok(Self::of_content(&first_bytes(file)?))
    }
}

pub(super) fn first_bytes(file: &Path) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(file).and_then(|data| data.take(8).read_to_end(&mut start)).on("read", file)?;
    Ok(start)
}

/// The content of `file`, whatever it is compressed with.
pub fn open_decompressed(file: &Path) -> Result<Box<dyn Read>> {
    let data = File::open(file).on("read", file)?;
    match Compression::of_file(file)? {
        Compression::Lzw => uncompress(data.into()),
        compression => decoder(compression, BufReader::with_capacity(1 << 16, data)).on("read", file),
    }
}

/// The same for bytes that are at hand.
pub fn decompress(bytes: Arc<[u8]>) -> Result<Box<dyn Read>> {
    match Compression::of_content(&bytes) {
        Compression::Lzw => uncompress(input(&bytes)?),
        compression => decoder(compression, Cursor::new(bytes)).on("read", "compressed data"),
    }
}

fn decoder(compression: Compression, data: impl BufRead + 'static) -> io::Result<Box<dyn Read>> {
    Ok(match compression {
        Compression::None => Box::new(data),
        Compression::Gzip => Box::new(GzipMembers(Some(GzDecoder::new(data)))),
        Compression::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(data)),
        Compression::Xz => {
            let stream = Stream::new_auto_decoder(1 << MAX_WINDOW_LOG, CONCATENATED)?;
            Box::new(liblzma::bufread::XzDecoder::new_stream(data, stream))
        }
        Compression::Lzip => {
            let stream = Stream::new_lzip_decoder(1 << MAX_WINDOW_LOG, CONCATENATED)?;
            Box::new(liblzma::bufread::XzDecoder::new_stream(data, stream))
        }
        Compression::Zstd => {
            let mut decoder = zstd::Decoder::with_buffer(data)?;
            decoder.window_log_max(MAX_WINDOW_LOG)?;
            Box::new(decoder)
        }
        Compression::Lzw => return Err(io::Error::other("only gzip reads this format")),
    })
}

fn uncompress(data: Stdio) -> Result<Box<dyn Read>> {
    Ok(Box::new(Filter::start(&["gzip", "-dc"], data)?))
}

/// bsdtar only converts, so that the entries pass the same checks as any tarball's.
pub(super) fn open_iso_as_tar(file: &Path) -> Result<Box<dyn Read>> {
    Ok(Box::new(Filter::start(&["bsdtar", "-cf", "-", "@-"], File::open(file).on("read", file)?.into())?))
}

/// Reads gzip members in a row and, as gzip does, ignores padding after the last.
struct GzipMembers<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut member) = self.0.take() {
            let length = member.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                self.0 = Some(member);
                return Ok(length);
            }
            let mut rest = member.into_inner();
            if matches!(rest.fill_buf()?, [0x1f] | [0x1f, 0x8b, ..]) {
                self.0 = Some(GzDecoder::new(rest));
            }
        }
        Ok(0)
    }
}

/// The output of a program that converts a file.
struct Filter {
    program: String,
    child: Child,
}

impl Filter {
    fn start(args: &[&str], input: Stdio) -> Result<Self> {
        let cmd = Cmd::args(args.iter().copied(), &Env::current());
        let child = cmd.command()?.stdin(input).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        Ok(Self { program: cmd.line.to_string(), child: child.map_err(|cause| cmd.cannot_start(&cause))? })
    }
}

impl Read for Filter {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.child.stdout.as_mut().map_or(Ok(0), |output| output.read(buffer))?;
        if length == 0 && !buffer.is_empty() && !self.child.wait()?.success() {
            return Err(io::Error::other(format!("`{}` failed", self.program)));
        }
        Ok(length)
    }
}

impl Drop for Filter {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A compressor whose output depends on its input alone.
pub enum Encoder<W: Write> {
    Plain(W),
    Gzip(flate2::write::GzEncoder<W>),
    Bzip2(bzip2::write::BzEncoder<W>),
    Xz(liblzma::write::XzEncoder<W>),
    Zstd(zstd::Encoder<'static, W>),
}

impl<W: Write> Encoder<W> {
    pub fn new(compression: Compression, out: W) -> io::Result<Self> {
        Ok(match compression {
            Compression::None => Self::Plain(out),
            Compression::Gzip => Self::Gzip(flate2::write::GzEncoder::new(out, flate2::Compression::default())),
            Compression::Bzip2 => Self::Bzip2(bzip2::write::BzEncoder::new(out, bzip2::Compression::best())),
            // These settings and a single thread give EasyBuild's bytes.
            Compression::Xz => {
                Self::Xz(liblzma::write::XzEncoder::new_stream(out, Stream::new_easy_encoder(6, Check::Crc64)?))
            }
            Compression::Zstd => Self::Zstd(zstd::Encoder::new(out, 3)?),
            Compression::Lzip | Compression::Lzw => return Err(io::Error::other("ebb reads this format only")),
        })
    }

    pub fn finish(self) -> io::Result<W> {
        match self {
            Self::Plain(out) => Ok(out),
            Self::Gzip(encoder) => encoder.finish(),
            Self::Bzip2(encoder) => encoder.finish(),
            Self::Xz(encoder) => encoder.finish(),
            Self::Zstd(encoder) => encoder.finish(),
        }
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(out) => out.write(data),
            Self::Gzip(encoder) => encoder.write(data),
            Self::Bzip2(encoder) => encoder.write(data),
            Self::Xz(encoder) => encoder.write(data),
            Self::Zstd(encoder) => encoder.write(data),
        }
    }

    /// Does nothing, because a flush would end a block and so change the bytes.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
