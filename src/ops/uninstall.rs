//! Removing installs.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::Site;
use super::maintaining::{Installs, recover};
use super::selection::{Item, Reach, Selection, expect_names, select, surroundings};
use crate::error::Result;
use crate::recipe::ModuleName;
use crate::store::removal::{Leaving, Surroundings};
use crate::store::{self, Claim, Edge, Found, Lease, Tree};

pub struct Removed {
    pub module: ModuleName,
    pub target: String,
    /// The folder of the module, if that is another module tree.
    pub elsewhere: Option<PathBuf>,
    /// It is only shown, and still there.
    pub dry_run: bool,
}

pub fn uninstall(site: &Site, names: &[String], with_dependents: bool, dry_run: bool) -> Result<Installs<Removed>> {
    expect_names("uninstall", names)?;
    if !dry_run {
        recover(site)?;
    }
    let (mut selections, readable) = select(site, names, Reach::default())?;
    if with_dependents {
        let place = |found: &Found| (found.folder.clone(), found.module.full());
        let named: HashSet<_> = selections.iter().flat_map(Selection::modules).map(place).collect();
        let around = surroundings(site, &selections);
        // A dependent of another tool's, or in another tree, is left to refuse the removal.
        for (user, _, edge) in around.dependents(|found| named.contains(&place(found))) {
            let own = selections.iter_mut().find(|selection| selection.tree.all_modules() == user.folder);
            let own = own.filter(|_| edge != Edge::Build && user.may_be_ours());
            own.into_iter().for_each(|selection| selection.items.push(Item::Module(user.clone())));
        }
    }
    Ok(Installs { rows: remove(site, &selections, dry_run)?, readable })
}

/// Removes the items' installs, each with all its modules. A dry run writes nothing, not even a lease.
pub(super) fn remove(site: &Site, selections: &[Selection], dry_run: bool) -> Result<Vec<Removed>> {
    let modes = site.building.permissions.modes();
    let (mut installs, mut claims, mut named) = (Vec::new(), Vec::new(), HashMap::new());
    for Selection { target, tree, items } in selections {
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
    let surroundings = surroundings(site, selections);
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
    if !dry_run {
        site.update_module_cache();
    }
    Ok(rows)
}
