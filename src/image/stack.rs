//! What goes into an image: some installs, and all that they need at run time.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::footers;
use crate::access::Readers;
use crate::arch::Target;
use crate::env::{Env, EnvOp};
use crate::error::{Error, Exit, Result};
use crate::modulefile::Tool;
use crate::process::quote;
use crate::recipe::ModuleName;
use crate::store::{Edge, Receipt, Tree};

pub struct Stack {
    pub target: Arc<Target>,
    /// The modules that were asked for.
    pub modules: Vec<ModuleName>,
    /// In the order in which their modules load.
    pub installs: Vec<Receipt>,
    /// What loading all of them does.
    operations: Vec<EnvOp>,
}

impl Stack {
    /// Follows the receipts, which say what an install was really built against. `tool` is for modules with footers.
    pub fn collect(target: Arc<Target>, tree: &Tree, modules: Vec<ModuleName>, tool: Option<&Tool>) -> Result<Self> {
        let (mut installs, mut seen) = (Vec::<Receipt>::new(), HashSet::new());
        // Depth first. A receipt waits here until its own needs are done.
        let mut pending: Vec<(ModuleName, Option<Receipt>)> =
            modules.iter().rev().map(|module| (module.clone(), None)).collect();
        while let Some((module, receipt)) = pending.pop() {
            if let Some(receipt) = receipt {
                installs.extend(receipt.alias_of.is_none().then_some(receipt));
            } else if seen.insert(module.clone()) {
                let receipt = receipt_of(tree, &module)?;
                let needs = receipt.dependencies.iter().rev().filter(|need| need.edge != Edge::Build);
                let needs: Vec<_> = needs.map(|need| (need.module.clone(), None)).collect();
                pending.push((module, Some(receipt)));
                pending.extend(needs);
            }
        }
        for (index, install) in installs.iter().enumerate() {
            if let Some(other) = installs[..index].iter().find(|other| other.name == install.name) {
                return Err(Error::new(format!(
                    "{} and {} cannot be loaded together, and so cannot share an image",
                    other.module, install.module
                ))
                .help("make one image for each"));
            }
        }
        let operations = operations(tree, &installs, tool)?;
        Ok(Self { target, modules, installs, operations })
    }

    /// Those who may read every install.
    pub fn readers(&self) -> Result<Readers> {
        self.installs.iter().try_fold(Readers::All, |all, install| Ok(all.and(Readers::of(&install.installdir)?)))
    }

    /// `base` after all modules have been loaded.
    pub fn environment(&self, mut base: Env) -> Env {
        base.apply(&self.operations);
        base
    }

    /// The same as shell text, for an image whose base's environment is known only when it runs.
    pub fn environment_script(&self) -> String {
        use EnvOp::{Append, Prepend, Set};
        let line = |operation: &EnvOp| match operation {
            Set { name, value } => format!("export {name}={}\n", quote(value)),
            Prepend { name, value, separator } => {
                format!("export {name}={}${{{name}:+{}\"${name}\"}}\n", quote(value), quote(separator))
            }
            Append { name, value, separator } => {
                format!("export {name}=${{{name}:+\"${name}\"{}}}{}\n", quote(separator), quote(value))
            }
        };
        self.operations.iter().map(line).collect()
    }
}

fn operations(tree: &Tree, installs: &[Receipt], tool: Option<&Tool>) -> Result<Vec<EnvOp>> {
    let Some(first) = installs.iter().find(|install| install.module_has_footer) else {
        return Ok(installs.iter().flat_map(|install| install.environment.clone()).collect());
    };
    let tool = tool.ok_or_else(|| {
        Error::new(format!("the module {} ends in code, and no module tool is here to run it", first.module))
            .help("run ebb in a shell where `module` works")
    })?;
    let modules: Vec<String> = installs.iter().map(|install| install.module.short.clone()).collect();
    let folders = installs.iter().map(|install| tree.all_modules().join(&install.module.subdir).components().collect());
    let folders = folders.collect::<BTreeSet<PathBuf>>();
    footers::effect(tool, &modules, &Vec::from_iter(folders))
}

fn receipt_of(tree: &Tree, module: &ModuleName) -> Result<Receipt> {
    if module.install_subdir.is_empty() {
        return Err(Error::new(format!("{module} is an external module, so ebb does not know its files"))
            .help("build without it (--filter-deps), and use a base image that has it"));
    }
    if tree.find_module(module).is_none() {
        return Err(Error::new(format!("{module} is not installed in {}", tree.software.display()))
            .help("an image is made of installs: build first, with -r and without --containerize")
            .exit(Exit::MissingDependency));
    }
    let receipt = tree.receipt(module)?.ok_or_else(|| {
        Error::new(format!("{module} was not installed in this tree by ebb, so its environment is not on record"))
            .help("--rebuild it")
    })?;
    if receipt.installdir != tree.installdir(module) && receipt.alias_of.is_none() && !receipt.installdir.is_dir() {
        return Err(Error::new(format!("{module} was built for {}, and has been moved", receipt.installdir.display()))
            .help("--rebuild it"));
    }
    Ok(receipt)
}
