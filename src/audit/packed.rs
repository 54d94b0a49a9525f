//! Native code inside JARs and wheels.

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::memmem;
use zip::ZipArchive;

use super::Scanner;
use super::file::{self, Scanned};
use super::names::variant_mark;
use super::report::Verdict;
use crate::elf::Machine;

/// The zip files that Java and Python load or install code from.
const ENDINGS: [&str; 8] = ["jar", "war", "ear", "jmod", "whl", "egg", "pex", "pyz"];
/// Most members have one of these endings, and need not be unpacked to see that they are no machine code.
const NEVER_NATIVE: [&str; 9] = ["class", "java", "py", "pyc", "h", "html", "xml", "json", "properties"];
/// A JAR brings its library for every system, each in a folder named after it.
const OTHER_SYSTEMS: [&str; 7] = ["freebsd", "netbsd", "openbsd", "dragonfly", "sunos", "solaris", "android"];

const DEEPEST: usize = 4;
const LARGEST_MEMBER: u64 = 1 << 30;
/// For one file, with all that is nested in it.
const MOST_UNPACKED: u64 = 8 << 30;

/// Whether `path` has such an ending, or is a start script with a JAR appended to it.
pub fn is_packed(path: &Path, file: &File) -> bool {
    const END_RECORD: u64 = 22;
    let has_at = |offset: u64, magic: [u8; 2]| {
        let mut found = [0; 2];
        file.read_exact_at(&mut found, offset).is_ok() && found == magic
    };
    let ends_as_zip = |length: u64| has_at(length - END_RECORD, *b"PK") && has_at(length - END_RECORD + 2, [5, 6]);
    has_ending(path, &ENDINGS)
        || (has_at(0, *b"#!") && file.metadata().is_ok_and(|meta| meta.len() > END_RECORD && ends_as_zip(meta.len())))
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|ending| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

/// The Linux code of the target's family in one archive. A member's path is the archive's with the member's name below it.
pub fn scan(path: &Path, file: &File, scanner: &Scanner) -> Vec<Scanned> {
    let mut members = Vec::new();
    let is_native = |path: &Path, head: &[u8]| {
        Machine::of(head).is_some_and(|machine| machine.name() == scanner.target.family)
            && !is_for_another_system(path, head)
    };
    let mut unpacker = Unpacker::new(path);
    unpacker.visit(path, BufReader::new(file), 1, &NEVER_NATIVE, &is_native, &mut |path, bytes| {
        // Whoever unpacks a member decides where its libraries come from.
        members.push(Scanned { needs: None, ..file::scan(path, bytes, scanner) });
    });
    let fails = |member: &Scanned| member.finding.as_ref().is_some_and(|finding| finding.verdict == Verdict::Fails);
    if members.iter().any(fails) {
        excuse(path, file, &mut members);
    }
    members.extend(unpacker.unscanned);
    members
}

fn is_for_another_system(member: &Path, head: &[u8]) -> bool {
    const SYSTEM_V_OR_LINUX: [u8; 2] = [0, 3];
    let name = member.to_string_lossy().to_lowercase();
    !SYSTEM_V_OR_LINUX.contains(&head[7]) || OTHER_SYSTEMS.iter().any(|system| name.contains(system))
}

/// The Java or Python code that chooses a member cannot be followed, so any sign of a choice counts.
fn excuse(path: &Path, file: &File, members: &mut [Scanned]) {
    let inner = |member: &Scanned| member.path.strip_prefix(path).unwrap_or(&member.path).display().to_string();
    let mut chooser = members.iter().find(|member| member.links.asks).map(inner);
    if chooser.is_none() {
        Unpacker::new(path).visit(path, BufReader::new(file), 1, &[], &|_, _| true, &mut |member, bytes| {
            if memmem::find(bytes, b"/proc/cpuinfo").is_some() {
                chooser.get_or_insert_with(|| member.strip_prefix(path).unwrap_or(member).display().to_string());
            }
        });
    }
    for member in members {
        // The archive's own name counts too, as in `native-linux-x86_64-avx2.jar`.
        let is_variant = member.path.strip_prefix(path.parent().unwrap_or(path));
        let is_variant = is_variant.is_ok_and(|name| variant_mark(&name.to_string_lossy()).is_some());
        let Some(finding) = member.finding.as_mut().filter(|finding| finding.verdict == Verdict::Fails) else {
            continue;
        };
        (finding.verdict, finding.reason) = match &chooser {
            Some(chooser) if is_variant => (Verdict::Dispatches, format!("{chooser} checks the CPU and chooses it")),
            Some(chooser) => (Verdict::Unproven, format!("nothing in it checks the CPU, but {chooser} beside it does")),
            None if is_variant => (Verdict::Unproven, "it is named as a variant, but no check was found".to_owned()),
            None => continue,
        };
    }
}

struct Unpacker<'a> {
    outermost: &'a Path,
    bytes_left: u64,
    /// The members that are damaged or past a limit.
    unscanned: Vec<Scanned>,
}

impl<'a> Unpacker<'a> {
    fn new(outermost: &'a Path) -> Self {
        Self { outermost, bytes_left: MOST_UNPACKED, unscanned: Vec::new() }
    }

    /// Gives `take` each member, of nested archives too, that has none of the `skipped` endings and that is `wanted`
    /// by its name and first bytes. What is no zip file has no members: test data may be named like a JAR.
    fn visit(
        &mut self,
        path: &Path,
        reader: impl Read + Seek,
        depth: usize,
        skipped: &[&str],
        wanted: &dyn Fn(&Path, &[u8]) -> bool,
        take: &mut dyn FnMut(&Path, &[u8]),
    ) {
        let Ok(mut archive) = ZipArchive::new(reader) else { return };
        let names: Vec<String> = archive.file_names_raw().map(|name| String::from_utf8_lossy(name).into()).collect();
        for (index, name) in names.iter().enumerate() {
            let member = path.join(name.trim_start_matches('/'));
            if name.ends_with('/') || has_ending(&member, skipped) {
                continue;
            }
            let is_nested = has_ending(&member, &ENDINGS) || has_ending(&member, &["zip"]);
            let inner = member.strip_prefix(self.outermost).unwrap_or(&member);
            let content = match archive.by_index(index) {
                _ if is_nested && depth == DEEPEST => Err(format!("it is nested in {DEEPEST} archives")),
                Ok(entry) => self.unpack(entry.size(), entry, |head| is_nested || wanted(inner, head)),
                Err(cause) => Err(cause.to_string()),
            };
            match content {
                Ok(Some(bytes)) if is_nested => {
                    self.visit(&member, Cursor::new(bytes), depth + 1, skipped, wanted, take)
                }
                Ok(Some(bytes)) => take(&member, &bytes),
                Ok(None) => {}
                Err(reason) => self.unscanned.push(Scanned::unread(&member, reason)),
            }
        }
    }

    fn unpack(
        &mut self,
        size: u64,
        entry: impl Read,
        wanted: impl Fn(&[u8]) -> bool,
    ) -> Result<Option<Vec<u8>>, String> {
        const HEAD: u64 = 20;
        let damaged = |cause: std::io::Error| format!("damaged: {cause}");
        // The stated size bounds what is read, whatever the member really holds.
        let (mut entry, mut bytes) = (entry.take(size), Vec::new());
        entry.by_ref().take(HEAD).read_to_end(&mut bytes).map_err(damaged)?;
        if !wanted(&bytes) {
            return Ok(None);
        }
        if size > LARGEST_MEMBER.min(self.bytes_left) {
            let (member, all) = (LARGEST_MEMBER >> 30, MOST_UNPACKED >> 30);
            return Err(format!("ebb unpacks at most {member} GiB of a member and {all} GiB of an archive"));
        }
        self.bytes_left -= size;
        entry.read_to_end(&mut bytes).map_err(damaged)?;
        Ok(Some(bytes))
    }
}
