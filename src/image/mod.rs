//! Container images, written straight from an install tree, and definitions that build the same stack from source.

mod base;
mod blobs;
mod check;
mod contents;
pub mod definition;
mod footers;
mod layers;
mod library;
mod listing;
mod oci;
mod stack;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use base::Base;
use blobs::Blobs;
use contents::Contents;
pub use oci::Written;
pub use stack::Stack;

use crate::env::Env;
use crate::error::{Error, OnPath, Result};
use crate::process::Cmd;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// An archive for Podman, Docker, skopeo and Apptainer
    Oci,
    /// Apptainer's own, which Apptainer makes from the former
    Sif,
}

pub struct Options<'a> {
    /// An OCI archive, an OCI layout or a root folder.
    pub base: &'a Path,
    pub format: Format,
    pub max_layers: usize,
    /// Whether to refuse a base that lacks what the installs need.
    pub check_base: bool,
    /// Do without the files of a root folder that cannot be read.
    pub force: bool,
    pub env: &'a Env,
}

/// `file` appears complete or not at all, and only those can read it who can read all of its installs.
pub fn write(stack: &Stack, name: &str, file: &Path, options: &Options<'_>) -> Result<Written> {
    let apptainer = (options.format == Format::Sif).then(|| find_apptainer(options.env)).transpose()?;
    let folder = file.parent().unwrap_or(Path::new("."));
    if folder.starts_with(options.base) {
        return Err(Error::bad_option(format!("{} lies inside the base", file.display()))
            .help("choose another --containerpath"));
    }
    let installs = stack.installs.iter().map(Contents::verified).collect::<Result<Vec<_>>>()?;
    let private =
        |()| tempfile::Builder::new().prefix(".ebb-").permissions(fs::Permissions::from_mode(0o700)).tempdir_in(folder);
    let scratch = fs::create_dir_all(folder).and_then(private).on("write in", folder)?;
    let blobs = Blobs::new(scratch.path().join("blobs"))?;
    let base = Base::read(options.base, &stack.target, &blobs, scratch.path(), options.force)
        .map_err(|error| error.within(format_args!("cannot use {} as the base", options.base.display())))?;
    if options.check_base {
        check::run(&installs, &base.listing, &stack.environment(base.environment()), &stack.target)?;
    }
    let layers = layers::write(&installs, &base, options.max_layers, &blobs)?;
    let mut made = scratch.path().join("image.tar");
    let written = oci::write_archive(stack, name, base, layers, &blobs, &made)?;
    if let Some(apptainer) = apptainer {
        // Relative names, because a colon in a path would end it.
        Cmd::args([&apptainer, "build", "--disable-cache", "image.sif", "oci-archive:image.tar"], options.env)
            .cwd(scratch.path())
            .text()?;
        made.set_extension("sif");
    }
    stack.readers()?.admit(&made, made.metadata().on("read", &made)?.permissions().mode() & 0o777)?;
    fs::rename(&made, file).on("write", file)?;
    Ok(written)
}

fn find_apptainer(env: &Env) -> Result<String> {
    let found = ["apptainer", "singularity"].into_iter().find_map(|program| env.which(program));
    found.map(|path| path.display().to_string()).ok_or_else(|| {
        Error::new("a .sif image is made by Apptainer, which is not on PATH")
            .help("install it, or write an OCI archive and run `apptainer build X.sif oci-archive:X.tar` where it is")
    })
}
