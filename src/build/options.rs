//! The site's settings for builds, the same for all jobs of a run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::description::Linking;
use crate::easyblock::Runtime;
use crate::easybuild::Launch;
use crate::error::{Exit, Result};
use crate::modulefile::Style;
use crate::store::{ModuleSyntax, Permissions};

/// `cli/flags/building.rs` describes each field at the flag that sets it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BuildOptions {
    /// The command line, without passwords, for receipts.
    pub command: String,
    pub buildpath: PathBuf,
    /// The first source folder.
    pub sourcepath: PathBuf,
    pub easyblock_paths: Vec<PathBuf>,
    pub hooks: Option<Hooks>,
    pub module_syntax: ModuleSyntax,
    pub module_syntax_is_given: bool,
    pub modules_tool: Option<String>,
    pub filter_env_vars: Vec<String>,
    pub offline: bool,
    pub only_missing_extensions: bool,
    pub stop: Option<Step>,
    pub skip_tests: bool,
    pub ignore_test_failure: bool,
    pub ignore_osdeps: bool,
    pub rpath: bool,
    pub ccache: Option<PathBuf>,
    pub sandbox: bool,
    pub sandbox_network: bool,
    pub sandbox_writable: Vec<PathBuf>,
    pub pass_env_vars: Vec<String>,
    pub emulation: bool,
    pub swap: Swap,
    pub resume: bool,
    pub parallel_extensions: bool,
    pub cleanup_builddir: bool,
    pub permissions: Permissions,
    pub cuda_compute_capabilities: Vec<String>,
    pub easyblock_settings: BTreeMap<String, String>,
    #[serde(default, flatten)]
    pub site: SiteOptions,
}

/// The rest of [`BuildOptions`], each of which a stored job may lack.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SiteOptions {
    pub easybuild: Option<Launch>,
    /// All source folders.
    pub sourcepaths: Vec<PathBuf>,
    pub module_style: Style,
    pub python_search_path: Option<PythonSearchPath>,
    pub accepted_eulas: Vec<String>,
    pub linking: Linking,
    pub sysroot: Option<String>,
    pub tmpdir: Option<PathBuf>,
    pub logs_environments: bool,
    pub streams_output: bool,
    /// The ending of a compressed log.
    pub zip_logs: Option<String>,
    pub skip_sanity_check: bool,
    pub repository: Option<Repository>,
    pub sets_default_module: bool,
    pub optional_libraries: Vec<String>,
    /// `--disable-share-builds`.
    pub builds_apart: bool,
}

/// Where the recipe of each build is archived.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Repository {
    pub place: String,
    pub subdir: String,
    pub is_git: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[value(rename_all = "UPPER")]
pub enum PythonSearchPath {
    PythonPath,
    EbPythonPrefixes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hooks {
    pub path: PathBuf,
    pub text: String,
    /// What `ebb.getenv` gives.
    #[serde(default)]
    pub variables: BTreeMap<String, Option<String>>,
    /// If any are named, the hooks of a build touch only this software.
    #[serde(default)]
    pub only_for: Vec<String>,
    /// None of them is called during a build.
    #[serde(default)]
    pub leave_builds_alone: bool,
}

impl Hooks {
    pub fn touch(&self, software: &str) -> bool {
        !self.leave_builds_alone
            && (self.only_for.is_empty() || self.only_for.iter().any(|name| name.eq_ignore_ascii_case(software)))
    }

    pub fn load(&self, runtime: &Runtime) -> Result<()> {
        runtime.offer_variables(self.variables.clone())?;
        Ok(runtime.lua.load(&self.text).set_name(format!("@{}", self.path.display())).exec()?)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Swap {
    /// Keep the old install in service while the new one is built, where the kernel allows it
    Auto,
    /// Move the old install aside for the build, and back if it fails
    MoveAside,
}

/// The steps of a build, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
pub enum Step {
    Fetch,
    Ready,
    #[value(alias = "source")]
    Extract,
    Patch,
    Prepare,
    Configure,
    Build,
    Test,
    Install,
    Extensions,
    #[value(alias = "postiter")]
    Postproc,
    Sanitycheck,
    Testcases,
    Module,
}

impl Step {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn exit(self) -> Exit {
        match self {
            Self::Fetch => Exit::FetchStep,
            Self::Ready => Exit::ReadyStep,
            Self::Extract => Exit::Extract,
            Self::Patch => Exit::Patch,
            Self::Prepare => Exit::PrepareStep,
            Self::Configure => Exit::ConfigureStep,
            Self::Build => Exit::BuildStep,
            Self::Test => Exit::TestStep,
            Self::Install => Exit::InstallStep,
            Self::Extensions => Exit::ExtensionsStep,
            Self::Postproc => Exit::PostprocStep,
            Self::Sanitycheck => Exit::SanityCheck,
            Self::Testcases => Exit::TestCasesStep,
            Self::Module => Exit::ModuleStep,
        }
    }
}
