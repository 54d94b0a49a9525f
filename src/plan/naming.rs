//! The name and place of a module under each naming scheme.

use super::naming_rules::{Combination, Naming, Versions};
use super::resolve::full_version;
use super::{Catalog, Choices};
use crate::error::{Error, Exit, Result};
use crate::recipe::{ModuleName, Package, Recipe, Toolchain, Value};

/// A toolchain's place in the hierarchy. Each part is `NAME/VERSION`.
enum Level {
    Core,
    Compiler(String),
    Mpi(String, String),
    /// One that does not hold its family's compiler as a module, such as a vendor's environment.
    Toolchain(String),
}

impl Level {
    fn subdir(&self) -> String {
        match self {
            Self::Core => "Core".into(),
            Self::Compiler(compiler) => format!("Compiler/{compiler}"),
            Self::Mpi(compiler, mpi) => format!("MPI/{compiler}/{mpi}"),
            Self::Toolchain(toolchain) => format!("Toolchain/{toolchain}"),
        }
    }

    fn compiler(&self) -> Option<&str> {
        if let Self::Compiler(compiler) | Self::Mpi(compiler, _) = self { Some(compiler) } else { None }
    }
}

fn own_version(recipe: &Recipe) -> String {
    format!("{}{}{}", recipe.versionprefix, recipe.main.version, recipe.versionsuffix)
}

fn short_name(name: &str, version: &str, hidden: bool) -> String {
    [name, if hidden { "/." } else { "/" }, version].concat()
}

impl Catalog<'_> {
    pub fn module(&self, recipe: &Recipe, choices: &Choices) -> Result<ModuleName> {
        let (subdir, version) = match choices.naming {
            Naming::Flat => (String::new(), recipe.full_version()),
            Naming::Hierarchical => (self.level(&recipe.toolchain)?.subdir(), own_version(recipe)),
        };
        let name = recipe.param("modaltsoftname").as_str().unwrap_or(&recipe.main.name);
        let short = short_name(name, &version, recipe.hidden || choices.hidden);
        Ok(ModuleName { short, subdir })
    }

    /// The name that a dependency has unless its recipe says otherwise.
    pub(super) fn dependency_module(
        &self,
        dependency: &Package,
        toolchain: &Toolchain,
        naming: Naming,
    ) -> Result<ModuleName> {
        let (subdir, version) = match naming {
            Naming::Flat => (String::new(), full_version(dependency, toolchain)),
            Naming::Hierarchical => (self.level(toolchain)?.subdir(), full_version(dependency, &Toolchain::system())),
        };
        Ok(ModuleName { short: short_name(&dependency.name, &version, dependency.hidden), subdir })
    }

    fn level(&self, toolchain: &Toolchain) -> Result<Level> {
        if toolchain.is_system() {
            return Ok(Level::Core);
        }
        let Toolchain { name, version } = toolchain;
        let own_level = || Ok(Level::Toolchain(format!("{name}/{version}")));
        let family = self.source.families.get(name, version).filter(|family| !family.compilers.is_empty());
        let Some(family) = family else { return own_level() };
        let unplaced = |why: &str| Error::new(format!("HierarchicalMNS has no place for {name}/{version}: {why}"));

        let (rules, recipe) = (&self.source.naming, self.recipe(name, version)?);
        let mut known = Versions::new();
        rules.learn(&mut known, name, version);
        for member in recipe.iter().flat_map(|recipe| recipe.packages()) {
            rules.learn(&mut known, &member.name, &full_version(member, &Toolchain::system()));
        }
        let member = |module: &String| Some(format!("{module}/{}", known.get(module)?));
        let compilers: Option<Vec<_>> = family.compilers.iter().map(member).collect();
        let same_set = |set: &&Combination| {
            set.modules.len() == family.compilers.len() && set.modules.iter().all(|one| family.compilers.contains(one))
        };
        let combined = rules.combined_compilers.iter().find(same_set).and_then(|set| set.folder(&known));
        let compiler = match (compilers.as_deref(), combined) {
            (None, _) if recipe.is_some() => return own_level(),
            (None, _) => {
                return Err(unplaced("its recipe was not found")
                    .exit(Exit::MissingDependency)
                    .help("name the folder that holds it with --robot-paths"));
            }
            (_, Some(combined)) => combined,
            (Some([only]), None) => only.clone(),
            (Some(_), None) => return Err(unplaced("toolchains/naming.lua does not combine its compilers")),
        };
        match family.mpi.first().map(member) {
            None => Ok(Level::Compiler(compiler)),
            Some(Some(mpi)) => Ok(Level::Mpi(compiler, mpi)),
            Some(None) => Err(unplaced(&format!("its recipe does not depend on {}", family.mpi[0]))),
        }
    }

    /// The folders that this recipe's module puts on `MODULEPATH`.
    pub(super) fn opens(&self, recipe: &Recipe, naming: Naming) -> Result<Vec<String>> {
        if naming == Naming::Flat || *recipe.param("include_modpath_extensions") == Value::Bool(false) {
            return Ok(Vec::new());
        }
        let (rules, name, version) = (&self.source.naming, &recipe.main.name, own_version(recipe));
        let (level, own) = (self.level(&recipe.toolchain)?, format!("{name}/{version}"));
        let class = recipe.param("moduleclass").as_str().unwrap_or_default();
        let opened = match (class, level.compiler()) {
            ("compiler", below) => Level::Compiler(self.compiler_folder(name, &version, below)),
            (_, below @ Some(_)) if rules.compiler_additions.contains(name) => {
                Level::Compiler(self.compiler_folder(name, &version, below))
            }
            ("mpi", Some(compiler)) => Level::Mpi(compiler.to_owned(), own),
            ("mpi", None) => {
                return Err(Error::new(format!(
                    "HierarchicalMNS has no place for {own}: an MPI library needs a compiler"
                ))
                .help(format!("give {} a toolchain other than SYSTEM", recipe.origin)));
            }
            ("toolchain", None) => match (rules.brings_mpi.get(name), self.level(&Toolchain::new(name, &version))) {
                (Some(compiler), _) => Level::Mpi(format!("{compiler}/{version}"), own),
                (None, Ok(level @ Level::Toolchain(_))) if self.source.families.get(name, &version).is_some() => level,
                _ => return Ok(Vec::new()),
            },
            _ => return Ok(Vec::new()),
        };
        Ok(vec![opened.subdir()])
    }

    /// The `NAME/VERSION` below `Compiler` that a compiler opens when it is itself built with `below`.
    fn compiler_folder(&self, name: &String, version: &str, below: Option<&str>) -> String {
        let rules = &self.source.naming;
        let mut known = Versions::new();
        if let Some((below, version)) = below.and_then(|below| below.split_once('/')) {
            rules.learn(&mut known, if below == rules.core_compiler { &rules.core_counts_as } else { below }, version);
        }
        rules.learn(&mut known, name, version);
        let sets =
            rules.combined_compilers.iter().filter(|set| *name != rules.core_counts_as && set.modules.contains(name));
        sets.filter_map(|set| set.folder(&known)).next().unwrap_or_else(|| format!("{name}/{version}"))
    }
}
