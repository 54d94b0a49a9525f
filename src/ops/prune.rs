//! `--gc`: removing what nothing needs. Whatever is in doubt stays.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::deeds::{Deed, Deeds, REMOVE};
use super::jobs::queue;
use super::maintaining::recover;
use super::selection::{Item, Reach, Selection, select, surroundings};
use super::{Site, uninstall};
use crate::build::is_ended_and_untouched;
use crate::error::{Error, Result};
use crate::files::{is_present, lies_within, list, remove_all, size_of};
use crate::source::{downloads_below, remove_download};
use crate::store::removal::Surroundings;
use crate::store::{self, Claim, Edge, Found, Lease, Receipt, Tree, marks, previous};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Garbage {
    Installs,
    Sources,
    Builds,
}

pub fn prune(site: &Site, kinds: &[Garbage], dry_run: bool) -> Result<Deeds> {
    if !dry_run {
        expect_quiet(site)?;
        recover(site)?;
    }
    let (mut pruner, asks) =
        (Pruner { site, dry_run, rows: Vec::new(), gone: HashSet::new() }, |it| kinds.contains(&it));
    asks(Garbage::Installs).then(|| pruner.installs()).transpose()?;
    asks(Garbage::Sources).then(|| pruner.sources()).transpose()?;
    asks(Garbage::Builds).then(|| pruner.builds()).transpose()?;
    if pruner.rows.is_empty() {
        site.reporter.note("there is nothing to remove".to_owned());
    }
    Ok(Deeds { rows: pruner.rows, dry_run })
}

/// What a run has built and fetched so far is needed by what it has yet to build.
fn expect_quiet(site: &Site) -> Result<()> {
    let running = site.trees_below_prefix().iter().find_map(|tree| Lease::any_holder(&tree.state()));
    let queued = || queue::pending(site).map(|job| job.map(|id| format!("the batch job {id} is in the queue")));
    match running.map_or_else(queued, |holder| Ok(Some(holder)))? {
        None => Ok(()),
        Some(who) => Err(Error::new("--gc cannot tell what a build that is under way will need")
            .detail(who)
            .help("run it when that has ended")),
    }
}

struct Pruner<'a> {
    site: &'a Site,
    dry_run: bool,
    rows: Vec<Deed>,
    /// The installs that a dry run would have removed by now.
    gone: HashSet<PathBuf>,
}

impl Pruner<'_> {
    fn installs(&mut self) -> Result<()> {
        let (site, modes) = (self.site, self.site.building.permissions.modes());
        let (mut selections, readable) = select(site, &[], Reach::default())?;
        if !readable {
            return Err(
                Error::new("--gc cannot tell what the installs need that it cannot read").help("mend those first")
            );
        }
        Surroundings::check_in_sight(&Vec::from_iter(selections.iter().map(|one| one.tree.clone())))?;
        let unneeded = unneeded(&surroundings(site, &selections), &selections);
        for Selection { target, tree, items } in &mut selections {
            let installs: HashMap<_, _> = items.iter().filter_map(|item| Some((item.install()?, item))).collect();
            for previous::Previous { install, .. } in previous::Previous::all(tree) {
                let (folder, item) = (previous::folder(tree, &install), installs.get(&install));
                // The install that a damaged one replaced may be all that works.
                if !is_present(&folder) || item.is_some_and(|item| item.damage().is_some()) {
                    continue;
                }
                let around = || {
                    folder.parent().map_or(0, |software| {
                        list(software).iter().filter(|it| is_trash(it)).map(|it| size_of(it)).sum()
                    })
                };
                let mut size = size_of(&folder) + around();
                if !self.dry_run {
                    let _lease = Lease::wait(&Claim::for_install(tree, &install), modes, site.reporter, &site.cancel)?;
                    previous::remove(tree, &install, site.reporter)?;
                }
                let remark = Some("as it was before its last rebuild".to_owned());
                size = size.saturating_sub(around());
                let target = Some(item.map_or(target.name.clone(), |item| item.target(target)));
                self.rows.push(Deed { target, remark, size: Some(size), ..REMOVE.of(&install) });
                self.gone.insert(folder);
            }
            // What one builder could not delete, another may.
            for trash in crate::files::glob(&tree.software, "*")?.iter().flat_map(|folder| list(folder)) {
                let size = (is_trash(&trash) && store::is_mine(&trash)).then(|| size_of(&trash));
                if size.is_some() && (self.dry_run || remove_all(&trash).is_ok()) {
                    self.rows.push(Deed { size, ..REMOVE.of(trash.display()) });
                }
            }
            items.retain(|item| item.found().and_then(Found::installdir).is_some_and(|it| unneeded.contains(it)));
        }
        let of_tree = |one: &Selection| {
            let size = |item: &Item| item.found().and_then(Found::installdir).map(size_of);
            Vec::from_iter(one.items.iter().map(|item| ((item.module().full(), item.target(&one.target)), size(item))))
        };
        let sizes: HashMap<_, _> = selections.iter().flat_map(of_tree).collect();
        for removed in uninstall::remove(site, &selections, self.dry_run)? {
            let size = sizes.get(&(removed.module.full(), removed.target.clone())).copied().flatten();
            self.rows.push(Deed { target: Some(removed.target), size, ..REMOVE.of(removed.module) });
        }
        self.gone.extend(unneeded);
        Ok(())
    }

    fn sources(&mut self) -> Result<()> {
        let (site, mut trees) = (self.site, self.site.trees_below_prefix());
        let folder = &site.fetching.source_paths[0];
        // Each tree that builds from the folder has left a link in it, as it does in a tree that it rests on.
        let shared = Tree::around(folder, &trees[0].all_modules());
        let written = |path: &Path| path.symlink_metadata().and_then(|meta| meta.modified()).ok();
        let known_since = list(&shared.state().join("users")).iter().filter_map(|link| written(link)).min();
        Surroundings::check_in_sight(std::slice::from_ref(&shared))?;
        trees.push(shared);
        let around = Surroundings::of(&trees);

        let (mut receipts, mut unknown) = (around.without_module.clone(), HashSet::new());
        for found in &around.modules {
            let Some(ours) = found.ours() else {
                // Nothing tells what it was built from, so all in its software's folder stays.
                unknown.extend(found.module.short.rsplit('/').nth(1).map(str::to_lowercase));
                continue;
            };
            let earlier = previous::folder(&Tree::around(ours.record.software(), &found.folder), &ours.receipt.install);
            receipts.extend(Receipt::read(&earlier)?.filter(|_| !self.gone.contains(&earlier)));
            receipts.extend((!self.gone.contains(&ours.record.installdir)).then(|| ours.receipt.clone()));
        }
        let parts = receipts.iter().flat_map(|receipt| &receipt.components);
        let files = parts.flat_map(|part| part.files.sources.iter().chain(&part.files.patches));
        let used: HashSet<&String> = files.map(|file| &file.sha256).collect();
        let is_own = lies_within(folder, &site.layout.prefix);
        for (file, _) in downloads_below(folder).into_iter().filter(|(_, sha256)| !used.contains(sha256)) {
            let names = file.strip_prefix(folder).unwrap_or(&file).iter();
            let may_be_used = names.filter_map(|name| name.to_str()).any(|name| unknown.contains(&name.to_lowercase()));
            if !may_be_used && (is_own || known_since.is_some() && written(&file) > known_since) {
                self.remove(&file, remove_download)?;
            }
        }
        Ok(())
    }

    fn builds(&mut self) -> Result<()> {
        let folders = list(&self.site.building.buildpath).into_iter();
        for folder in folders.filter(|folder| store::is_mine(folder) && is_ended_and_untouched(folder)) {
            let id = folder.to_string_lossy().rsplit('-').next().unwrap_or_default().to_owned();
            self.remove(&folder, |folder| {
                remove_all(&folder.with_file_name(format!(".{id}"))).and(remove_all(folder))
            })?;
        }
        Ok(())
    }

    fn remove(&mut self, path: &Path, remove: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        self.rows.push(Deed { size: Some(size_of(path)), ..REMOVE.of(path.display()) });
        if self.dry_run { Ok(()) } else { remove(path) }
    }
}

fn is_trash(path: &Path) -> bool {
    path.file_name()
        .and_then(|name| name.to_str())
        .is_some_and(|name| name.contains(".ebb-trash-") && name.ends_with('~'))
}

/// The folders of the installs that came only as dependencies, and that nothing which stays loads.
fn unneeded(around: &Surroundings, selections: &[Selection]) -> HashSet<PathBuf> {
    let mut pointers = HashMap::<&Path, usize>::new();
    around.modules.iter().filter_map(Found::installdir).for_each(|folder| *pointers.entry(folder).or_default() += 1);
    let bare_needs = around.without_module.iter().flat_map(|receipt| &receipt.dependencies);
    let bare_needs: HashSet<_> = bare_needs.filter_map(|need| need.install.as_ref()).collect();
    let may_go = |found: &Found| {
        let tree = selections.iter().map(|one| &one.tree).find(|tree| tree.all_modules() == found.folder);
        tree.zip(found.ours()).is_some_and(|(tree, ours)| {
            !marks::is_asked_for(tree, &ours.receipt)
                && ours.flaw.is_none()
                && pointers[&*ours.record.installdir] == 1
                && !bare_needs.contains(&ours.receipt.install)
        })
    };
    let (needs, mut goes) = (around.needs(), Vec::from_iter(around.modules.iter().map(may_go)));
    let mut staying: Vec<usize> = (0..goes.len()).filter(|at| !goes[*at]).collect();
    while let Some(user) = staying.pop() {
        let loaded = needs[user].iter().filter(|(_, edge)| *edge != Edge::Build).map(|(at, _)| *at);
        staying.extend(loaded.filter(|at| std::mem::take(&mut goes[*at])));
    }
    let going = around.modules.iter().zip(goes).filter(|(_, goes)| *goes);
    going.filter_map(|(found, _)| found.installdir().map(Path::to_owned)).collect()
}
