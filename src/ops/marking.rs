//! Changing how users see an installed module, and undoing its last rebuild.

use super::Site;
use super::deeds::{Deed, Deeds, Verb};
use super::maintaining::recover;
use super::selection::{Reach, Selection, expect_names, select, select_modules, surroundings};
use crate::error::{Error, Result};
use crate::recipe::InstallId;
use crate::store::previous::{self, Previous};
use crate::store::{self, Change, Claim, Edge, Found, Lease, Receipt, Tree, history, marks, shared};

#[derive(Clone, Debug)]
pub enum Mark {
    Hide,
    Unhide,
    Default,
    /// With what users are to be told.
    Deprecate(Option<String>),
    Undeprecate,
}

impl Mark {
    fn flag_and_verb(&self) -> (&'static str, Verb) {
        match self {
            Self::Hide => ("hide", Verb("hide", "hid")),
            Self::Unhide => ("unhide", Verb("unhide", "unhid")),
            Self::Default => ("set-default-module", Verb("set the default to", "set the default to")),
            Self::Deprecate(_) => ("deprecate", Verb("deprecate", "deprecated")),
            Self::Undeprecate => ("undeprecate", Verb("undeprecate", "undeprecated")),
        }
    }
}

/// The named modules as they are while the lease is held. A dry run has none.
fn hold(site: &Site, names: &[String], reach: Reach, dry_run: bool) -> Result<(Vec<Selection>, Option<Lease>)> {
    if dry_run {
        return Ok((select_modules(site, names, reach)?.0, None));
    }
    recover(site)?;
    let (mut claims, modes) = (Vec::new(), site.building.permissions.modes());
    let selections = select_modules(site, names, reach)?.0;
    for Selection { tree, items, .. } in &selections {
        claims.extend(items.iter().map(|item| Claim::for_aliases(tree, item.module())));
        let modules = items.iter().filter_map(|item| item.found());
        for install in modules.filter_map(|found| install_of(tree, found)) {
            claims.extend(Claim::for_install(tree, &install));
            claims.extend(shared::claims(&shared::sharers(tree, &install), &install));
        }
    }
    let lease = Lease::wait(&claims, modes, site.reporter, &site.cancel)?;
    for Selection { tree, items, .. } in &selections {
        let mut installs = items.iter().filter_map(|item| item.install());
        installs.try_for_each(|install| store::settle_leftover(tree, &install, modes, site.reporter).map(drop))?;
    }
    Ok((select(site, names, reach)?.0, Some(lease)))
}

/// Of a module that EasyBuild wrote, only the install that a rollback has set aside tells.
fn install_of(tree: &Tree, found: &Found) -> Option<InstallId> {
    let has_it = |previous: &Previous| previous.modules.iter().any(|kept| kept.name == found.module);
    found.install().or_else(|| Some(Previous::all(tree).into_iter().find(has_it)?.install))
}

fn target_of(selection: &Selection, found: &Found) -> Option<String> {
    Some(found.record().map_or(&selection.target.name, |record| &record.target).clone())
}

pub fn mark(site: &Site, names: &[String], mark: &Mark, dry_run: bool) -> Result<Deeds> {
    let ((flag, verb), modes) = (mark.flag_and_verb(), site.building.permissions.modes());
    expect_names(flag, names)?;
    let (selections, lease) = hold(site, names, Reach { of_any_tool: true, ..Reach::default() }, dry_run)?;
    let modules = || selections.iter().flat_map(|selection| selection.modules().map(move |found| (selection, found)));
    let changes = |(selection, found): (&Selection, &Found)| changes(site, &selections, &selection.tree, found, mark);
    // All is refused before anything changes. Two versions share a file, so each change is worked out again in its turn.
    modules().try_for_each(|module| changes(module).map(drop))?;
    let mut rows = Vec::new();
    for (selection, found) in modules() {
        let (changes, remark) = changes((selection, found))?;
        if changes.is_empty() {
            site.reporter.note(format!("{} is that way already", found.module));
            continue;
        }
        if let Some(lease) = &lease {
            lease.prove()?;
            let replaced =
                selection.tree.look_up_own(&found.module.visible(), None).filter(|other| other.module != found.module);
            let replaced = replaced.filter(|_| matches!(mark, Mark::Unhide));
            replaced.iter().try_for_each(|other| marks::apply(&marks::keep_by_hand(other, site.reporter), modes))?;
            marks::apply(&changes, modes)?;
            if matches!(mark, Mark::Unhide | Mark::Default) {
                marks::ask_for(&selection.tree, found, modes);
            }
        }
        rows.push(Deed { target: target_of(selection, found), remark, ..verb.of(&found.module) });
    }
    lease.inspect(|_| site.update_module_cache());
    Ok(Deeds { rows, dry_run })
}

fn changes(
    site: &Site,
    selections: &[Selection],
    tree: &Tree,
    found: &Found,
    mark: &Mark,
) -> Result<(Vec<Change>, Option<String>)> {
    let module = &found.module;
    let visible = module.visible();
    let refusal = |why: &str, help: &str| Err(Error::new(format!("{module} {why}")).help(help));
    let warn = |warning: Option<&str>| match found.record().filter(|record| record.alias_of.is_none()) {
        Some(record) => marks::deprecate(tree, found, record, warning),
        None => refusal("is an alias, or was not written by ebb", "use Lmod's admin file to warn of it"),
    };
    let changes = match mark {
        Mark::Hide if visible != *module => Ok(Vec::new()),
        Mark::Hide => Ok(marks::hide(tree, module)),
        _ if !found.is_usable() => refusal("is damaged", "--verify says how; build it again first"),
        Mark::Unhide if visible == *module => Ok(marks::unhide(tree, module)),
        Mark::Unhide if found.record().is_some_and(|record| record.alias_of.is_some()) => {
            refusal("is an alias", "build its recipe without --hidden")
        }
        Mark::Unhide => {
            let around = surroundings(site, selections);
            let users = around.dependents(|other| other.folder == found.folder && other.module == *module);
            let user = users.iter().find(|(_, _, edge)| *edge != Edge::Build).map(|(user, ..)| &user.module);
            let kept = user.map(|user| format!(", and under its hidden name for {user}")).unwrap_or_default();
            let changes = [marks::rename(tree, found, &visible, user.is_some())?, marks::unhide(tree, &visible)];
            return Ok((changes.into_iter().flatten().collect(), Some(format!("as {visible}{kept}"))));
        }
        Mark::Default if visible != *module => refusal("is hidden", "use --unhide first"),
        Mark::Default => Ok(marks::set_default(tree, module)),
        Mark::Deprecate(more) => {
            let more = more.as_deref().unwrap_or("It may be removed; please move to another version.");
            warn(Some(&format!("{} is deprecated. {more}", module.short)))
        }
        Mark::Undeprecate => warn(None),
    };
    Ok((changes?, None))
}

/// Swaps each named install with the one that it replaced, so a second rollback undoes the first.
pub fn roll_back(site: &Site, names: &[String], dry_run: bool) -> Result<Deeds> {
    expect_names("rollback", names)?;
    let (selections, lease) = hold(site, names, Reach { of_any_tool: true, ..Reach::default() }, dry_run)?;
    let (mut swaps, mut rows, modes) = (Vec::new(), Vec::new(), site.building.permissions.modes());
    let mut seen = std::collections::HashSet::new();
    for selection @ Selection { tree, target, .. } in &selections {
        let installs = selection.modules().map(|found| (found, install_of(tree, found)));
        for (found, install) in installs.filter(|(_, install)| seen.insert((&tree.software, install.clone()))) {
            let label = format!("{} for {}", found.module, target_of(selection, found).unwrap_or_default());
            let previous =
                install.map(|install| Previous::read(tree, &install)).transpose()?.flatten().ok_or_else(|| {
                    Error::new(format!("{label} has no earlier install to go back to"))
                        .detail("a rebuild keeps the install that it replaces, until the next rebuild or --gc")
                        .help("--history shows what there is; --arch chooses among the targets")
                })?;
            let mut needs =
                previous.modules.iter().flat_map(|kept| &kept.record).flat_map(|record| &record.dependencies);
            let is_gone = |need: &&store::Need| tree.look_up_need(need, target).is_none_or(|it| !it.is_usable());
            if let Some(need) = needs.find(|need| need.is_loaded_at_run_time() && is_gone(need)) {
                return Err(Error::new(format!("the earlier {label} needs {}, which is gone", need.module))
                    .help("install that first"));
            }
            swaps.push((selection, found, previous.install.clone(), previous));
        }
    }
    for (selection @ Selection { tree, .. }, found, install, previous) in swaps {
        let earlier = Receipt::read(&previous::folder(tree, &install))?;
        let remark = earlier.as_ref().map_or("to EasyBuild's install".to_owned(), |earlier| {
            format!("to the install built at {}", earlier.installed_at)
        });
        if let Some(lease) = &lease {
            shared::separate(tree, &install, modes, site.reporter)?;
            previous.restore(tree, found, modes, || lease.prove(), site.reporter)?;
            if let Some(earlier) = &earlier {
                let event = crate::build::history::event("rolled back", &site.building.command, earlier);
                history::add(tree, found.ours().map(|ours| &ours.receipt), earlier, None, event, modes)?;
            }
        }
        let deed = Verb("roll back", "rolled back").of(&found.module);
        rows.push(Deed { target: target_of(selection, found), remark: Some(remark), ..deed });
    }
    lease.inspect(|_| site.update_module_cache());
    Ok(Deeds { rows, dry_run })
}
