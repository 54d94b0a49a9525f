//! The installs' layers: one for each, until the limit on layers nears.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rayon::prelude::*;

use super::base::Base;
use super::blobs::{Blobs, Layer, LayerPacker};
use super::contents::Contents;
use super::listing::{Listing, Node};
use crate::error::{Error, OnPath, Result};

pub fn write(installs: &[Contents<'_>], base: &Base, max_layers: usize, blobs: &Blobs) -> Result<Vec<Layer>> {
    let room = max_layers.saturating_sub(base.layers.len());
    if room == 0 {
        return Err(Error::bad_option(format!(
            "the base's {} layers leave no room below the limit of {max_layers}",
            base.layers.len()
        ))
        .help("raise --container-max-layers, or use a base with fewer layers"));
    }
    let write_group = |group: Vec<&Contents<'_>>| {
        let comment = group.iter().map(|install| install.receipt.module.to_string()).collect::<Vec<_>>().join(" ");
        blobs.add_layer(comment, |packer| group.iter().try_for_each(|install| pack(install, &base.listing, packer)))
    };
    group(installs, room).into_par_iter().map(write_group).collect()
}

/// The largest installs keep their own layers. The others share by a hash of their name, so that adding or changing
/// one leaves the other groups as they were.
fn group<'a>(installs: &'a [Contents<'a>], room: usize) -> Vec<Vec<&'a Contents<'a>>> {
    if installs.len() <= room {
        return installs.iter().map(|install| vec![install]).collect();
    }
    let mut by_size: Vec<_> = installs.iter().collect();
    by_size.sort_by_cached_key(|install| (Reverse(install.size()), &install.receipt.name));
    let (large, small) = by_size.split_at(room / 2);
    let mut shared: BTreeMap<usize, Vec<&Contents<'_>>> = BTreeMap::new();
    for install in small {
        shared
            .entry(crc32fast::hash(install.receipt.name.as_bytes()) as usize % (room - large.len()))
            .or_default()
            .push(install);
    }
    shared.values_mut().for_each(|group| group.sort_by_key(|install| &install.receipt.name));
    large.iter().map(|install| vec![*install]).chain(shared.into_values()).collect()
}

fn pack(Contents { receipt: install, paths }: &Contents<'_>, base: &Listing, packer: &mut LayerPacker) -> Result<()> {
    // A layer's folder would replace a link of the base, and would give `/tmp` another mode.
    let place = base.resolve(&install.installdir);
    fn name(path: &Path) -> &[u8] {
        path.strip_prefix("/").unwrap_or(path).as_os_str().as_bytes()
    }
    let parents: Vec<&Path> = place.ancestors().skip(1).filter(|parent| !name(parent).is_empty()).collect();
    for parent in parents.into_iter().rev() {
        let mode = if let Some(Node::Folder { mode }) = base.find(parent) { mode | 0o555 } else { 0o755 };
        packer.folder(name(parent), mode).on("pack", parent)?;
    }
    packer.tree(&install.installdir, name(&place), &mut |path, meta| {
        (path == Path::new("") || paths.contains(path)).then(|| mode_for_anyone(meta))
    })
}

fn mode_for_anyone(meta: &Metadata) -> u32 {
    if meta.is_dir() || meta.mode() & 0o111 != 0 { 0o755 } else { 0o644 }
}
