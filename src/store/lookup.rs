//! Whether a module is installed and whole. Planning, building, listing, verifying and uninstalling all ask here.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::inputs::Inputs;
use super::manifest::Manifest;
use super::module_record::ModuleRecord;
use super::publication::{alias_target, find, is_alias_file};
use super::receipt::{Need, Receipt};
use super::tree::{Layer, SYNTAXES, Tree, with_ending};
use crate::arch::Target;
use crate::checksum::sha256;
use crate::error::{Error, OnPath, Result};
use crate::files::{Stored, is_present, is_same_folder, list};
use crate::recipe::{InstallId, ModuleName};

/// Every module of ours ends with this.
const MARK: &str = " Written by ebb ";
const EASYBUILDS_MARK: &str = " Built with EasyBuild ";

/// A module, and what is behind it.
#[derive(Clone, Debug)]
pub struct Found {
    pub module: ModuleName,
    /// The `modules/all`, or other folder, that it lies in.
    pub folder: PathBuf,
    /// It lies in the tree that was asked, and not in a layer below.
    pub is_own: bool,
    /// Its file's text; for an alias, that of the file which defines it.
    pub text: String,
    pub state: State,
}

#[derive(Clone, Debug)]
pub enum State {
    Ours(Box<Installed>),
    /// Another tool or a person made it, so only a module tool knows what it does.
    Foreign,
    /// It does not count as installed. `record` is what is still known of one that ebb made.
    Damaged {
        why: String,
        installdir: PathBuf,
        record: Option<Box<ModuleRecord>>,
    },
    /// It is closed to this user, or a later ebb made it. It may well be whole, so nothing replaces it unasked.
    Unreadable(Error),
}

#[derive(Clone, Debug)]
pub struct Installed {
    pub receipt: Receipt,
    pub record: ModuleRecord,
    /// Otherwise `record` was worked out from the receipt.
    pub has_record: bool,
    /// Why the record may not tell what the module does, such as an edit by hand.
    pub flaw: Option<String>,
}

impl Tree {
    /// The module that serves a build for `cpu`: this tree's in any state, or else the first usable one of its layers.
    /// `install` is `None` for an external module.
    pub fn look_up(&self, module: &ModuleName, install: Option<&InstallId>, cpu: &Target) -> Option<Found> {
        let below = || self.layers.iter().find_map(|layer| self.look_up_in(layer, module, install, Some(cpu)));
        self.look_up_own(module, install).or_else(below)
    }

    /// The same for a dependency on record, which may lie where this tree's layers do not reach.
    pub fn look_up_need(&self, need: &Need, cpu: &Target) -> Option<Found> {
        let where_it_was =
            || examine(need.elsewhere.as_ref()?, &need.module, None).filter(Found::is_usable).map(as_seen_from_afar);
        self.look_up_own(&need.module, need.install.as_ref())
            .or_else(where_it_was)
            .or_else(|| self.look_up(&need.module, need.install.as_ref(), cpu))
    }

    pub fn look_up_own(&self, module: &ModuleName, install: Option<&InstallId>) -> Option<Found> {
        let expected = install.map(|install| self.installdir(install));
        examine(&self.all_modules(), module, expected).map(|found| Found { is_own: true, ..found })
    }

    /// The layer's module, if it is usable and, with `cpu`, suits a build for that.
    pub fn look_up_in(
        &self,
        layer: &Layer,
        module: &ModuleName,
        install: Option<&InstallId>,
        cpu: Option<&Target>,
    ) -> Option<Found> {
        if layer.external_only && install.is_some() {
            return None;
        }
        let found = examine(&layer.folder, module, None).filter(Found::is_usable)?;
        let suits = |cpu: &Target| match (found.ours(), &layer.cpu) {
            (Some(installed), _) => installed.receipt.suits(cpu),
            (None, Some(name)) => Target::named(name).is_ok_and(|it| it.runs_on(cpu).is_ok() && cpu.has_gpu_for(name)),
            // Nothing tells which CPU it was built for, so a target's own tree does not rest on it.
            (None, None) => install.is_none() || self.cpu.is_none(),
        };
        cpu.is_none_or(suits).then(|| as_seen_from_afar(found))
    }
}

/// A hierarchy's module can be reached by its short name from one of its levels. Its records name all that it needs
/// from the hierarchy's top, so from there only a module tool can follow it.
fn as_seen_from_afar(found: Found) -> Found {
    let has_other_name = found.ours().is_some_and(|ours| !ours.has_record && ours.receipt.module != found.module);
    if has_other_name { Found { state: State::Foreign, ..found } } else { found }
}

/// What `module` in `folder` is, if it is there. `expected` is where its install should be, if the caller knows.
pub(super) fn examine(folder: &Path, module: &ModuleName, expected: Option<PathBuf>) -> Option<Found> {
    let file = find(folder, module)?;
    let text = std::fs::read(&file).on("read", &file).map(|text| String::from_utf8_lossy(&text).into_owned());
    let judged = text.as_ref().map_err(Error::clone).and_then(|text| judge(folder, module, &file, text, expected));
    let (text, state) = (text.unwrap_or_default(), judged.unwrap_or_else(State::Unreadable));
    let mut found = Found { module: module.clone(), folder: folder.to_owned(), is_own: false, text, state };
    // Only the record tells how much of a path is the name that users load.
    let recorded =
        found.record().map(|record| &record.module).filter(|own| *own != module && own.full() == module.full());
    found.module = recorded.unwrap_or(module).clone();
    Some(found)
}

fn judge(folder: &Path, module: &ModuleName, file: &Path, text: &str, expected: Option<PathBuf>) -> Result<State> {
    let (is_alias, has_mark) = (is_alias_file(file), text.contains(MARK));
    let (record, record_damage) = match ModuleRecord::load(folder, module)? {
        Stored::Whole(record) => (Some(record), None),
        Stored::Damaged(error) => (None, Some(error.message)),
        Stored::Absent => (None, None),
    };
    let written = record.as_ref().and_then(|record| record.text.as_deref());
    let is_cut_short = !is_alias && written.map_or(text.is_empty(), |all| all != text && all.starts_with(text));
    let is_ours = has_mark || is_cut_short || written == Some(text) || is_alias && record.is_some();

    // The module's own words count most, since they are what users get.
    let named = root_in(text).filter(|_| !is_alias && written != Some(text));
    let on_record = record.as_ref().map(|record| record.installdir.clone());
    let installdir = match (named.clone(), on_record.or(expected)) {
        (Some(root), _) if has_mark => root,
        (Some(root), Some(usual)) if !is_same_folder(&root, &usual) => return Ok(State::Foreign),
        (_, Some(usual)) => usual,
        (_, None) => return Ok(State::Foreign),
    };
    let record = record.filter(|record| is_same_folder(&record.installdir, &installdir));
    let damaged = |why: String, record: Option<ModuleRecord>| {
        Ok(State::Damaged { why, installdir: installdir.clone(), record: record.map(Box::new) })
    };

    let receipt = match Receipt::load(&installdir)? {
        Stored::Whole(receipt) => receipt,
        Stored::Damaged(error) => return damaged(error.message, record),
        Stored::Absent => {
            let is_gone = installdir.metadata().is_err_and(|cause| cause.kind() == ErrorKind::NotFound);
            let had_receipt = is_ours && record.is_some() || is_present(&Manifest::path(&installdir));
            return match is_gone {
                true if record.is_some() || named.is_some() => {
                    damaged(format!("its install {} is missing", installdir.display()), record)
                }
                false if had_receipt || has_mark && list(&installdir).is_empty() => {
                    damaged(format!("{} is missing", Receipt::path(&installdir).display()), record)
                }
                _ => Ok(State::Foreign),
            };
        }
    };
    let meant = record.as_ref().map_or(&receipt.alias_of, |record| &record.alias_of).as_deref();
    let flaw = match &record {
        _ if is_alias && meant.is_some() && alias_target(text, module) != meant => {
            Some("the alias was edited".to_owned())
        }
        Some(record) => record.text.as_ref().filter(|all| *all != text).map(|_| "the module was edited".to_owned()),
        None if record_damage.is_some() => record_damage,
        None => {
            receipt.has_todays_inputs().then(|| format!("{} is missing", ModuleRecord::path(folder, module).display()))
        }
    };
    let has_record = record.is_some();
    let record = record.unwrap_or_else(|| ModuleRecord {
        module: module.clone(),
        installdir: installdir.clone(),
        // Of another module than the one that the receipt tells of, little is known.
        has_footer: receipt.module_has_footer || receipt.module != *module,
        ..ModuleRecord::of(&receipt)
    });
    let manifest = Manifest::path(&installdir);
    let why = match manifest.metadata().map(|meta| meta.len()) {
        _ if is_cut_short => format!("{} is {}", file.display(), if text.is_empty() { "empty" } else { "cut short" }),
        Err(_) => format!("{} is missing", manifest.display()),
        Ok(size) if receipt.manifest_size.map_or(size == 0, |recorded| recorded != size) => {
            format!("{} is damaged", manifest.display())
        }
        Ok(_) => return Ok(State::Ours(Box::new(Installed { receipt, record, has_record, flaw }))),
    };
    damaged(why, Some(record))
}

/// The install that a module of ebb's or EasyBuild's names.
fn root_in(text: &str) -> Option<PathBuf> {
    let root = text.lines().find_map(|line| line.strip_prefix("local root = ").or(line.strip_prefix("set root ")))?;
    // Both languages read a backslash between double quotes much as a shell does.
    let [root] = <[String; 1]>::try_from(shlex::split(root)?).ok()?;
    root.starts_with('/').then(|| root.into())
}

impl Found {
    /// Whether it counts as installed.
    pub fn is_usable(&self) -> bool {
        !matches!(self.state, State::Damaged { .. })
    }

    /// Whether there is any sign that ebb made it.
    pub fn may_be_ours(&self) -> bool {
        match &self.state {
            State::Ours(_) | State::Unreadable(_) => true,
            State::Foreign => false,
            State::Damaged { record, installdir, .. } => {
                record.is_some() || self.text.contains(MARK) || is_present(&Receipt::path(installdir))
            }
        }
    }

    /// Its files, in either language, that a person wrote or edited, with their texts.
    pub fn files_by_hand(&self) -> Vec<(PathBuf, String)> {
        let written = self.record().and_then(|record| record.text.as_ref());
        let is_by_hand = |text: &str| match written {
            _ if text.is_empty() || text.contains(EASYBUILDS_MARK) => false,
            Some(written) => !written.starts_with(text),
            None => !text.contains(MARK),
        };
        let files = SYNTAXES.map(|syntax| self.folder.join(with_ending(self.module.full(), syntax)));
        let read =
            |file: PathBuf| std::fs::read(&file).ok().map(|text| (file, String::from_utf8_lossy(&text).into_owned()));
        files.into_iter().filter_map(read).filter(|(_, text)| is_by_hand(text)).collect()
    }

    pub fn ours(&self) -> Option<&Installed> {
        if let State::Ours(installed) = &self.state { Some(installed) } else { None }
    }

    /// What is on record of a module that ebb made, even if it is damaged.
    pub fn record(&self) -> Option<&ModuleRecord> {
        match &self.state {
            State::Ours(installed) => Some(&installed.record),
            State::Damaged { record, .. } => record.as_deref(),
            State::Foreign | State::Unreadable(_) => None,
        }
    }

    pub fn installdir(&self) -> Option<&Path> {
        match &self.state {
            State::Ours(installed) => Some(&installed.record.installdir),
            State::Damaged { installdir, .. } => Some(installdir),
            State::Foreign | State::Unreadable(_) => None,
        }
    }

    /// The copy of its recipe that an install of ebb's holds.
    pub fn kept_recipe(&self) -> Option<PathBuf> {
        let is_recipe = |file: &PathBuf| file.extension().is_some_and(|ending| ending == "lua" || ending == "eb");
        list(&self.ours()?.record.installdir.join("easybuild")).into_iter().find(is_recipe)
    }

    pub fn damage(&self) -> Option<&str> {
        if let State::Damaged { why, .. } = &self.state { Some(why) } else { None }
    }

    /// `elsewhere` for a [`Need`] of this.
    pub fn elsewhere(&self) -> Option<PathBuf> {
        (!self.is_own).then(|| self.folder.clone())
    }

    /// What its module loads, as far as its record tells, for someone who asks the same tree.
    pub fn run_time_needs(&self) -> Vec<Need> {
        let needs = self.record().into_iter().flat_map(|record| &record.dependencies);
        let placed =
            |need: &Need| Need { elsewhere: need.elsewhere.clone().or_else(|| self.elsewhere()), ..need.clone() };
        needs.filter(|need| need.is_loaded_at_run_time()).map(placed).collect()
    }

    /// What a dependent in `tree` knows it by. A module that is not ours is known by its text, which names its folders.
    pub fn fingerprint(&self, tree: &Tree) -> String {
        match self.ours() {
            Some(Installed { receipt, record, .. }) => {
                tree.placed(Inputs::fingerprint(&receipt.hash, &record.inputs), record.software())
            }
            None => sha256(&self.text),
        }
    }

    /// Whether a dependent in `tree` that recorded `fingerprint` was built on what this is now.
    pub fn is_known_as(&self, fingerprint: &str, tree: &Tree) -> bool {
        let earlier = self.ours().filter(|ours| ours.record.install_hash == ours.receipt.hash).map(|ours| &ours.record);
        self.fingerprint(tree) == fingerprint
            || earlier.is_some_and(|record| {
                record.known_as.iter().any(|other| tree.placed(other.clone(), record.software()) == fingerprint)
            })
            || sha256(&self.text) == fingerprint
    }
}

impl Tree {
    /// A dependency's folder ends up in its dependents' files, so it counts if it is not in their own tree.
    pub fn placed(&self, fingerprint: String, software: &Path) -> String {
        match is_same_folder(software, &self.software) {
            true => fingerprint,
            false => format!("{fingerprint} in {}", software.display()),
        }
    }
}

impl Installed {
    /// Whether the record tells all that the module does.
    pub fn tells_all(&self) -> bool {
        !self.record.has_footer && self.flaw.is_none()
    }

    /// The receipt, with what this module says in place of what the install's first module said.
    pub fn into_receipt(self) -> Receipt {
        let ModuleRecord { module, installdir, dependencies, environment, has_footer, alias_of, .. } = self.record;
        let module_has_footer = has_footer || self.flaw.is_some();
        Receipt { module, installdir, dependencies, environment, module_has_footer, alias_of, ..self.receipt }
    }
}
