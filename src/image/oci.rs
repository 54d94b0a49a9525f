//! The OCI archive: configuration, manifest and index, none of which holds the time of day.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::{Value, json};

use super::base::{Base, architecture};
use super::blobs::{Blob, Blobs, Layer};
use super::stack::Stack;
use crate::archive::Packer;
use crate::error::{OnPath, Result};

const EPOCH: &str = "1970-01-01T00:00:00Z";
const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

pub struct Written {
    /// Of the OCI manifest.
    pub digest: String,
    pub layers: usize,
}

pub fn write_archive(
    stack: &Stack,
    name: &str,
    base: Base,
    layers: Vec<Layer>,
    blobs: &Blobs,
    file: &Path,
) -> Result<Written> {
    let config = blobs.add_json("application/vnd.oci.image.config.v1+json", &configuration(stack, &base, &layers))?;
    let layers: Vec<Blob> = base.layers.into_iter().chain(layers).map(|layer| layer.blob).collect();
    let manifest = blobs.add_json(
        MANIFEST,
        &json!({ "schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": layers }),
    )?;

    let reference = format!("localhost/{}:latest", repository_name(name));
    let mut entry = json!(manifest);
    entry["annotations"] =
        json!({ "org.opencontainers.image.ref.name": "latest", "io.containerd.image.name": reference });
    let layer_names: Vec<String> = layers.iter().map(Blob::name).collect();
    let documents = [
        ("index.json", json!({ "schemaVersion": 2, "manifests": [entry] })),
        // For `docker load` before version 25.
        ("manifest.json", json!([{ "Config": config.name(), "RepoTags": [reference], "Layers": layer_names }])),
        ("oci-layout", json!({ "imageLayoutVersion": "1.0.0" })),
    ];
    let by_name: BTreeMap<String, &Blob> =
        layers.iter().chain([&config, &manifest]).map(|blob| (blob.name(), blob)).collect();
    let write = || {
        let mut packer = Packer::new(BufWriter::new(File::create(file)?));
        packer.folder(b"blobs", 0o755)?;
        packer.folder(b"blobs/sha256", 0o755)?;
        for (name, blob) in by_name {
            packer.file(name.as_bytes(), 0o644, blob.size, File::open(blobs.path(blob))?)?;
        }
        for (name, text) in documents.map(|(name, value)| (name, value.to_string())) {
            packer.file(name.as_bytes(), 0o644, text.len() as u64, text.as_bytes())?;
        }
        packer.finish()?.flush()
    };
    write().on("write", file)?;
    Ok(Written { digest: manifest.digest, layers: layers.len() })
}

/// The base's, with the modules' environment, our labels and our layers.
fn configuration(stack: &Stack, base: &Base, layers: &[Layer]) -> Value {
    let mut run = base.config["config"].clone();
    let env = stack.environment(base.environment());
    run["Env"] = env.0.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let mut labels = run["Labels"].as_object().cloned().unwrap_or_default();
    labels.extend(
        self::labels(stack.modules.iter(), &stack.target.name).map(|(name, value)| (name.to_owned(), value.into())),
    );
    run["Labels"] = labels.into();
    if run["Cmd"].is_null() && run["Entrypoint"].is_null() {
        run["Cmd"] = json!(["/bin/sh"]);
    }

    // Tools pair the history with the layers, so one that does not fit them is replaced.
    let step = |layer: &Layer| json!({ "created": EPOCH, "created_by": "ebb", "comment": layer.comment });
    let fits =
        |history: &&Vec<Value>| history.iter().filter(|step| step["empty_layer"] != true).count() == base.layers.len();
    let mut history = base.config["history"]
        .as_array()
        .filter(fits)
        .cloned()
        .unwrap_or_else(|| base.layers.iter().map(step).collect());
    history.extend(layers.iter().map(step));

    let diff_ids: Vec<&String> = base.layers.iter().chain(layers).map(|layer| &layer.diff_id).collect();
    let mut config = base.config.clone();
    config["created"] = EPOCH.into();
    config["os"] = "linux".into();
    config["architecture"] = architecture(&stack.target).into();
    config["config"] = run;
    config["history"] = history.into();
    config["rootfs"] = json!({ "type": "layers", "diff_ids": diff_ids });
    config
}

pub fn labels(
    modules: impl Iterator<Item = impl ToString>,
    target: &str,
) -> impl Iterator<Item = (&'static str, String)> {
    let modules = modules.map(|module| module.to_string()).collect::<Vec<_>>().join(" ");
    [("ebb.modules", modules), ("ebb.target", target.to_owned())].into_iter()
}

/// Registries take lower-case words with single separators.
pub fn repository_name(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    let keep = |word: &str| word.split('.').filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".");
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').map(keep).filter(|word| !word.is_empty());
    Some(words.collect::<Vec<_>>().join("-")).filter(|name| !name.is_empty()).unwrap_or_else(|| "image".into())
}
