//! The image that the installs go on top of.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use oci_spec::image::{Descriptor, ImageIndex, ImageManifest};
use rustix::fs::Access;
use serde_json::{Value, json};

use super::blobs::{Blobs, Layer};
use super::footers::DEFAULT_PATH;
use super::listing::Listing;
use crate::arch::{self, Target};
use crate::archive;
use crate::checksum::sha256;
use crate::env::Env;
use crate::error::{Error, OnPath, Result};

/// A runtime mounts its own over these.
const KERNEL_FOLDERS: [&str; 3] = ["proc", "sys", "dev"];
const MAX_NESTED_INDEXES: usize = 4;

pub struct Base {
    /// Its OCI configuration. It stays untyped so that fields that we do not know survive.
    pub config: Value,
    pub layers: Vec<Layer>,
    pub listing: Listing,
}

pub fn architecture(target: &Target) -> &'static str {
    if target.family == arch::AARCH64 { "arm64" } else { "amd64" }
}

impl Base {
    /// With `force`, it does without the files of a root folder that this user cannot read.
    pub fn read(path: &Path, target: &Target, blobs: &Blobs, scratch: &Path, force: bool) -> Result<Self> {
        let (config, layers) = if path.join("oci-layout").is_file() {
            from_layout(path, target, blobs)?
        } else if path.is_dir() {
            (json!({}), vec![from_root_folder(path, blobs, force)?])
        } else if path.is_file() {
            let layout = scratch.join("base");
            let way_out =
                "give an OCI archive or a root folder; `skopeo copy` and `apptainer build --sandbox` convert others";
            let not_oci = || Error::new("it is not an OCI archive").help(way_out);
            archive::unpack_install(path, &layout).map_err(|error| not_oci().detail(error.message))?;
            if !layout.join("index.json").is_file() {
                return Err(not_oci().detail("it has no index.json; if it holds a root folder, unpack it"));
            }
            from_layout(&layout, target, blobs)?
        } else {
            return Err(Error::bad_option("there is no such file or folder")
                .help("ebb pulls no images: `skopeo copy docker://IMAGE oci-archive:base.tar` saves one"));
        };
        let mut listing = Listing::default();
        layers.iter().try_for_each(|layer| listing.add_layer(&blobs.path(&layer.blob)))?;
        Ok(Self { config, layers, listing })
    }

    pub fn environment(&self) -> Env {
        let settings = self.config["config"]["Env"].as_array().into_iter().flatten();
        let settings =
            [("PATH", DEFAULT_PATH)].into_iter().chain(settings.filter_map(|one| one.as_str()?.split_once('=')));
        Env(settings.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    }
}

fn from_root_folder(root: &Path, blobs: &Blobs, force: bool) -> Result<Layer> {
    let mut unreadable: Vec<PathBuf> = Vec::new();
    let mut mode_of = |path: &Path, meta: &fs::Metadata| {
        if path.parent().is_some_and(|parent| KERNEL_FOLDERS.iter().any(|folder| parent == Path::new(folder))) {
            return None;
        }
        let needs = if meta.is_dir() { Access::READ_OK | Access::EXEC_OK } else { Access::READ_OK };
        if !meta.is_symlink() && rustix::fs::access(root.join(path), needs).is_err() {
            unreadable.push(path.to_owned());
            return None;
        }
        // Everything becomes root's, so a set-id bit of another owner must not survive; and `mktemp -d` closes the top.
        let set_id = if meta.uid() == 0 { 0o4000 } else { 0 } | if meta.gid() == 0 { 0o2000 } else { 0 };
        Some(if path == Path::new("") { 0o755 } else { meta.mode() & (0o1777 | set_id) })
    };
    let layer = blobs.add_layer("base".into(), |packer| packer.tree(root, b".", &mut mode_of))?;
    if !unreadable.is_empty() && !force {
        unreadable.sort();
        return Err(Error::new(format!("you cannot read {} of its files and folders, such as", unreadable.len()))
            .details(unreadable.iter().take(10).map(|path| path.display().to_string()))
            .help("pack it into an OCI archive as its owner, or pass --force to leave those out"));
    }
    Ok(layer)
}

fn from_layout(layout: &Path, target: &Target, blobs: &Blobs) -> Result<(Value, Vec<Layer>)> {
    let wanted = architecture(target);
    let manifest = find_manifest(layout, wanted)?;
    let config: Value = read_json(layout, manifest.config())?;
    if let Some(other) = config["architecture"].as_str().filter(|architecture| *architecture != wanted) {
        return Err(Error::new(format!("it is for {other}, and {} is {wanted}", target.name)));
    }
    let diff_ids = config["rootfs"]["diff_ids"].as_array().filter(|ids| ids.len() == manifest.layers().len());
    let diff_ids = diff_ids.filter(|_| config["config"].is_object() || config["config"].is_null());
    let diff_ids = diff_ids.ok_or_else(|| Error::new("its configuration does not fit its layers"))?;
    let layer = |(descriptor, diff_id): (&Descriptor, &Value)| {
        let blob = blobs.link_layer(&blob_path(layout, descriptor), descriptor.digest().as_ref())?;
        Ok(Layer { blob, diff_id: diff_id.as_str().unwrap_or_default().to_owned(), comment: "base".into() })
    };
    let layers = manifest.layers().iter().zip(diff_ids).map(layer).collect::<Result<_>>()?;
    Ok((config, layers))
}

fn find_manifest(layout: &Path, architecture: &str) -> Result<ImageManifest> {
    let mut index = ImageIndex::from_file(layout.join("index.json"))
        .map_err(|cause| Error::new(format!("its index.json is damaged: {cause}")))?;
    for _ in 0..MAX_NESTED_INDEXES {
        let fits = |entry: &&Descriptor| {
            entry.platform().as_ref().is_none_or(|platform| platform.architecture().to_string() == architecture)
        };
        let mut fitting: Vec<&Descriptor> = index.manifests().iter().filter(fits).collect();
        fitting.dedup_by(|a, b| a.digest() == b.digest());
        let [entry] = fitting[..] else {
            return Err(Error::new(format!("it holds {} images for {architecture}, and ebb needs one", fitting.len()))
                .help("`skopeo copy` takes one out"));
        };
        let kind = entry.media_type().to_string();
        if !kind.contains("index") && !kind.contains("list") {
            return read_json(layout, entry);
        }
        index = read_json(layout, entry)?;
    }
    Err(Error::new("its indexes are nested too deeply"))
}

fn read_json<T: serde::de::DeserializeOwned>(layout: &Path, descriptor: &Descriptor) -> Result<T> {
    let bytes = fs::read(blob_path(layout, descriptor)).on("read", descriptor.digest().as_ref())?;
    let damaged = |cause: String| Error::new(format!("{} in it is damaged: {cause}", descriptor.digest()));
    if sha256(&bytes) != descriptor.digest().digest() {
        return Err(damaged("it has another digest".into()));
    }
    serde_json::from_slice(&bytes).map_err(|cause| damaged(cause.to_string()))
}

fn blob_path(layout: &Path, descriptor: &Descriptor) -> PathBuf {
    layout.join("blobs/sha256").join(descriptor.digest().digest())
}
