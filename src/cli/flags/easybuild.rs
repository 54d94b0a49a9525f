//! The site's EasyBuild, its Python files, and recipes from EasyBuild's repositories.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::paths;
use crate::config::{PYTHON_FLAGS, Settings, python_files};
use crate::easybuild::{EasyBuild, Launch};
use crate::env::Env;
use crate::error::{Error, Result};
use crate::ops::absolute;
use crate::source::{Contribution, Contributions};

/// The settings that EasyBuild's easyblocks and hooks may read.
const PASSED_ON: [&str; 12] = [
    "accept-eula-for",
    "banned-linked-shared-libs",
    "cuda-compute-capabilities",
    "external-modules-metadata",
    "filter-deps",
    "filter-env-vars",
    "filter-rpath-sanity-libs",
    "moduleclasses",
    "optarch",
    "prefer-python-search-path",
    "required-linked-shared-libs",
    "sysroot",
];

#[derive(Debug, clap::Args)]
pub struct EasyBuildArgs {
    /// Say what a switch from EasyBuild would meet in the named recipes, or all on the search path; change nothing
    #[arg(long)]
    pub check_site: bool,

    /// The site's `eb`, for the jobs that ebb cannot do itself and for the site's Python
    #[arg(long, value_name = "PATH")]
    pub easybuild: Option<String>,

    /// The only software that the site's step hooks touch
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = super::planning::parse_name)]
    pub hooks_for: Vec<String>,

    /// The site's toolchains in Python, under --easybuild
    #[arg(long, value_name = "PATH[,PATH...]", value_delimiter = ',')]
    pub include_toolchains: Vec<PathBuf>,

    /// Take the recipes that this commit changes; with no recipe named, build them
    #[arg(long, value_name = "ID", value_parser = Contribution::commit)]
    pub from_commit: Option<Contribution>,

    /// The same for these pull requests
    #[arg(long, value_name = "N[,N...]", value_delimiter = ',', value_parser = Contribution::pull_request)]
    pub from_pr: Vec<Contribution>,

    /// Include the Python easyblocks that this commit changes, under --easybuild
    #[arg(long, value_name = "ID", value_parser = Contribution::commit)]
    pub include_easyblocks_from_commit: Option<Contribution>,

    /// The same for these pull requests
    #[arg(long, value_name = "N[,N...]", value_delimiter = ',', value_parser = Contribution::pull_request)]
    pub include_easyblocks_from_pr: Vec<Contribution>,

    /// The GitHub account whose repositories those four are about
    #[arg(long, value_name = "NAME", default_value = "easybuilders")]
    pub pr_target_account: String,

    /// The git repository for --from-commit and --from-pr [default: that account's easybuild-easyconfigs]
    #[arg(long, value_name = "URL")]
    pub easyconfigs_repository: Option<String>,

    /// The same for easyblocks [default: that account's easybuild-easyblocks]
    #[arg(long, value_name = "URL")]
    pub easyblocks_repository: Option<String>,
}

/// The files of a setting that may name both Lua and Python.
#[derive(Default)]
pub struct Included {
    /// Files, patterns and folders.
    pub lua: Vec<PathBuf>,
    pub python: Vec<PathBuf>,
}

impl Included {
    pub fn of(given: impl IntoIterator<Item = impl AsRef<Path>>, env: &Env) -> Result<Self> {
        let mut lua = paths::all(given, env)?;
        let python = lua.iter().flat_map(|path| python_files(path)).collect();
        lua.retain(|path| path.extension() != Some("py".as_ref()));
        Ok(Self { lua, python })
    }
}

impl EasyBuildArgs {
    pub fn names_recipes(&self) -> bool {
        self.from_commit.is_some() || !self.from_pr.is_empty()
    }

    fn repository(&self, given: &Option<String>, name: &str) -> String {
        given.clone().unwrap_or_else(|| format!("https://github.com/{}/easybuild-{name}.git", self.pr_target_account))
    }

    /// A folder of recipes for each commit and pull request.
    pub fn recipe_folders(&self, store: &Contributions) -> Result<Vec<PathBuf>> {
        let url = self.repository(&self.easyconfigs_repository, "easyconfigs");
        self.from_commit.iter().chain(&self.from_pr).map(|one| store.recipes(&url, one)).collect()
    }

    /// `python` has the files of each of [`PYTHON_FLAGS`]. With `store`, those of commits and pull requests are added.
    pub fn easybuild(
        &self,
        mut python: [Vec<PathBuf>; 4],
        store: Option<&Contributions>,
        settings: &Settings,
        env: &Env,
    ) -> Result<Option<Arc<EasyBuild>>> {
        let Some(named) = self.easybuild.as_ref().filter(|path| !path.is_empty()).map(Path::new) else {
            return Ok(None);
        };
        let on_path = named.to_str().filter(|name| !name.contains('/')).and_then(|name| env.which(name));
        let mut launch = Launch::find(on_path.map_or_else(|| absolute(named, env), Ok)?, env)?;
        let url = self.repository(&self.easyblocks_repository, "easyblocks");
        for contribution in self.include_easyblocks_from_commit.iter().chain(&self.include_easyblocks_from_pr) {
            let files = store.map(|store| store.easyblocks(&url, contribution)).transpose()?.unwrap_or_default();
            python[1].retain(|own| files.iter().all(|file| file.file_name() != own.file_name()));
            python[1].extend(files);
        }
        let ignored = settings.ignored();
        for (flag, files) in
            PYTHON_FLAGS.into_iter().zip(python).filter(|(flag, _)| !ignored.iter().any(|it| it == flag))
        {
            if let Some(absent) = files.iter().find(|file| !file.is_file()) {
                return Err(Error::bad_option(format!("--{flag}: {} does not exist", absent.display())));
            }
            match flag {
                "hooks" => launch.hooks = files.into_iter().next(),
                _ => launch.included.push((flag.to_owned(), files)),
            }
        }
        for flag in PASSED_ON {
            let values = settings.matches.get_raw(&flag.replace('-', "_")).into_iter().flatten();
            let values = values.filter(|value| !value.is_empty()).map(|value| match flag {
                "external-modules-metadata" => absolute(value.as_ref(), env).map(|path| path.display().to_string()),
                _ => Ok(value.to_string_lossy().into_owned()),
            });
            let values = values.collect::<Result<Vec<_>>>()?;
            launch.flags.extend((!values.is_empty()).then(|| format!("--{flag}={}", values.join(","))));
        }
        let switches = ["ignore-checksums", "keep-debug-symbols"].into_iter();
        launch
            .flags
            .extend(switches.filter(|it| settings.matches.get_flag(&it.replace('-', "_"))).map(|it| format!("--{it}")));
        launch.flags.extend(settings.unsupported.iter().filter_map(|setting| setting.passed_on.clone()));
        Ok(Some(Arc::new(EasyBuild::new(launch, self.hooks_for.clone(), env, !self.check_site))))
    }
}
