//! A seeded mutation fuzzer for the unpacker.

use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use tar::EntryType;
use zip::CompressionMethod;

use super::{Compression, Encoder, Format, Limits, Modes, write_entries};

const HANG: Duration = Duration::from_secs(60);
/// Names that meet each other often, and some that aim at the folder beside the destination.
const PATHS: [&str; 14] = [
    "a",
    "b",
    "a/b",
    "a/b/c",
    "b/a",
    ".",
    "..",
    "../outside",
    "../outside/kept",
    "a/..",
    "b/../..",
    "a/kept",
    "./b/",
    "",
];
const NUMBERS: [&[u8]; 6] = [
    b"77777777777\0",
    b"\xff\xff\xff\xff\xff\xff\xff\xff",
    b"\x80\0\0\0\x7f\xff\xff\xff\xff\xff\xff\xff",
    b"\0\0\0\0",
    b"-1",
    b"00000001000",
];

/// SplitMix64, so that a case's number is enough to repeat it.
struct Random(u64);

impl Random {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) as usize % end.max(1)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Mostly harmless, or few archives would get past their first entry.
    fn path(&mut self) -> &'static str {
        if self.below(4) == 0 { self.pick(&PATHS) } else { self.pick(&PATHS[..5]) }
    }

    fn mutate(&mut self, bytes: &mut Vec<u8>) {
        for _ in 0..self.below(4) {
            let (at, from) = (self.below(bytes.len()), self.below(bytes.len()));
            let (at, new) = match self.below(6) {
                0 => (at, vec![self.below(256) as u8]),
                1 => (at, self.pick(&NUMBERS).to_vec()),
                // The numeric fields of a tar header.
                2 => (
                    at / 512 * 512 + self.pick(&[100, 124, 136, 156, 386, 398, 482, 483]),
                    self.pick(&NUMBERS).to_vec(),
                ),
                3 => (at, bytes[from..].iter().take(self.below(600)).copied().collect()),
                4 => (at, bytes.get(at).map(|byte| byte ^ 1 << self.below(8)).into_iter().collect()),
                _ => {
                    bytes.drain(at..if self.below(2) == 0 { bytes.len() } else { from.max(at) });
                    continue;
                }
            };
            bytes.iter_mut().skip(at).zip(new).for_each(|(old, new)| *old = new);
        }
    }

    fn tar(&mut self) -> Vec<u8> {
        use EntryType::{
            Directory, Fifo, GNULongLink, GNULongName, GNUSparse, Link, Regular, Symlink, XGlobalHeader, XHeader,
        };
        let mut builder = tar::Builder::new(Vec::new());
        for _ in 0..=self.below(8) {
            let kind = self.pick(&[
                Regular,
                Regular,
                Directory,
                Directory,
                Symlink,
                Symlink,
                Symlink,
                Link,
                GNULongName,
                GNULongLink,
                XHeader,
                XGlobalHeader,
                GNUSparse,
                Fifo,
            ]);
            let record = format!(
                "{}={}\n",
                self.pick(&["path", "linkpath", "mtime", "size"]),
                self.pick(&["a/b", "../outside", "1.5", "-9.é", "99999999999999999999"])
            );
            let data = match kind {
                XHeader | XGlobalHeader => format!("{} {record}", record.len() + 3),
                Directory | Symlink | Link => String::new(),
                _ => self.path().to_owned(),
            };
            let mut header = if self.below(3) == 0 { tar::Header::new_ustar() } else { tar::Header::new_gnu() };
            let name = self.path();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_link_name_literal(self.pick(&PATHS)).unwrap();
            header.set_entry_type(kind);
            header.set_mode(self.below(0o10000) as u32);
            header.set_size(data.len() as u64);
            builder.append(&header, data.as_bytes()).unwrap();
        }
        let mut bytes = builder.into_inner().unwrap();
        self.mutate(&mut bytes);
        // Without right checksums nothing would get past the first check.
        for block in bytes.chunks_exact_mut(512).filter(|block| block[257..].starts_with(b"ustar")) {
            block[148..156].fill(b' ');
            let sum: u32 = block.iter().map(|&byte| u32::from(byte)).sum();
            block[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
        }
        bytes
    }

    fn zip(&mut self) -> Vec<u8> {
        let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for _ in 0..=self.below(6) {
            let method = self.pick(&[
                CompressionMethod::Stored,
                CompressionMethod::Deflated,
                CompressionMethod::Bzip2,
                CompressionMethod::Zstd,
            ]);
            let options =
                zip::write::SimpleFileOptions::default().compression_method(method).large_file(self.below(4) == 0);
            // The writer refuses a name twice, which only shortens the archive.
            let _ = match self.below(3) {
                0 => writer.add_directory(self.path(), options),
                1 => writer.add_symlink(self.path(), self.pick(&PATHS), options),
                _ => {
                    writer.start_file(self.path(), options).map(|()| writer.write_all(&b"content ".repeat(20)).unwrap())
                }
            };
        }
        let mut bytes = writer.finish().unwrap().into_inner();
        self.mutate(&mut bytes);
        bytes
    }

    fn compressed(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut encoder = Encoder::new(
            self.pick(&[Compression::Gzip, Compression::Bzip2, Compression::Xz, Compression::Zstd]),
            Vec::new(),
        )
        .unwrap();
        encoder.write_all(bytes).unwrap();
        let mut bytes = encoder.finish().unwrap();
        self.mutate(&mut bytes);
        bytes
    }
}

/// Gives whether the archive was accepted.
fn run_case(case: u64, scratch: &Path) -> bool {
    let mut random = Random(case);
    let tar = random.tar();
    let (format, bytes) = match random.below(16) {
        0 => (Format::Tar, random.compressed(&tar)),
        1 => (Format::Compressed, random.compressed(&tar)),
        2..6 => (Format::Zip, random.zip()),
        _ => (Format::Tar, tar),
    };
    let (file, into, outside) = (scratch.join("archive.x"), scratch.join("into"), scratch.join("outside"));
    fs::write(&file, bytes).unwrap();
    let modes = random.pick(&[Modes::Source, Modes::Source, Modes::Exact]);
    let is_accepted = write_entries(&file, format, &into, modes, Limits::new(1000, 1 << 24)).is_ok();

    let count = |folder: &Path| fs::read_dir(folder).unwrap().count();
    let kept = outside.join("kept");
    let links = std::os::unix::fs::MetadataExt::nlink(&kept.metadata().unwrap());
    assert_eq!(
        (count(scratch), count(&outside), fs::read(&kept).unwrap(), links),
        (3, 1, b"kept".to_vec(), 1),
        "case {case}"
    );
    crate::files::remove_all(&into).unwrap();
    is_accepted
}

/// Gives how many cases were run, and how many of them were accepted.
fn run_cases(first: u64, mut goes_on: impl FnMut(u64) -> bool) -> (u64, u64) {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap();
    fs::create_dir(root.join("outside")).unwrap();
    fs::write(root.join("outside/kept"), "kept").unwrap();
    let ((start, cases), (finish, outcomes)) = (mpsc::channel(), mpsc::channel());
    std::thread::spawn(move || cases.iter().try_for_each(|case| finish.send(run_case(case, &root))));
    let (mut count, mut accepted) = (0, 0);
    while goes_on(count) {
        start.send(first + count).unwrap();
        let outcome = outcomes
            .recv_timeout(HANG)
            .unwrap_or_else(|cause| panic!("case {} hung or panicked: {cause}", first + count));
        (count, accepted) = (count + 1, accepted + u64::from(outcome));
    }
    (count, accepted)
}

#[test]
fn briefly() {
    let (count, accepted) = run_cases(0, |count| count < 2000);
    assert!(accepted > count / 20 && accepted < count, "{accepted} of {count} were accepted");
}

#[test]
#[ignore = "run by tests/long/fuzz-unpack.sh"]
fn for_a_long_time() {
    let setting = |name: &str, default: u64| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let end = Instant::now() + Duration::from_secs(setting("FUZZ_SECONDS", 600));
    let (count, accepted) = run_cases(setting("FUZZ_SEED", 1) << 32, |_| Instant::now() < end);
    println!("{count} archives, of which {accepted} were accepted");
}
