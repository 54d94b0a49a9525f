//! What to build.

use std::path::PathBuf;

use super::paths;
use crate::env::Env;
use crate::error::Result;
use crate::ops::wanted::RecipeOptions;
use crate::plan::{Attempt, Choices, Filter, Naming};

#[derive(Clone, Debug, clap::Args)]
pub struct PlanningArgs {
    /// Build missing dependencies too; look for recipes in these folders first
    #[arg(short = 'r', long, value_name = "DIR[:DIR...]", num_args = 0..=1, require_equals = true)]
    pub robot: Option<Option<String>>,

    /// List the recipes (with -r, all that they need) and whether each is installed or stale; build nothing
    #[arg(short = 'D', long, alias = "dry-run-short")]
    pub dry_run: bool,

    /// List the modules that the recipes need and that are not installed
    #[arg(short = 'M', long)]
    pub missing_modules: bool,

    /// Build the named recipes even if they are installed
    #[arg(long)]
    pub rebuild: bool,

    /// The same as --rebuild
    #[arg(short = 'f', long)]
    pub force: bool,

    /// Rebuild the stale installs among the recipes and all that they need; with no recipe, in the whole tree
    #[arg(long)]
    pub rebuild_stale: bool,

    /// Build the recipes that this YAML file lists
    #[arg(long, value_name = "FILE")]
    pub easystack: Option<PathBuf>,

    /// Write the dependency graph as FILE.svg, or in Graphviz's DOT language; - is standard output
    #[arg(long, value_name = "FILE")]
    pub dep_graph: Option<PathBuf>,

    /// Find two versions of one package in the recipes' graphs
    #[arg(long)]
    pub check_conflicts: bool,

    /// Print one JSON line for each recipe; folders stand for all recipes in them
    #[arg(long)]
    pub inspect: bool,

    /// Dependencies to take from the system: NAME, NAME=VERSION, or a range such as NAME=[1.2:2.0[
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = parse_filter)]
    pub filter_deps: Vec<Filter>,

    /// Dependencies whose modules are hidden
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = parse_name)]
    pub hide_deps: Vec<String>,

    /// Toolchains whose modules are hidden
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = parse_name)]
    pub hide_toolchains: Vec<String>,

    /// Hide the modules of the named recipes
    #[arg(long)]
    pub hidden: bool,

    /// Take each dependency from the lowest toolchain that has a recipe for it, not the highest
    #[arg(long)]
    pub minimal_toolchains: bool,

    /// Prefer a toolchain for which a dependency is installed to one for which it has a recipe
    #[arg(long)]
    pub use_existing_modules: bool,

    /// Count SYSTEM as the lowest toolchain when looking for a dependency
    #[arg(long)]
    pub add_system_to_minimal_toolchains: bool,

    /// Build with another toolchain, or with SYSTEM; dependencies that have no recipe for it move along
    #[arg(long, value_name = "NAME,VERSION", value_parser = parse_toolchain)]
    pub try_toolchain: Option<(String, String)>,

    /// Change the toolchain's name alone
    #[arg(long, value_name = "NAME")]
    pub try_toolchain_name: Option<String>,

    /// Change the toolchain's version alone
    #[arg(long, value_name = "VERSION")]
    pub try_toolchain_version: Option<String>,

    /// Let --try-toolchain choose the matching sub-toolchain and move dependencies (on; --disable-map-toolchains)
    #[arg(long, default_value_t = true)]
    pub map_toolchains: bool,

    /// Build another version of the named recipes, without their checksums
    #[arg(long, value_name = "VERSION")]
    pub try_software_version: Option<String>,

    /// Take the newest version of each dependency that the toolchain has a recipe for
    #[arg(long)]
    pub try_update_deps: bool,

    /// Build the named recipe under another name
    #[arg(long, value_name = "NAME")]
    pub try_software_name: Option<String>,

    /// Set a parameter of the named recipes; commas make a list; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_amendment)]
    pub try_amend: Vec<(String, String)>,

    /// How modules are named and arranged: EasyBuildMNS, HierarchicalMNS, CategorizedModuleNamingScheme,
    /// CategorizedHMNS, MigrateFromEBToHMNS, or one of --include-module-naming-schemes
    #[arg(long, value_name = "SCHEME", default_value = "EasyBuildMNS")]
    pub module_naming_scheme: String,
}

/// One item of a list of software. Written any other way, it would match nothing and so have no effect.
pub fn parse_name(text: &str) -> Result<String, String> {
    match text.trim() {
        name if name.contains(|c: char| c.is_whitespace() || "\"';:[]".contains(c)) => {
            Err(format!("`{name}` is not the name of any software; put commas between names, and no quotes"))
        }
        name => Ok(name.to_owned()),
    }
}

pub fn parse_filter(text: &str) -> Result<Filter, String> {
    parse_name(text.split('=').next().unwrap_or_default())?;
    text.parse()
}

pub fn parse_toolchain(text: &str) -> Result<(String, String), String> {
    match text.split(',').map(str::trim).collect::<Vec<_>>()[..] {
        [name] if name.eq_ignore_ascii_case("system") => Ok(("system".into(), "system".into())),
        [name, version] if !name.is_empty() && !version.is_empty() => Ok((name.into(), version.into())),
        _ => Err("expected NAME,VERSION such as foss,2024a, or SYSTEM".into()),
    }
}

pub fn parse_amendment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("expected NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

impl PlanningArgs {
    pub fn choices(&self) -> Choices {
        let (name, version) = self.try_toolchain.clone().unzip();
        let (toolchain_name, toolchain_version) =
            (name.or(self.try_toolchain_name.clone()), version.or(self.try_toolchain_version.clone()));
        Choices {
            naming: Naming(self.module_naming_scheme.clone()),
            filter_deps: self.filter_deps.clone(),
            hide_deps: self.hide_deps.clone(),
            hide_toolchains: self.hide_toolchains.clone(),
            minimal_toolchains: self.minimal_toolchains,
            use_existing_modules: self.use_existing_modules,
            add_system_to_minimal_toolchains: self.add_system_to_minimal_toolchains,
            hidden: self.hidden,
            attempt: Attempt {
                map_toolchains: self.map_toolchains && (toolchain_name.is_some() || toolchain_version.is_some()),
                toolchain_name,
                toolchain_version,
                name: self.try_software_name.clone(),
                version: self.try_software_version.clone(),
                amend: self.try_amend.clone(),
                update_deps: self.try_update_deps,
            },
        }
    }

    pub fn options(&self, env: &Env) -> Result<RecipeOptions> {
        Ok(RecipeOptions {
            choices: self.choices(),
            robot: self.robot.is_some() || self.missing_modules || self.dep_graph.is_some() || self.check_conflicts,
            rebuild: self.rebuild || self.force,
            folders: self.robot_folders(env)?,
        })
    }

    /// The folders of `--robot=DIR:DIR`.
    pub fn robot_folders(&self, env: &Env) -> Result<Vec<PathBuf>> {
        paths::all(self.robot.iter().flatten().flat_map(|list| list.split(':')), env)
    }
}
