//! Replacing an install so that a crash at any point leaves the old state or the new.
//!
//! The holder of the install's lease first writes a journal. Until the journal holds a commit, whoever settles it puts
//! the old state back; from then on, whoever settles it completes the new one. A normal end is settled the same way.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags};

use super::changes::{Change, beside, remove_empty_parent, rename_if_present};
use super::holder::Holder;
use super::journal::{Commit, Journal, Placement};
use super::leftovers::{discard, keep_whole, retire_to};
use super::receipt::Receipt;
use super::tree::{SYNTAXES, Tree};
use crate::checksum::sha256_file;
use crate::error::{OnPath, Result};
use crate::event::Reporter;
use crate::files::{Modes, is_present, is_same_folder, list, remove_all};
use crate::recipe::{InstallId, ModuleName};

/// An unfinished install that holds this file is kept, so that the next build can go on from it.
pub const PROGRESS: &str = "easybuild/ebb-progress.json";

/// The role of the install that the last rebuild replaced, among the folders beside the new one.
pub(super) const PREVIOUS: &str = "previous";

/// What tells an install from the others that have been in its place: its receipt's hash, or that it has none.
pub(super) fn known_by(folder: &Path) -> Option<String> {
    let receipt = Receipt::path(folder);
    if is_present(&receipt) {
        sha256_file(&receipt).ok()
    } else {
        (!list(folder).is_empty()).then(|| "none".to_owned())
    }
}

pub struct Transaction {
    tree: Tree,
    journal: Journal,
    journal_path: PathBuf,
    installdir: PathBuf,
    modes: Modes,
}

impl Transaction {
    /// The caller holds the lease, and has settled any leftover. Unless it loses the lease, it must call `settle`.
    pub fn begin(
        tree: &Tree,
        install: &InstallId,
        module: &ModuleName,
        placement: Placement,
        modes: Modes,
    ) -> Result<Self> {
        let journal = Journal {
            format: Journal::FORMAT,
            install: install.clone(),
            module: module.clone(),
            modules: Some(tree.modules.clone()),
            suffix: tree.suffix.clone(),
            moved_to: tree.moved_to(install),
            placement,
            had_install: is_present(&tree.installdir(install)),
            keeps_previous: false,
            allows_rollback: false,
            is_rollback: false,
            drafts: Vec::new(),
            commit: None,
        };
        let state = if placement == Placement::Existing { tree.module_state() } else { tree.state() };
        let transaction = Self::from_journal(tree, journal, Journal::path(&state, install), modes);
        transaction.write_journal(false).map(|()| transaction)
    }

    pub(super) fn from_journal(tree: &Tree, journal: Journal, journal_path: PathBuf, modes: Modes) -> Self {
        let installdir = journal.moved_to.clone().unwrap_or_else(|| tree.installdir(&journal.install));
        let modules = journal.modules.clone().unwrap_or_else(|| tree.modules.clone());
        let tree = Tree { modules, suffix: journal.suffix.clone(), ..tree.clone() };
        Self { tree, journal, journal_path, installdir, modes }
    }

    fn write_journal(&self, durable: bool) -> Result<()> {
        self.journal.write(&self.journal_path, self.modes, durable)
    }

    /// Makes room for the new install, starting from an unfinished one if `resume` allows it.
    pub fn open(&self, resume: bool, reporter: &dyn Reporter) -> Result<()> {
        if self.journal.placement == Placement::Existing {
            return Ok(());
        }
        self.modes.make_folders(self.installdir.parent().unwrap_or(&self.installdir))?;
        if self.journal.placement == Placement::InPlace {
            self.module_files().iter().try_for_each(|file| rename_if_present(file, &beside(file, "old")))?;
            rename_if_present(&self.installdir, &self.beside("old"))?;
        }
        let unfinished = self.beside("unfinished");
        // A colleague's files could not be given their modes.
        if resume && super::permissions::is_mine(&unfinished) {
            rename_if_present(&unfinished, &self.folder())?;
        }
        [unfinished, self.holder().folder].iter().try_for_each(|path| discard(path, reporter))?;
        [self.folder(), self.installdir.clone()].iter().try_for_each(|path| fs::create_dir_all(path).on("create", path))
    }

    /// Where the new install's files are, seen from outside the build.
    pub fn folder(&self) -> PathBuf {
        if self.journal.placement == Placement::Staged { self.beside("new") } else { self.installdir.clone() }
    }

    /// What holds the new install while a build sees it through a mount. It is not made yet.
    pub fn holder(&self) -> Holder {
        Holder::of(&self.installdir)
    }

    /// Where the old install is for now.
    pub fn previous(&self) -> Option<PathBuf> {
        let moved = self.journal.placement == Placement::InPlace;
        self.journal.had_install.then(|| if moved { self.beside("old") } else { self.installdir.clone() })
    }

    /// To be called before `commit`.
    pub fn keep_previous(&mut self) {
        self.journal.keeps_previous = true;
    }

    /// To be called before `commit`.
    pub(super) fn allow_rollback(&mut self) {
        self.journal.allows_rollback = true;
    }

    /// In place of `open`: the install that the last rebuild replaced is to be the new one.
    pub(super) fn open_previous(&mut self) -> Result<()> {
        self.journal.is_rollback = true;
        self.write_journal(true)?;
        fs::rename(self.beside(PREVIOUS), self.folder()).on("move", self.beside(PREVIOUS))
    }

    /// Decides for the new install. All that is slow or needs disk space is done first, and then `may_commit` is asked.
    pub fn commit(&mut self, changes: Vec<Change>, may_commit: impl FnOnce() -> Result<()>) -> Result<()> {
        let new = self.journal.placement != Placement::Existing;
        let receipt =
            new.then(|| known_by(&self.folder()).ok_or(ErrorKind::NotFound).on("read", self.folder())).transpose()?;
        self.journal.drafts = changes.iter().filter_map(Change::drafted).map(Path::to_owned).collect();
        self.write_journal(false)?;
        changes.iter().try_for_each(|change| change.draft(self.modes))?;
        let replaces = new && self.journal.had_install;
        if replaces {
            // Otherwise a power cut could leave neither the old files nor the new.
            for folder in [&self.folder(), &self.tree.modules] {
                File::open(folder).and_then(|open| Ok(rustix::fs::syncfs(open)?)).on("write to disk", folder)?;
            }
        }
        may_commit()?;
        let removed = |change| if let Change::Remove(path) = change { Some(path) } else { None };
        self.journal.commit = Some(Commit { receipt, remove: changes.into_iter().filter_map(removed).collect() });
        self.write_journal(replaces).inspect_err(|_| self.journal.commit = None)
    }

    /// Completes the transaction if it was committed, and undoes it if not. What cannot be cleared away fails nothing.
    pub fn settle(mut self, reporter: &dyn Reporter) -> Result<()> {
        if self.journal.placement != Placement::Existing {
            // A colleague's cannot be moved, and then there is nothing to resume.
            let _ = self.holder().give_back(&self.beside("new"));
            discard(&self.holder().folder, reporter)?;
        }
        let swapped = self.journal.commit.as_ref().map_or(Ok(()), |commit| self.swap(commit));
        if swapped.is_err() {
            self.journal.commit = None;
            self.write_journal(false)?;
        }
        match &self.journal.commit {
            Some(commit) => self.complete(commit, reporter)?,
            None => self.undo()?,
        }
        for file in self.module_files().iter().chain(&self.journal.drafts) {
            ["old", "new"].iter().try_for_each(|role| discard(&beside(file, role), reporter))?;
            remove_empty_parent(file);
        }
        if self.journal.placement != Placement::Existing {
            discard(&self.beside("new"), reporter)?;
            remove_empty_parent(&self.installdir);
        }
        remove_all(&beside(&self.journal_path, "new")).and_then(|()| remove_all(&self.journal_path)).and(swapped)
    }

    /// Puts the new install at the real path, unless it is there. If this fails, the old one is.
    fn swap(&self, commit: &Commit) -> Result<()> {
        let is_new = |folder: &Path| known_by(folder) == commit.receipt;
        let (new, old) = (self.beside("new"), self.beside("old"));
        if commit.receipt.is_none() || is_new(&self.installdir) {
            return Ok(());
        }
        if !is_new(&new) {
            return Err(ErrorKind::NotFound).on("find the new install", &new);
        }
        if rustix::fs::renameat_with(CWD, &new, CWD, &self.installdir, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
        rename_if_present(&self.installdir, &old)?;
        fs::rename(&new, &self.installdir).on("move into place", &new).inspect_err(|_| {
            let _ = fs::rename(&old, &self.installdir);
        })
    }

    fn complete(&self, commit: &Commit, reporter: &dyn Reporter) -> Result<()> {
        self.journal.drafts.iter().try_for_each(|path| rename_if_present(&beside(path, "new"), path))?;
        for path in &commit.remove {
            discard(path, reporter)?;
            remove_empty_parent(path);
        }
        if commit.receipt.is_some() {
            // After an exchange, the old install has the new one's former name.
            for old in ["new", "old"].map(|role| self.beside(role)) {
                if self.journal.keeps_previous && !list(&old).is_empty() {
                    keep_whole(&old, &self.installdir, reporter)?;
                }
                retire_to(
                    &old,
                    &self.installdir,
                    self.journal.allows_rollback.then(|| self.beside(PREVIOUS)),
                    reporter,
                )?;
            }
        }
        Ok(())
    }

    fn undo(&self) -> Result<()> {
        let Journal { placement, had_install, .. } = self.journal;
        let (new, old) = (self.beside("new"), self.beside("old"));
        match placement {
            Placement::Existing => return Ok(()),
            Placement::InPlace => {
                if !had_install || is_present(&old) {
                    rename_if_present(&self.installdir, &new)?;
                    rename_if_present(&old, &self.installdir)?;
                }
                self.module_files().iter().try_for_each(|file| rename_if_present(&beside(file, "old"), file))?;
            }
            // Only the empty folder that `open` made can be there.
            Placement::Staged if !had_install => drop(fs::remove_dir(&self.installdir)),
            Placement::Staged if !is_present(&self.installdir) => rename_if_present(&old, &self.installdir)?,
            Placement::Staged => {}
        }
        if self.journal.is_rollback {
            return rename_if_present(&new, &self.beside(PREVIOUS));
        }
        if !new.is_symlink() && new.join(PROGRESS).is_file() {
            fs::rename(&new, self.beside("unfinished")).on("keep", &new)?;
        }
        Ok(())
    }

    fn beside(&self, role: &str) -> PathBuf {
        beside(&self.installdir, role)
    }

    fn module_files(&self) -> [PathBuf; 2] {
        SYNTAXES.map(|syntax| self.tree.module_file(&self.journal.module, syntax))
    }
}

impl Tree {
    /// Where an install is that someone moved, to a larger disk perhaps, and left a link to. A link to any other
    /// folder, such as another version or another tree's install, is only a name, and nothing is changed through it.
    pub fn moved_to(&self, install: &InstallId) -> Option<PathBuf> {
        let link = Some(self.installdir(install)).filter(|link| link.is_symlink() && !Receipt::is_for_link(link))?;
        let receipt = Receipt::load(&link).ok()?.whole()?;
        let was_made_here = receipt.installdir.parent().zip(link.parent()).is_some_and(|(a, b)| is_same_folder(a, b));
        link.canonicalize().ok().filter(|_| receipt.install == *install && was_made_here)
    }
}
