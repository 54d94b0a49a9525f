//! Container images.

use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::image::Format;
use crate::image::definition::Kind;

#[derive(Debug, clap::Args)]
pub struct ImagesArgs {
    /// Write an image of the named recipes' installs and all that they need to run
    #[arg(short = 'C', long)]
    pub containerize: bool,

    /// The base: an OCI archive or a root folder; for --container-type, an image's name
    #[arg(long, value_name = "BASE", alias = "container-config")]
    pub container_base: Option<String>,

    /// The kind of image [default: oci]
    #[arg(long, value_name = "FORMAT")]
    pub container_image_format: Option<Format>,

    /// Instead of an image, write a Dockerfile or an Apptainer definition that builds from source
    #[arg(long, value_name = "TYPE")]
    pub container_type: Option<Kind>,

    /// The image's name [default: that of the last recipe to load]
    #[arg(long, value_name = "NAME")]
    pub container_image_name: Option<String>,

    /// The folder for images and definitions [default: PREFIX/containers]
    #[arg(long, value_name = "DIR")]
    pub containerpath: Option<PathBuf>,

    /// The most layers in an image, the base's included; beyond it, packages share layers
    #[arg(long, value_name = "N", default_value_t = 100)]
    pub container_max_layers: usize,

    /// Check that the base has the libraries and interpreters that the installs need (on; --disable-container-check)
    #[arg(long, default_value_t = true)]
    pub container_check: bool,

    /// Print the environment of the named recipes' modules as shell text; definitions use it
    #[arg(long)]
    pub container_environment: bool,
}

impl ImagesArgs {
    /// The kind of definition to write, or `None` for an image.
    pub fn definition(&self) -> Result<Option<Kind>> {
        match (self.container_type, self.container_image_format) {
            (kind, None) => Ok(kind),
            // In EasyBuild, the type apptainer with the format sif asks for an image.
            (None, _) | (Some(Kind::Apptainer), Some(Format::Sif)) => Ok(None),
            _ => Err(Error::bad_option(
                "--container-type asks for a definition, and --container-image-format for an image",
            )
            .help("drop one of them")),
        }
    }

    /// Also takes EasyBuild's `bootstrap=docker,from=NAME`.
    pub fn base(&self) -> Result<&str> {
        let base = self.container_base.as_deref().filter(|base| !base.is_empty()).ok_or_else(|| {
            Error::bad_option("--containerize needs a base")
                .help("give --container-base an OCI archive or a root folder, or with --container-type an image's name")
        })?;
        let settings: Vec<(&str, &str)> = base.split(',').filter_map(|setting| setting.split_once('=')).collect();
        match settings[..] {
            [("bootstrap", "docker" | "localimage"), ("from", from)]
            | [("from", from), ("bootstrap", "docker" | "localimage")] => Ok(from),
            _ if settings.iter().any(|(key, _)| *key == "bootstrap") => {
                Err(Error::bad_option(format!("ebb does not implement the container configuration {base}"))
                    .help("name the base image with --container-base"))
            }
            _ => Ok(base),
        }
    }
}
