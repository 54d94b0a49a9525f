//! A Dockerfile or an Apptainer definition that builds a stack from source, in a folder with all that it needs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::oci;
use crate::access::{self, Readers};
use crate::error::{Error, OnPath, Result};
use crate::files;
use crate::process::{own_binary, quote};
use crate::recipe::{ModuleName, Origin, Recipe};
use crate::source::{Fetcher, code_without_credentials, recipe_without_credentials, redact};

/// Where the folder `inputs` is in the image.
const INPUTS: &str = "/opt/ebb-inputs";
const PREFIX: &str = "/opt/ebb";
const SCRIPT: &str = "inputs/build.sh";
const INSTALL_TOOLS: &str = r#"if ! { command -v cc && command -v make && command -v patch; } >/dev/null; then
    if command -v apt-get >/dev/null; then
        apt-get update
        DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
            build-essential gfortran python3-dev python3-pip ca-certificates
    elif command -v dnf >/dev/null; then
        dnf install -y gcc gcc-c++ gcc-gfortran make patch perl python3-devel python3-pip diffutils findutils which
    fi
fi"#;

/// For modules that end in code of their recipe's.
const INSTALL_LMOD: &str = r#"
if ! test -x /usr/share/lmod/lmod/libexec/lmod; then
    if command -v apt-get >/dev/null; then
        apt-get update
        DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends lmod
    elif command -v dnf >/dev/null; then
        dnf install -y Lmod
    fi
fi"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    Docker,
    #[value(alias = "singularity")]
    Apptainer,
}

pub struct Definition<'a> {
    pub kind: Kind,
    pub name: &'a str,
    /// An image's name, or for Apptainer also a path.
    pub base: &'a str,
    /// `native` builds for whatever machine builds the image.
    pub target: &'a str,
    pub modules: Vec<ModuleName>,
    /// Build dependencies too.
    pub recipes: Vec<Arc<Recipe>>,
    /// The names of recipes, and flags.
    pub arguments: Vec<String>,
    /// Flags that name a file or folder, which goes along.
    pub path_flags: Vec<(&'static str, PathBuf)>,
}

impl Definition<'_> {
    /// Gives the file, and the command that builds the image in its folder.
    pub fn write(&self, folder: &Path, fetcher: &Fetcher) -> Result<(PathBuf, String)> {
        if self.base.contains(char::is_whitespace) {
            return Err(
                Error::bad_option(format!("the base '{}' has a space in it", self.base)).help("name it without one")
            );
        }
        if files::is_present(folder) && !folder.join(SCRIPT).is_file() {
            return Err(
                Error::new(format!("{} is in the way", folder.display())).help("choose another --container-image-name")
            );
        }
        let inputs = folder.join("inputs");
        files::remove_all(&inputs)?;
        fs::create_dir_all(&inputs).on("create", &inputs)?;
        // It stays private until it is known who may read all that goes into it.
        let open_mode = inputs.metadata().on("read", &inputs)?.permissions().mode() & 0o7777;
        access::set_mode(&inputs, 0o700, None)?;
        self.fill(&inputs, fetcher)?.admit(&inputs, open_mode)?;
        let name = oci::repository_name(self.name);
        let (file, text, command) = match self.kind {
            Kind::Docker => ("Dockerfile", self.dockerfile(), format!("podman build -t {name} .")),
            Kind::Apptainer => ("Apptainer.def", self.apptainer(), format!("apptainer build {name}.sif Apptainer.def")),
        };
        files::write_atomically(&folder.join(file), text.as_bytes(), 0o644)?;
        Ok((folder.join(file), command))
    }

    /// Gives those who may read all that it has copied.
    fn fill(&self, inputs: &Path, fetcher: &Fetcher) -> Result<Readers> {
        files::write_atomically(&inputs.with_file_name(SCRIPT), self.script().as_bytes(), 0o755)?;
        let binary = own_binary()?;
        files::write_atomically(&inputs.join("ebb"), &fs::read(&binary).on("read", &binary)?, 0o755)?;
        let (mut originals, mut readers) = (Vec::new(), Readers::All);
        for (index, (_, path)) in self.path_flags.iter().enumerate() {
            originals.extend(copy_settings(path, &inputs.join(place_of(index, path)))?);
        }
        for recipe in &self.recipes {
            originals.extend(copy_recipe(recipe, &inputs.join("recipes"))?);
            originals.extend(fetcher.export(recipe, &inputs.join("sources"))?);
            readers = readers.and(fetcher.group_of(recipe).map_or(Readers::All, Readers::of_group));
        }
        originals.iter().try_fold(readers, |all, file| Ok(all.and(Readers::of(file)?)))
    }

    fn script(&self) -> String {
        let places = [
            format!("--prefix={PREFIX}"),
            format!("--robot={INPUTS}/recipes"),
            format!("--sourcepath={INPUTS}/sources"),
        ];
        let paths = self
            .path_flags
            .iter()
            .enumerate()
            .map(|(index, (flag, path))| format!("--{flag}={INPUTS}/{}", place_of(index, path).display()));
        let words: Vec<String> = places
            .into_iter()
            .chain(paths)
            .chain(self.arguments.iter().cloned())
            .map(|word| quote(&redact(&word)).into_owned())
            .collect();
        let has_footer =
            |recipe: &Arc<Recipe>| ["modluafooter", "modtclfooter"].iter().any(|name| recipe.param(name).is_true());
        let lmod = if self.recipes.iter().any(has_footer) { INSTALL_LMOD } else { "" };
        format!(
            "#!/bin/sh\n# Builds the stack inside the image.\nset -eu\n\n{INSTALL_TOOLS}{lmod}\n\n\
             run() {{\n    {INPUTS}/ebb \\\n        {} \\\n        \"$@\"\n}}\n\n\
             mkdir -p {INPUTS}/recipes\nrun\nrun --container-environment >{PREFIX}/environment.sh\nrm -rf {INPUTS} {PREFIX}/build\n",
            words.join(" \\\n        ")
        )
    }

    fn dockerfile(&self) -> String {
        let labels = oci::labels(self.modules.iter(), self.target)
            .map(|(name, value)| format!("LABEL {name}={}\n", serde_json::json!(value)));
        format!(
            "FROM {}\nCOPY inputs {INPUTS}\nRUN sh {INPUTS}/build.sh\n{}\
             ENTRYPOINT [\"/bin/sh\", \"-c\", \". {PREFIX}/environment.sh && exec \\\"$@\\\"\", \"sh\"]\nCMD [\"/bin/bash\"]\n",
            self.base,
            labels.collect::<String>()
        )
    }

    fn apptainer(&self) -> String {
        let path = Path::new(self.base);
        let (bootstrap, from) = match self.base.split_once("://") {
            Some(pair) => pair,
            None if path.is_dir() || self.base.ends_with(".sif") => ("localimage", self.base),
            None if path.is_file() => ("oci-archive", self.base),
            None => ("docker", self.base),
        };
        let labels: String = oci::labels(self.modules.iter(), self.target)
            .map(|(name, value)| format!("    {name} {value}\n"))
            .collect();
        format!(
            "Bootstrap: {bootstrap}\nFrom: {from}\n\n%files\n    inputs {INPUTS}\n\n%post\n    sh {INPUTS}/build.sh\n\n\
             %environment\n    . {PREFIX}/environment.sh\n\n%labels\n{labels}"
        )
    }
}

fn place_of(index: usize, path: &Path) -> PathBuf {
    Path::new("site").join(index.to_string()).join(path.file_name().unwrap_or_default())
}

/// Each goes into a folder of its software's name, since each may have a `checksums.json` of its own. Gives the original.
fn copy_recipe(recipe: &Recipe, recipes: &Path) -> Result<Option<PathBuf>> {
    let Origin::File(file) = &recipe.origin else { return Ok(None) };
    let place = recipes.join(&recipe.main.name).join(recipe.origin.file_name());
    let sidecar = file.with_file_name("checksums.json");
    if sidecar.is_file() {
        copy_settings(&sidecar, &place.with_file_name("checksums.json"))?;
    }
    files::write_atomically(&place, &recipe_without_credentials(&recipe.file.bytes, recipe), 0o644)?;
    Ok(Some(file.clone()))
}

/// Copies a file or a folder, through any links, less the passwords in its URLs. Gives the originals.
fn copy_settings(from: &Path, to: &Path) -> Result<Vec<PathBuf>> {
    let mut originals = Vec::new();
    for entry in walkdir::WalkDir::new(from).follow_links(true) {
        let entry = entry.on("read", from)?;
        if entry.file_type().is_file() {
            let target: PathBuf =
                to.join(entry.path().strip_prefix(from).unwrap_or(Path::new(""))).components().collect();
            let mode = entry.path().metadata().on("read", entry.path())?.permissions().mode() & 0o111 | 0o644;
            let bytes = fs::read(entry.path()).on("read", entry.path())?;
            let is_text = !bytes.contains(&0);
            files::write_atomically(&target, &if is_text { code_without_credentials(&bytes) } else { bytes }, mode)?;
            originals.push(entry.path().to_owned());
        }
    }
    Ok(originals)
}
