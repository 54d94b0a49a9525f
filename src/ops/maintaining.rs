//! Listing, verifying and removing installs.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use super::Site;
use super::stale::{self, Holding};
use crate::arch::Target;
use crate::error::{Error, Result, closest};
use crate::recipe::{InstallId, ModuleName};
use crate::store::removal::{Leaving, Surroundings};
use crate::store::{self, Claim, Differences, Found, Lease, Manifest, Receipt, State, Tree};

/// An operation's answer for each module that it was about.
pub struct Installs<T> {
    pub rows: Vec<T>,
    /// Whether every record could be read. Those that could not have been reported.
    pub readable: bool,
}

pub struct Listed {
    pub module: ModuleName,
    pub target: String,
    pub installdir: PathBuf,
    /// `None` if it is lost.
    pub receipt: Option<Receipt>,
    /// Why it does not count as installed.
    pub damage: Option<String>,
    /// Why it is stale.
    pub reasons: Vec<String>,
}

pub struct Verified {
    pub module: ModuleName,
    pub target: String,
    /// What is wrong with its module or its records.
    pub faults: Vec<String>,
    pub files: Differences,
}

impl Verified {
    pub fn is_whole(&self) -> bool {
        self.faults.is_empty() && self.files.is_whole()
    }
}

pub struct Removed {
    pub module: ModuleName,
    pub target: String,
    /// The folder of the module, if that is another module tree.
    pub elsewhere: Option<PathBuf>,
    /// It is only shown, and still there.
    pub dry_run: bool,
}

/// A module of ebb's, or an install of ebb's that has none in its tree.
enum Item {
    Module(Found),
    Bare(Box<Receipt>),
}

impl Item {
    fn module(&self) -> &ModuleName {
        match self {
            Self::Module(found) => &found.module,
            Self::Bare(receipt) => &receipt.module,
        }
    }

    fn install(&self) -> Option<InstallId> {
        match self {
            Self::Module(found) => found.install(),
            Self::Bare(receipt) => Some(receipt.install.clone()),
        }
    }

    /// What a user may call it. With `all_versions`, that includes the software's name.
    fn names(&self, all_versions: bool) -> Vec<String> {
        let (module, install) = (self.module(), self.install().map(|install| install.to_string()));
        let software = install.as_ref().unwrap_or(&module.short).split('/').next().filter(|_| all_versions);
        [module.short.clone(), module.full()]
            .into_iter()
            .chain(software.map(str::to_owned))
            .chain(install.clone())
            .collect()
    }

    fn target(&self, usual: &Target) -> String {
        match self {
            Self::Module(found) => found.record().map_or(&usual.name, |record| &record.target).clone(),
            Self::Bare(receipt) => receipt.target.clone(),
        }
    }

    fn damage(&self) -> Option<String> {
        match self {
            Self::Module(found) => found.damage().map(str::to_owned),
            Self::Bare(_) => Some("it has no module in this tree".to_owned()),
        }
    }
}

/// The items of one tree that an action is about.
struct Selection {
    target: Target,
    tree: Tree,
    items: Vec<Item>,
}

/// Puts in order what crashed runs left.
pub fn recover(site: &Site) -> Result<()> {
    for (_, tree) in site.trees_present()? {
        store::recover(&tree, site.building.permissions.modes(), site.reporter);
    }
    Ok(())
}

/// Also gives whether every record could be read.
fn select(site: &Site, names: &[String], all_versions: bool) -> Result<(Vec<Selection>, bool)> {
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
        // Another tool's module is not ours to speak of, whole or not.
        let modules = inventory.modules.into_iter().filter(Found::may_be_ours).map(Item::Module);
        // An install may have all its modules in another module tree.
        let bare =
            inventory.without_module.into_iter().filter(|receipt| !wanted.is_empty() || tree.has_lost_module(receipt));
        let mut items = Vec::new();
        for item in modules.chain(bare.map(Box::new).map(Item::Bare)) {
            known.push(item.module().full());
            match item {
                _ if !is_wanted(item.names(all_versions)) => {}
                Item::Module(Found { state: State::Unreadable(error), .. }) => errors.push(error),
                item => items.push(item),
            }
        }
        items.sort_by_cached_key(|item| (item.install(), item.module().full()));
        readable &= errors.is_empty();
        errors.iter().for_each(|error| site.reporter.error(error));
        selections.push(Selection { target, tree, items });
    }
    let Some(name) = wanted.iter().find(|name| !met.contains(**name)) else { return Ok((selections, readable)) };
    let other_version =
        known.iter().map(String::as_str).find(|module| module.split('/').next() == name.split('/').next());
    Err(Error::new(format!("ebb has not installed {name} in {}", site.layout.installpath.display())).help(
        match closest(name, known.iter().map(String::as_str)).or(other_version) {
            Some(near) => format!("did you mean {near}?"),
            None => "--list-installed shows what it has; it leaves EasyBuild's installs alone".to_owned(),
        },
    ))
}

pub fn list(site: &Site, names: &[String]) -> Result<Installs<Listed>> {
    let (selections, readable) = select(site, names, true)?;
    let holding = |Selection { target, tree, items }: &Selection| {
        let modules =
            items.iter().filter_map(|item| if let Item::Module(found) = item { Some(found.clone()) } else { None });
        Holding { target: target.clone(), tree: tree.clone(), modules: modules.collect() }
    };
    let plan = stale::survey(site, selections.iter().map(holding).collect(), false)?;
    let staleness = plan.staleness();
    let reasons: HashMap<_, _> =
        plan.nodes().into_iter().map(|node| ((&node.tree.modules, &node.module), staleness.of(node))).collect();
    let mut rows = Vec::new();
    for Selection { target, tree, items } in selections {
        for item in items {
            let (module, target, damage) = (item.module().clone(), item.target(&target), item.damage());
            let reasons = reasons.get(&(&tree.modules, &module)).map(|reasons| reasons.to_vec()).unwrap_or_default();
            let (installdir, receipt) = match item {
                Item::Module(found) => (
                    found.installdir().map(PathBuf::from).unwrap_or_default(),
                    found.ours().map(|ours| ours.receipt.clone()),
                ),
                Item::Bare(receipt) => (tree.installdir(&receipt.install), Some(*receipt)),
            };
            rows.push(Listed { module, target, installdir, receipt, damage, reasons });
        }
    }
    if rows.is_empty() {
        site.reporter.note(format!("ebb has installed nothing in {}", site.layout.installpath.display()));
    }
    Ok(Installs { rows, readable })
}

pub fn verify(site: &Site, names: &[String]) -> Result<Installs<Verified>> {
    let ((selections, readable), mut rows) = (select(site, names, true)?, Vec::new());
    for Selection { target, items, .. } in selections {
        for item in items {
            let (mut faults, mut files) = (Vec::from_iter(item.damage()), Differences::default());
            if let Item::Module(found) = &item
                && let Some(ours) = found.ours()
            {
                faults.extend(ours.flaw.clone());
                match Manifest::verify(&ours.record.installdir) {
                    Ok(found) => files = found,
                    Err(error) => faults.push(error.message),
                }
            }
            rows.push(Verified { module: item.module().clone(), target: item.target(&target), faults, files });
        }
    }
    Ok(Installs { rows, readable })
}

/// Removes the installs that the names lead to, each with all its modules. A dry run writes nothing, not even a lease.
pub fn uninstall(site: &Site, names: &[String], dry_run: bool) -> Result<Installs<Removed>> {
    if names.is_empty() {
        return Err(Error::bad_option("--uninstall needs the names of modules").help("--list-installed shows them"));
    }
    if !dry_run {
        recover(site)?;
    }
    let ((selections, readable), modes) = (select(site, names, false)?, site.building.permissions.modes());
    let (mut installs, mut claims, mut named) = (Vec::new(), Vec::new(), HashMap::new());
    for Selection { target, tree, items } in &selections {
        for (item, install) in items.iter().filter_map(|item| Some((item, item.install()?))) {
            claims.extend(Claim::for_install(tree, &install));
            claims.push(Claim::for_aliases(tree, item.module()));
            if named.insert((&tree.software, install.clone()), (item.module(), item.target(target))).is_none() {
                installs.push((tree, install));
            }
        }
    }
    // Nothing is removed until all of it can be. The lease keeps a new dependent from appearing in between.
    let lease = (!dry_run).then(|| Lease::wait(&claims, modes, site.reporter, &site.cancel)).transpose()?;
    for (tree, install) in installs.iter().filter(|_| !dry_run) {
        store::settle_leftover(tree, install, modes, site.reporter)?;
    }
    Surroundings::check_in_sight(&installs.iter().map(|(tree, _)| Tree::clone(tree)).collect::<Vec<_>>())?;
    let trees = selections.iter().map(|selection| selection.tree.clone()).chain(site.trees_below_prefix());
    let surroundings = Surroundings::of(&trees.collect::<Vec<_>>());
    let mut rows: Vec<Removed> = Vec::new();
    for leaving in surroundings.order(&installs)? {
        if let Some(lease) = &lease {
            let so_far = rows.iter().map(|row| format!("{} was removed", row.module));
            lease.prove().and_then(|()| leaving.remove(modes, site.reporter)).map_err(|error| error.details(so_far))?;
        }
        let Leaving { tree, install, modules } = leaving;
        let (module, target) = &named[&(&tree.software, install)];
        let row = |module: &ModuleName, elsewhere| Removed {
            module: module.clone(),
            target: target.clone(),
            elsewhere,
            dry_run,
        };
        rows.extend(modules.is_empty().then(|| row(module, None)));
        rows.extend(modules.iter().map(|found| row(&found.module, found.elsewhere())));
    }
    Ok(Installs { rows, readable })
}
