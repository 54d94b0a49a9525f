//! Unpacking and packing archives.

mod compression;
mod damage;
mod destination;
mod format;
#[cfg(test)]
mod fuzz;
mod limits;
mod look_inside;
mod pack;
#[cfg(test)]
mod pack_properties;
mod read_tar;
mod read_zip;
mod sparse;

use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub use compression::{Compression, Encoder, decompress, open_decompressed};
use damage::damaged;
pub use damage::is_damage;
use destination::{Content, Destination, Entry, Modes, Visit};
pub use format::Format;
use limits::Limits;
pub use look_inside::{Packing, look_inside};
pub use pack::{Packer, pack_folder};

use crate::error::{Error, Exit, OnPath, Result};
use crate::files;

#[derive(Debug)]
pub struct Unpacked {
    /// The deepest folder that holds everything in the archive, hidden files aside.
    pub top: PathBuf,
}

/// Unpacks a source into a folder that may hold others already. A file that is no archive is copied.
pub fn unpack(file: &Path, into: &Path) -> Result<Unpacked> {
    let top = write_entries(file, Format::of_path(file), into, Modes::Source, Limits::for_file(file)?)
        .map_err(cannot_unpack(file))?;
    Ok(Unpacked { top: into.join(top) })
}

/// Unpacks a source less its top folder, if it has one.
pub fn unpack_stripped(file: &Path, into: &Path) -> Result<()> {
    let work = || {
        fs::create_dir_all(into).on("create", into)?;
        let stage = tempfile::Builder::new().prefix(".ebb-").tempdir_in(into).on("write in", into)?;
        let top = write_entries(file, Format::of_path(file), stage.path(), Modes::Source, Limits::for_file(file)?)?;
        let content = stage.path().join(top.iter().next().unwrap_or_default());
        merge(&content, into)
    };
    work().map_err(cannot_unpack(file))
}

/// Does what `tar --strip-components=1` does, for which `.` is a name too.
pub fn unpack_less_first_name(file: &Path, into: &Path) -> Result<()> {
    fn rest(path: &Path) -> &Path {
        let mut names = path.strip_prefix("/").unwrap_or(path).components();
        names.next();
        names.as_path()
    }
    let work = || {
        let mut destination = Destination::new(into, Modes::Source)?;
        read_entries(file, Format::of_path(file), Limits::for_file(file)?, &mut |entry| {
            let content = match entry.content {
                Content::HardLink(target) => Content::HardLink(rest(target)),
                other => other,
            };
            let path = rest(entry.path);
            if path.as_os_str().is_empty() { Ok(()) } else { destination.add(Entry { path, content, ..entry }) }
        })?;
        destination.finish().map(drop)
    };
    work().map_err(cannot_unpack(file))
}

/// Unpacks an install that `pack_folder` packed. Modes are exact.
pub fn unpack_install(file: &Path, into: &Path) -> Result<()> {
    write_entries(file, Format::Tar, into, Modes::Exact, Limits::for_file(file)?).map(drop).map_err(cannot_unpack(file))
}

/// Reads `file` to its end as the archive that `name` promises, and writes nothing.
pub fn check(file: &Path, name: &str) -> Result<()> {
    let limits = Limits::for_file(file)?;
    read_entries(file, Format::of_name(name), limits, &mut |entry| match entry.content {
        Content::File(data) => io::copy(data, &mut io::sink()).map(drop).map_err(damaged),
        _ => Ok(()),
    })
}

fn write_entries(file: &Path, format: Format, into: &Path, modes: Modes, limits: Limits) -> Result<PathBuf> {
    let mut destination = Destination::new(into, modes)?;
    read_entries(file, format, limits, &mut |entry| destination.add(entry))?;
    destination.finish()
}

fn read_entries(file: &Path, format: Format, limits: Limits, visit: &mut Visit<'_>) -> Result<()> {
    match format.corrected_for(file)? {
        Format::Tar => read_tar::read(&|| open_decompressed(file), limits, visit),
        Format::Iso => read_tar::read(&|| compression::open_iso_as_tar(file), limits, visit),
        Format::Zip => read_zip::read(file, limits, visit),
        Format::Compressed => {
            let name = file.file_stem().unwrap_or_default();
            read_single(file, name.as_ref(), &mut limits.reader(open_decompressed(file)?), visit)
        }
        Format::Plain => {
            let name = file.file_name().unwrap_or_default();
            read_single(file, name.as_ref(), &mut fs::File::open(file).on("read", file)?, visit)
        }
    }
}

fn read_single(file: &Path, name: &Path, data: &mut dyn Read, visit: &mut Visit<'_>) -> Result<()> {
    let meta = file.metadata().on("read", file)?;
    let modified = Some(filetime::FileTime::from_last_modification_time(&meta));
    visit(Entry { path: name, mode: meta.permissions().mode() | 0o600, modified, content: Content::File(data) })
}

/// Moves the content of `from` into `to`, following no link that is there.
fn merge(from: &Path, to: &Path) -> Result<()> {
    let is_folder = |path: &Path| path.symlink_metadata().is_ok_and(|meta| meta.is_dir());
    for entry in fs::read_dir(from).and_then(Iterator::collect::<io::Result<Vec<_>>>).on("read", from)? {
        let (source, target) = (entry.path(), to.join(entry.file_name()));
        if is_folder(&source) && is_folder(&target) {
            merge(&source, &target)?;
        } else {
            files::remove_all(&target)?;
            fs::rename(&source, &target).on("write", &target)?;
        }
    }
    Ok(())
}

fn cannot_unpack(file: &Path) -> impl FnOnce(Error) -> Error {
    move |error| error.within(format_args!("cannot unpack {}", file.display())).exit(Exit::Extract)
}
