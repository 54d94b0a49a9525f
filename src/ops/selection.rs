//! The installed modules that a command names.

use std::collections::BTreeSet;

use super::Site;
use crate::arch::Target;
use crate::error::{Error, Result, closest};
use crate::recipe::{InstallId, ModuleName};
use crate::store::{self, ComponentRecord, Found, Receipt, State, Tree};

/// What a name stands for, beyond the module or install of ebb's that has it.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    pub all_versions: bool,
    pub inside_bundles: bool,
    pub of_any_tool: bool,
}

/// A module of ebb's, or an install of ebb's that has none in its tree.
pub enum Item {
    Module(Found),
    Bare(Box<Receipt>),
}

impl Item {
    pub fn module(&self) -> &ModuleName {
        match self {
            Self::Module(found) => &found.module,
            Self::Bare(receipt) => &receipt.module,
        }
    }

    pub fn install(&self) -> Option<InstallId> {
        match self {
            Self::Module(found) => found.install(),
            Self::Bare(receipt) => Some(receipt.install.clone()),
        }
    }

    pub fn found(&self) -> Option<&Found> {
        if let Self::Module(found) = self { Some(found) } else { None }
    }

    pub fn receipt(&self) -> Option<&Receipt> {
        match self {
            Self::Module(found) => found.ours().map(|ours| &ours.receipt),
            Self::Bare(receipt) => Some(receipt),
        }
    }

    /// Its components and extensions.
    pub fn contents(&self) -> impl Iterator<Item = &ComponentRecord> {
        self.receipt().into_iter().flat_map(|receipt| receipt.components.iter().skip(1))
    }

    /// What a user may call it.
    fn names(&self, reach: Reach) -> Vec<String> {
        let (module, install) = (self.module(), self.install().map(|install| install.to_string()));
        let software = install.as_ref().unwrap_or(&module.short).split('/').next().filter(|_| reach.all_versions);
        let inside = self.contents().filter(|_| reach.inside_bundles);
        let inside = inside.flat_map(|part| [part.name.clone(), part.name.to_lowercase()]);
        let own = [module.short.clone(), module.full()].into_iter().chain(software.map(str::to_owned));
        own.chain(install.clone()).chain(inside).collect()
    }

    pub fn target(&self, usual: &Target) -> String {
        match self {
            Self::Module(found) => found.record().map_or(&usual.name, |record| &record.target).clone(),
            Self::Bare(receipt) => receipt.target.clone(),
        }
    }

    pub fn damage(&self) -> Option<String> {
        match self {
            Self::Module(found) => found.damage().map(str::to_owned),
            Self::Bare(_) => Some("it has no module in this tree".to_owned()),
        }
    }
}

/// The items of one tree that an action is about.
pub struct Selection {
    pub target: Target,
    pub tree: Tree,
    pub items: Vec<Item>,
}

impl Selection {
    pub fn modules(&self) -> impl Iterator<Item = &Found> {
        self.items.iter().filter_map(Item::found)
    }
}

pub fn expect_names(flag: &str, names: &[String]) -> Result<()> {
    let lack = || Error::bad_option(format!("--{flag} needs the names of modules")).help("--list-installed shows them");
    if names.is_empty() { Err(lack()) } else { Ok(()) }
}

/// Every module that may need one of the selections' trees.
pub fn surroundings(site: &Site, selections: &[Selection]) -> store::removal::Surroundings {
    let trees = selections.iter().map(|selection| selection.tree.clone()).chain(site.trees_below_prefix());
    store::removal::Surroundings::of(&trees.collect::<Vec<_>>())
}

/// For commands that are about a module, and cannot do with its install alone.
pub fn select_modules(site: &Site, names: &[String], reach: Reach) -> Result<(Vec<Selection>, bool)> {
    let selected = select(site, names, reach)?;
    match selected.0.iter().flat_map(|selection| &selection.items).find(|item| item.found().is_none()) {
        None => Ok(selected),
        Some(bare) => Err(Error::new(format!("{} has no module in this tree", bare.module()))
            .help("give the --installpath-modules that it was built with")),
    }
}

/// In a hierarchy, several installs have one short name. It stands for the one that has it in full, and else for none.
fn narrow(items: &mut Vec<Item>, wanted: &BTreeSet<&str>) -> Result<()> {
    let is_exact = |item: &Item| {
        [item.module().full()]
            .into_iter()
            .chain(item.install().map(|id| id.to_string()))
            .any(|name| wanted.contains(&*name))
    };
    let exact = BTreeSet::from_iter(items.iter().filter(|item| is_exact(item)).map(|item| item.module().short.clone()));
    items.retain(|item| is_exact(item) || !exact.contains(&item.module().short));
    let loose = Vec::from_iter(items.iter().filter(|item| !is_exact(item)));
    for item in &loose {
        let mut alike = loose.iter().filter(|other| other.module().short == item.module().short);
        if let Some(other) = alike.find(|other| other.install() != item.install()) {
            let (one, other) = (item.module(), other.module());
            return Err(Error::bad_option(format!("{} is the name of several modules", one.short)).help(format!(
                "write {} or {}",
                one.full(),
                other.full()
            )));
        }
    }
    Ok(())
}

/// Also gives whether every record could be read.
pub fn select(site: &Site, names: &[String], reach: Reach) -> Result<(Vec<Selection>, bool)> {
    let wanted: BTreeSet<&str> = names.iter().map(|name| name.trim_end_matches('/')).collect();
    let (mut selections, mut known, mut met, mut readable) = (Vec::new(), Vec::new(), BTreeSet::new(), true);
    let mut is_wanted = |own: Vec<String>| {
        let named: Vec<String> = own.into_iter().filter(|name| wanted.contains(&**name)).collect();
        let is_named = !named.is_empty();
        met.extend(named);
        is_named || wanted.is_empty()
    };
    for (target, tree) in site.trees_present()? {
        let inventory = tree.inventory();
        let mut errors: Vec<Error> = inventory
            .unreadable
            .into_iter()
            .filter(|(id, _)| is_wanted(vec![id.to_string()]))
            .map(|(_, error)| error)
            .collect();
        let aside = store::moved_aside(&tree).into_iter().filter(|install| {
            inventory.modules.iter().all(|found| found.install().as_ref() != Some(install))
                && is_wanted(vec![install.to_string()])
        });
        errors.extend(aside.map(|install| {
            Error::new(format!("{install} is moved aside, by a rebuild that is under way or was cut off"))
                .help("if it was cut off, the next run that builds or uninstalls in this tree brings it back")
        }));
        let modules =
            inventory.modules.into_iter().filter(|found| reach.of_any_tool || found.may_be_ours()).map(Item::Module);
        // An install may have all its modules in another module tree.
        let bare =
            inventory.without_module.into_iter().filter(|receipt| !wanted.is_empty() || tree.has_lost_module(receipt));
        let mut items = Vec::new();
        for item in modules.chain(bare.map(Box::new).map(Item::Bare)) {
            known.push(item.module().full());
            match item {
                _ if !is_wanted(item.names(reach)) => {}
                Item::Module(Found { state: State::Unreadable(error), .. }) => errors.push(error),
                item => items.push(item),
            }
        }
        if !reach.all_versions && !wanted.is_empty() {
            narrow(&mut items, &wanted)?;
        }
        items.sort_by_cached_key(|item| (item.install(), item.module().full()));
        readable &= errors.is_empty();
        errors.iter().for_each(|error| site.reporter.error(error));
        selections.push(Selection { target, tree, items });
    }
    let Some(name) = wanted.iter().find(|name| !met.contains(**name)) else { return Ok((selections, readable)) };
    let lack = if reach.of_any_tool { "there is no module" } else { "ebb has not installed" };
    let other_version =
        known.iter().map(String::as_str).find(|module| module.split('/').next() == name.split('/').next());
    Err(Error::new(format!("{lack} {name} in {}", site.layout.installpath.display())).help(
        match closest(name, known.iter().map(String::as_str)).or(other_version) {
            Some(near) => format!("did you mean {near}?"),
            None => "--list-installed shows what it has; it leaves EasyBuild's installs alone".to_owned(),
        },
    ))
}
