//! The name and place of a module under each naming scheme.

use super::naming_rules::{Combination, Versions};
use super::resolve::full_version;
use super::schemes::{Naming, Scheme, Shape};
use super::{Catalog, Choices};
use crate::easybuild::Names;
use crate::error::{Error, Exit, Result};
use crate::recipe::{InstallId, ModuleName, Package, Recipe, Toolchain, Value};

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

impl Names {
    pub(super) fn module(&self, hidden: bool) -> ModuleName {
        let short = match self.short.rsplit_once('/').filter(|_| hidden) {
            Some((folder, version)) => format!("{folder}/.{version}"),
            None => self.short.clone(),
        };
        ModuleName { short, subdir: self.subdir.clone() }
    }

    /// A site's code gave them, and they become paths in the tree.
    fn checked(self, Naming(scheme): &Naming) -> Result<Self> {
        let is_plain =
            |part: &str| !["", ".", ".."].contains(&part) && !part.contains(|c: char| c.is_whitespace() || c == ':');
        let paths = [&self.short].into_iter().chain(Some(&self.subdir).filter(|it| !it.is_empty()));
        let odd = paths.chain(&self.opens).chain(&self.tops).find(|path| !path.split('/').all(is_plain)).cloned();
        match odd {
            Some(path) => Err(Error::new(format!("{scheme} gave {path:?}, which is no path inside a module tree"))),
            None if !self.short.contains('/') => Err(Error::new(format!("{scheme} gave the module {}", self.short))
                .help("a module needs a version: write NAME/VERSION")),
            None => Ok(self),
        }
    }
}

impl Catalog<'_> {
    pub fn module(&self, recipe: &Recipe, choices: &Choices) -> Result<ModuleName> {
        Ok(self.names(recipe, &choices.naming)?.module(recipe.hidden || choices.hidden))
    }

    pub(super) fn names(&self, recipe: &Recipe, naming: &Naming) -> Result<Names> {
        match self.source.schemes.get(naming)? {
            Scheme::BuiltIn(shape) => self.usual_names(recipe, shape),
            Scheme::Lua(scheme) => scheme.names(recipe, &self.usual_names(recipe, scheme.parent)?)?.checked(naming),
            Scheme::Python(easybuild) => {
                let names = easybuild.names(&naming.0, &self.source.search.folders(), recipe);
                names.map_err(|error| error.within(format!("{} on {}", naming.0, recipe.origin)))?.checked(naming)
            }
        }
    }

    fn usual_names(&self, recipe: &Recipe, shape: Shape) -> Result<Names> {
        let name = recipe.param("modaltsoftname").as_str().unwrap_or(&recipe.main.name);
        let version = if shape.is_hierarchy { own_version(recipe) } else { recipe.full_version() };
        let class = recipe.param("moduleclass").as_str().unwrap_or("base");
        let mut names = self.placed(name, &version, &recipe.toolchain, class, shape)?;
        if shape.is_hierarchy {
            let classes = || self.source.schemes.classes.iter().filter(|_| shape.has_classes);
            let spread = |level: String| match shape.has_classes {
                true => classes().map(|class| format!("{level}/{class}")).collect(),
                false => vec![level],
            };
            if shape.has_classes && !classes().any(|known| known == class) {
                return Err(Error::new(format!("no module would open the folder of the class {class}"))
                    .help("add it with --moduleclasses, and rebuild the modules of compilers and MPI libraries"));
            }
            names.opens = self.opens(recipe)?.into_iter().flat_map(spread).collect();
            names.tops = spread(Level::Core.subdir());
        }
        Ok(names)
    }

    fn placed(&self, name: &str, version: &str, toolchain: &Toolchain, class: &str, shape: Shape) -> Result<Names> {
        let (subdir, short) = match (shape.is_hierarchy, shape.has_classes) {
            (false, false) => (String::new(), [name, "/", version].concat()),
            (false, true) => (String::new(), format!("{class}/{name}/{version}")),
            (true, false) => (self.level(toolchain)?.subdir(), [name, "/", version].concat()),
            (true, true) => (format!("{}/{class}", self.level(toolchain)?.subdir()), [name, "/", version].concat()),
        };
        Ok(Names { short, subdir, ..Names::default() })
    }

    /// The name that a dependency has unless its recipe says otherwise.
    pub(super) fn dependency_module(
        &self,
        dependency: &Package,
        toolchain: &Toolchain,
        naming: &Naming,
    ) -> Result<ModuleName> {
        let (name, whole_version) = (&dependency.name, full_version(dependency, toolchain));
        let of_class = |class: &str, shape: Shape| {
            let version =
                full_version(dependency, &if shape.is_hierarchy { Toolchain::system() } else { toolchain.clone() });
            Ok::<_, Error>(self.placed(name, &version, toolchain, class, shape)?.module(dependency.hidden))
        };
        let scheme = self.source.schemes.get(naming)?;
        if let Scheme::BuiltIn(shape @ Shape { has_classes: false, .. }) = scheme {
            return of_class("", shape);
        }
        // A recipe's faults are reported with its own node.
        if let Some(names) =
            self.recipe(name, &whole_version).ok().flatten().and_then(|it| self.names(&it, naming).ok())
        {
            return Ok(names.module(dependency.hidden));
        }
        let shape = match scheme {
            Scheme::BuiltIn(shape) => shape,
            Scheme::Lua(scheme) => scheme.parent,
            Scheme::Python(easybuild) => match easybuild.names_without_recipe(&naming.0, dependency, toolchain) {
                Ok(names) => return Ok(names.checked(naming)?.module(dependency.hidden)),
                Err(_) => Shape::FLAT,
            },
        };
        // Without its recipe, only the tree can tell its class.
        let install = InstallId::new(name, &whole_version);
        let is_there = |module: &ModuleName| self.tree.look_up(module, Some(&install), &self.target).is_some();
        let mut modules = self.source.schemes.classes.iter().filter_map(|class| of_class(class, shape).ok());
        modules.find(is_there).map_or_else(|| of_class("base", shape), Ok)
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
    fn opens(&self, recipe: &Recipe) -> Result<Vec<String>> {
        if *recipe.param("include_modpath_extensions") == Value::Bool(false) {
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
