//! What goes into an image: some installs, and all that they need at run time.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::footers;
use crate::access::Readers;
use crate::arch::Target;
use crate::env::{Env, EnvOp, pieces, shell_word};
use crate::error::{Error, Exit, Result};
use crate::modulefile::Tool;
use crate::process::quote;
use crate::recipe::ModuleName;
use crate::store::{Found, Need, Receipt, State, Tree};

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
        // Depth first. A module waits here until its own needs are done.
        let named = |module: &ModuleName| {
            Ok((tree.look_up_own(module, None).ok_or_else(|| not_installed(tree, module))?, false))
        };
        let mut pending: Vec<(Found, bool)> = modules.iter().rev().map(named).collect::<Result<_>>()?;
        let mut folders = BTreeSet::new();
        while let Some((found, has_its_needs)) = pending.pop() {
            if has_its_needs {
                folders.insert(found.folder.join(&found.module.subdir).components().collect());
                installs.extend(Some(receipt_of(found)?).filter(|receipt| receipt.alias_of.is_none()));
            } else if seen.insert(found.module.clone()) {
                let needs = found.run_time_needs();
                pending.push((found, true));
                for need in needs.iter().rev() {
                    pending.push((look_up(tree, &target, need)?, false));
                }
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
        let operations = operations(folders, &installs, tool)?;
        Ok(Self { target, modules, installs, operations })
    }

    /// Those who may read every install.
    pub fn readers(&self) -> Result<Readers> {
        self.installs.iter().try_fold(Readers::All, |all, install| Ok(all.and(install.readers()?)))
    }

    /// `base` after all modules have been loaded.
    pub fn environment(&self, mut base: Env) -> Env {
        // An image's configuration holds only text. Its user is root, whose home the runtime sets.
        let lacks_home = base.get("HOME").is_none();
        base.0.entry("HOME".to_owned()).or_insert_with(|| "/root".to_owned());
        base.apply(&self.operations);
        base.0.retain(|name, value| !(lacks_home && name == "HOME" && value == "/root"));
        base
    }

    /// The same as shell text, for an image whose base's environment is known only when it runs.
    pub fn environment_script(&self) -> String {
        use EnvOp::{Append, Prepend, Set};
        let line = |operation: &EnvOp| match operation {
            Set { name, value, resolves: false, .. } => format!("export {name}={}\n", quote(value)),
            Set { name, value, .. } => format!("export {name}={}\n", shell_word(&pieces(value, true))),
            Prepend { name, value, separator } => {
                format!("export {name}={}${{{name}:+{}\"${name}\"}}\n", quote(value), quote(separator))
            }
            Append { name, value, separator } => {
                format!("export {name}=${{{name}:+\"${name}\"{}}}{}\n", quote(separator), quote(value))
            }
        };
        EnvOp::keeping_system_folders(&self.operations).map(|operation| line(&operation)).collect()
    }
}

fn operations(folders: BTreeSet<PathBuf>, installs: &[Receipt], tool: Option<&Tool>) -> Result<Vec<EnvOp>> {
    let Some(first) = installs.iter().find(|install| install.module_has_footer) else {
        return Ok(installs.iter().flat_map(|install| install.environment.clone()).collect());
    };
    let tool = tool.ok_or_else(|| {
        Error::new(format!("the module {} ends in code, and no module tool is here to run it", first.module))
            .help("run ebb in a shell where `module` works")
    })?;
    let modules: Vec<String> = installs.iter().map(|install| install.module.short.clone()).collect();
    footers::effect(tool, &modules, &Vec::from_iter(folders))
}

fn not_installed(tree: &Tree, module: &ModuleName) -> Error {
    Error::new(format!("{module} is not installed in {}", tree.software.display()))
        .help("an image is made of installs: build first, with -r and without --containerize")
        .exit(Exit::MissingDependency)
}

fn look_up(tree: &Tree, target: &Target, need: &Need) -> Result<Found> {
    if need.install.is_none() {
        return Err(Error::new(format!("{} is an external module, so ebb does not know its files", need.module))
            .help("build without it (--filter-deps), and use a base image that has it"));
    }
    tree.look_up_need(need, target).ok_or_else(|| not_installed(tree, &need.module))
}

fn receipt_of(Found { module, state, .. }: Found) -> Result<Receipt> {
    let why = match state {
        State::Ours(installed) => return Ok(installed.into_receipt()),
        State::Unreadable(error) => return Err(error),
        State::Damaged { why, .. } => format!("is damaged: {why}"),
        State::Foreign => "was not installed in this tree by ebb, so its environment is not on record".to_owned(),
    };
    Err(Error::new(format!("{module} {why}")).help("--rebuild it"))
}
