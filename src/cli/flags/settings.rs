//! Folders, and the actions that describe the command line itself.

use std::path::PathBuf;

use super::easybuild::Included;
use super::paths;
use crate::env::Env;
use crate::error::Result;
use crate::ops::{Layout, absolute};

#[derive(Debug, clap::Args)]
pub struct SettingsArgs {
    /// The folder that holds sources, builds, software and modules
    #[arg(long, value_name = "DIR", default_value = "~/.local/easybuild")]
    pub prefix: PathBuf,

    /// Where software and modules go [default: PREFIX]
    #[arg(long, value_name = "DIR")]
    pub installpath: Option<PathBuf>,

    /// Where software goes [default: INSTALLPATH/software]
    #[arg(long, value_name = "DIR")]
    pub installpath_software: Option<PathBuf>,

    /// Where modules go [default: INSTALLPATH/modules]
    #[arg(long, value_name = "DIR")]
    pub installpath_modules: Option<PathBuf>,

    /// The name of the software folder in INSTALLPATH
    #[arg(long, value_name = "NAME", default_value = "software")]
    pub subdir_software: PathBuf,

    /// The name of the modules folder in INSTALLPATH
    #[arg(long, value_name = "NAME", default_value = "modules")]
    pub subdir_modules: PathBuf,

    /// Where sources are looked for; downloads go to the first [default: PREFIX/sources]
    #[arg(long, value_name = "DIR[:DIR...]", value_delimiter = ':', action = clap::ArgAction::Set,
          value_parser = |text: &str| Ok::<_, String>(PathBuf::from(text)))]
    pub sourcepath: Vec<PathBuf>,

    /// Where builds run [default: PREFIX/build]
    #[arg(long, value_name = "DIR")]
    pub buildpath: Option<PathBuf>,

    /// Your own easyblocks: Lua files, patterns or folders; under --easybuild also Python
    #[arg(long, value_name = "PATH[,PATH...]", value_delimiter = ',')]
    pub include_easyblocks: Vec<PathBuf>,

    /// A Lua file, or under --easybuild a Python file, of functions to call while recipes are read and built
    #[arg(long, value_name = "FILE")]
    pub hooks: Option<PathBuf>,

    /// Build although these settings, which ebb lacks, are set
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    ignore_settings: Vec<String>,

    /// Read settings from these files too; a later one wins
    #[arg(long, value_name = "FILE[,FILE...]", value_delimiter = ',')]
    pub configfiles: Vec<PathBuf>,

    /// Show the folders and every setting that is not at its default, with where it was set
    #[arg(long)]
    pub show_config: bool,

    /// Show every setting
    #[arg(long)]
    pub show_full_config: bool,

    /// Print a completion script for this shell
    #[arg(long, value_name = "SHELL")]
    pub completions: Option<clap_complete::Shell>,

    /// Print the man page
    #[arg(long)]
    pub man: bool,

    /// Allow experimental features, which ebb does without being asked
    #[arg(long, hide = true)]
    pub experimental: bool,

    /// Allow building as root, which ebb does without being asked
    #[arg(long, hide = true)]
    pub allow_use_as_root_and_accept_consequences: bool,
}

/// The folders outside the install trees.
pub struct Folders {
    pub prefix: PathBuf,
    pub build: PathBuf,
    /// Never empty. Downloads go to the first.
    pub sources: Vec<PathBuf>,
    pub easyblocks: Included,
}

impl SettingsArgs {
    pub fn folders(&self, env: &Env) -> Result<Folders> {
        let prefix = absolute(&self.prefix, env)?;
        let mut sources = paths::all(&self.sourcepath, env)?;
        if sources.is_empty() {
            sources.push(prefix.join("sources"));
        }
        let build = paths::optional(&self.buildpath, env)?.unwrap_or_else(|| prefix.join("build"));
        Ok(Folders { prefix, build, sources, easyblocks: Included::of(&self.include_easyblocks, env)? })
    }

    pub fn layout(&self, Folders { prefix, .. }: &Folders, suffix: &str, env: &Env) -> Result<Layout> {
        Ok(Layout {
            prefix: prefix.clone(),
            installpath: paths::optional(&self.installpath, env)?.unwrap_or_else(|| prefix.clone()),
            software_root: paths::optional(&self.installpath_software, env)?,
            modules_root: paths::optional(&self.installpath_modules, env)?,
            subdir_software: self.subdir_software.clone(),
            subdir_modules: self.subdir_modules.clone(),
            suffix: suffix.to_owned(),
        })
    }
}
