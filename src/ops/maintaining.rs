//! Listing and verifying installs, and what is known of them.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::Site;
use super::selection::{Item, Reach, Selection, expect_names, select, select_modules, surroundings};
use super::stale::{self, Holding};
use crate::arch::split_target;
use crate::error::Result;
use crate::files::size_of;
use crate::recipe::ModuleName;
use crate::store::history::{self, Event};
use crate::store::{self, Differences, Edge, Found, Manifest, Receipt, marks, previous};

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
    /// In bytes.
    pub size: u64,
    pub is_asked_for: bool,
    /// The other targets, whose trees do not have it.
    pub lacking_in: Vec<String>,
    /// The packages inside it that were named, with their versions.
    pub holds: Vec<String>,
}

pub struct Chronicle {
    pub module: ModuleName,
    pub target: String,
    pub events: Vec<Event>,
    pub can_roll_back: bool,
}

pub struct Dependent {
    pub module: ModuleName,
    pub folder: PathBuf,
    /// `None` if it lies in another tree.
    pub target: Option<String>,
    /// The module that it needs directly, on the way to a named one.
    pub needs: ModuleName,
    pub edge: Edge,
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

/// Puts in order what crashed runs left.
pub fn recover(site: &Site) -> Result<()> {
    for (_, tree) in site.trees_present()? {
        store::recover(&tree, site.building.permissions.modes(), site.reporter);
    }
    Ok(())
}

pub fn list(site: &Site, names: &[String]) -> Result<Installs<Listed>> {
    let reach = Reach { all_versions: true, inside_bundles: true, ..Reach::default() };
    let (selections, readable) = select(site, names, reach)?;
    let holding = |one: &Selection| Holding {
        target: one.target.clone(),
        tree: one.tree.clone(),
        modules: one.modules().cloned().collect(),
    };
    let plan = stale::survey(site, selections.iter().map(holding).collect(), stale::Purpose::Judge)?;
    let staleness = plan.staleness();
    let reasons: HashMap<_, _> =
        plan.nodes().into_iter().map(|node| ((&node.tree.modules, &node.module), staleness.of(node))).collect();
    let mut rows = Vec::new();
    let installs = |one: &Selection| HashSet::<_>::from_iter(one.items.iter().map(Item::install));
    let by_target = selections.iter().filter(|one| one.tree.software.is_dir());
    let by_target: Vec<_> = by_target.filter_map(|one| Some((one.tree.cpu.as_ref()?, installs(one)))).collect();
    for Selection { target, tree, items } in &selections {
        for item in items {
            let (module, receipt, install) = (item.module().clone(), item.receipt(), item.install());
            let installdir = match item {
                Item::Module(found) => found.installdir().map(PathBuf::from).unwrap_or_default(),
                Item::Bare(receipt) => tree.installdir(&receipt.install),
            };
            let is_alike =
                |other: &str| tree.cpu.is_some() && target.gpu().is_some() == split_target(other).1.is_some();
            let lacking = by_target.iter().filter(|(other, has)| is_alike(other) && !has.contains(&install));
            let named = item.contents().filter(|part| names.iter().any(|name| name.eq_ignore_ascii_case(&part.name)));
            rows.push(Listed {
                target: item.target(target),
                damage: item.damage(),
                reasons: reasons.get(&(&tree.modules, &module)).map(|reasons| reasons.to_vec()).unwrap_or_default(),
                size: receipt.and_then(|receipt| receipt.size).unwrap_or_else(|| size_of(&installdir)),
                is_asked_for: receipt.is_none_or(|receipt| marks::is_asked_for(tree, receipt)),
                lacking_in: lacking.map(|(name, _)| (*name).clone()).collect(),
                holds: named.map(|part| format!("{} {}", part.name, part.version)).collect(),
                receipt: receipt.cloned(),
                installdir,
                module,
            });
        }
    }
    if rows.is_empty() {
        site.reporter.note(format!("ebb has installed nothing in {}", site.layout.installpath.display()));
    }
    Ok(Installs { rows, readable })
}

pub fn verify(site: &Site, names: &[String]) -> Result<Installs<Verified>> {
    let (selections, readable) = select(site, names, Reach { all_versions: true, ..Reach::default() })?;
    let mut rows = Vec::new();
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

pub fn history(site: &Site, names: &[String]) -> Result<Installs<Chronicle>> {
    expect_names("history", names)?;
    let (selections, readable) = select(site, names, Reach { all_versions: true, ..Reach::default() })?;
    let mut rows = Vec::new();
    for Selection { target, tree, items } in &selections {
        for item in items {
            let Some(receipt) = item.receipt() else {
                site.reporter.warn(format!("{} is damaged: {}", item.module(), item.damage().unwrap_or_default()));
                continue;
            };
            rows.push(Chronicle {
                module: item.module().clone(),
                target: item.target(target),
                events: history::events(tree, receipt)?,
                can_roll_back: previous::Previous::read(tree, &receipt.install)?.is_some(),
            });
        }
    }
    Ok(Installs { rows, readable })
}

pub fn dependents(site: &Site, names: &[String]) -> Result<Installs<Dependent>> {
    expect_names("dependents", names)?;
    let reach = Reach { all_versions: true, of_any_tool: true, ..Reach::default() };
    let (selections, readable) = select_modules(site, names, reach)?;
    let place = |found: &Found| (found.folder.clone(), found.module.full());
    let named: HashSet<_> = selections.iter().flat_map(Selection::modules).map(place).collect();
    let row = |(user, needed, edge): (&Found, &Found, Edge)| {
        let own = selections.iter().find(|selection| selection.tree.all_modules() == user.folder);
        let target = own.map(|own| user.record().map_or(&own.target.name, |record| &record.target).clone());
        let (module, folder) = (user.module.clone(), user.folder.clone());
        Dependent { module, folder, target, needs: needed.module.clone(), edge }
    };
    let around = surroundings(site, &selections);
    let rows: Vec<_> = around.dependents(|found| named.contains(&place(found))).into_iter().map(row).collect();
    if rows.is_empty() {
        site.reporter.note(format!("nothing needs {}", names.join(" or ")));
    }
    Ok(Installs { rows, readable })
}

/// The log of this user's latest build, whether that still runs, failed or was installed.
pub fn last_log(site: &Site) -> Result<Option<PathBuf>> {
    let mut logs = crate::files::glob(&site.building.buildpath, "*/build.log")?;
    for (_, tree) in site.trees_present()? {
        logs.extend(crate::files::glob(&tree.software, &format!("*/*/easybuild/{}*", crate::build::LOG))?);
    }
    let written = |log: &PathBuf| log.metadata().and_then(|meta| meta.modified()).ok();
    Ok(logs.into_iter().filter(|log| store::is_mine(log)).max_by_key(written))
}
