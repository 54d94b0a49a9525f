//! Putting installs into the cache.

use std::collections::BTreeSet;
use std::io::Seek;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::entry::{Key, Manifest};
use super::shared::{Cache, Trouble};
use super::store::Store;
use crate::access::Readers;
use crate::archive::{self, Compression, Encoder};
use crate::checksum::Digests;
use crate::error::{Error, OnPath, Result};
use crate::event::Reporter;
use crate::plan::{Job, Node};
use crate::recipe::ModuleName;
use crate::store::{self, Found, Receipt, State, Tree, shortcut};

/// An install to be pushed.
pub struct Offer<'a> {
    pub tree: &'a Tree,
    pub module: &'a ModuleName,
    pub wanted: Wanted,
}

/// Decides whether it is a failure if the install is of a kind that the cache does not take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    ByName,
    WithItsTree,
    AsDependency,
}

enum Pushed {
    Now,
    Already,
    /// No entry could say truly what it is.
    Unfit(Error),
    /// This cache could not keep it closed.
    Restricted(Error),
}

impl Cache {
    /// Pushes what the job has just installed. Without `--push` it does nothing. `push_all` tells of a failure again.
    pub fn push(&self, job: &Job, reporter: &dyn Reporter) {
        let offer = Offer { tree: &job.tree, module: &job.module, wanted: Wanted::AsDependency };
        match self.offer(&offer, job.from_source, reporter) {
            Err(error) if self.down.get().is_none() => reporter.warn(format!("{} was not pushed: {error}", job.module)),
            _ => {}
        }
    }

    /// Pushes those of the nodes' modules that are installed by now.
    pub fn push_installed(&self, nodes: &[&Node], reporter: &dyn Reporter) -> Result<()> {
        let wanted = |node: &Node| if node.requested { Wanted::ByName } else { Wanted::AsDependency };
        for node in nodes.iter().filter(|node| self.pushes && node.requested && node.installed) {
            if node.tree.look_up_own(&node.module, None).is_none() {
                let error = Error::new("it lies in another tree").help("push it with that tree's --prefix and --arch");
                self.seen().unpushed.insert(node.module.to_string(), error);
            }
        }
        let offers = nodes.iter().map(|node| Offer { tree: &node.tree, module: &node.module, wanted: wanted(node) });
        self.push_all(&offers.collect::<Vec<_>>(), reporter)
    }

    /// Pushes those that the cache lacks. It fails if any push of this run has failed.
    pub fn push_all(&self, offers: &[Offer<'_>], reporter: &dyn Reporter) -> Result<()> {
        offers.par_iter().for_each(|offer| match self.offer(offer, false, reporter) {
            Ok(Pushed::Unfit(why) | Pushed::Restricted(why)) => {
                reporter.note(format!("left {} out of the cache: {}", offer.module, why.message))
            }
            Ok(Pushed::Now | Pushed::Already) | Err(_) => {}
        });
        let unpushed = std::mem::take(&mut self.seen().unpushed);
        let what = match unpushed.len() {
            0 => return Ok(()),
            1 => "1 install was".to_owned(),
            count => format!("{count} installs were"),
        };
        let causes = unpushed.iter().map(|(install, error)| format!("{install}: {}", error.message));
        let ways_out: BTreeSet<&String> = unpushed.values().flat_map(|error| &error.help).collect();
        let error = Error::new(format!("{what} not pushed to {}", self.store)).details(causes);
        Err(ways_out.into_iter().fold(error, Error::help).help("the same command pushes them once that is mended"))
    }

    /// Remembers a failure.
    fn offer(&self, offer: &Offer<'_>, replace: bool, reporter: &dyn Reporter) -> Result<Pushed> {
        let Offer { tree, module, wanted } = *offer;
        let Some(found) = self.pushes.then(|| tree.look_up_own(module, None)).flatten() else {
            return Ok(Pushed::Already);
        };
        let outcome = self.push_new(tree, found, replace, reporter).and_then(|pushed| match pushed {
            Pushed::Unfit(why) if wanted != Wanted::AsDependency => Err(why),
            Pushed::Restricted(why) if wanted == Wanted::ByName => Err(why),
            other => Ok(other),
        });
        match &outcome {
            Ok(Pushed::Now) => reporter.note(format!("pushed {module} to {}", self.store)),
            Ok(_) => {}
            Err(error) => {
                if self.store.has_stalled() {
                    self.give_up(error, reporter);
                }
                let install = format!("{module} in {}", tree.software.display());
                self.seen().unpushed.entry(install).or_insert_with(|| error.clone());
            }
        }
        outcome
    }

    /// The key is made from the receipt, which says what the install was made from, and on what system.
    fn push_new(&self, tree: &Tree, found: Found, replace: bool, reporter: &dyn Reporter) -> Result<Pushed> {
        let unfit = |why: String| Ok(Pushed::Unfit(Error::new(why).help("--rebuild it")));
        let receipt = match found.state {
            State::Ours(installed) => installed.receipt,
            State::Foreign => return unfit("ebb did not install it here".into()),
            State::Damaged { why, .. } => return Err(Error::new(why).help("--rebuild it")),
            State::Unreadable(error) => return Err(error),
        };
        if receipt.installdir != tree.installdir(&receipt.install) {
            let error = Error::new(format!("it was built for {}", receipt.installdir.display()));
            return Ok(Pushed::Unfit(error.help("push it with the prefix that it was built with")));
        }
        if let Some(why) = receipt.shortcuts.iter().find(|why| !shortcut::BY_OPTION.contains(&why.as_str())) {
            return unfit(why.clone());
        }
        let Some(platform) = &receipt.platform else {
            let is_there = self.has(&Key::new(&receipt.inputs, &self.platform, tree, &receipt.install), reporter)?;
            return if is_there {
                Ok(Pushed::Already)
            } else {
                unfit("its receipt does not name the system that built it".into())
            };
        };
        if let (Some(group), Store::Http(_)) = (&receipt.group, &self.store) {
            let error = Error::new(format!("it is closed to the group {group}, and a server knows no groups"));
            return Ok(Pushed::Restricted(error.help("push restricted software to a cache in a folder")));
        }
        let key = Key::new(&receipt.inputs, platform, tree, &receipt.install);
        let key = key.with(receipt.group.as_deref(), &receipt.shortcuts);
        if !self.seen().offered.insert(key.digest.clone()) {
            return Ok(Pushed::Already);
        }
        let is_there = self.has(&key, reporter)? && !replace && !self.seen().rejected.contains(&key.digest);
        if !is_there {
            self.upload(&key, tree, &receipt)?;
        }
        self.list_in_index(&key)?;
        Ok(if is_there { Pushed::Already } else { Pushed::Now })
    }

    fn has(&self, key: &Key, reporter: &dyn Reporter) -> Result<bool> {
        match self.manifest(key).and_then(|found| found.map(|one| self.check_archive(key, &one)).transpose()) {
            Ok(found) => Ok(found.is_some()),
            Err(Trouble::Rejected(_)) => Ok(false),
            Err(Trouble::Unreachable(error)) => {
                self.give_up(&error, reporter);
                Err(error)
            }
        }
    }

    fn upload(&self, key: &Key, tree: &Tree, receipt: &Receipt) -> Result<()> {
        let (installdir, mut packed) = (tree.installdir(&receipt.install), self.scratch.unnamed()?);
        let readers = receipt.readers()?;
        // A signature says that these inputs gave these files, and no others.
        let mut paths = store::Manifest::verified_paths(&installdir)?;
        let (name, of_link) = (Receipt::path("".as_ref()), Receipt::path_for_link(&installdir));
        let instead =
            Receipt::is_for_link(&installdir).then(|| std::fs::read(&of_link).on("read", &of_link)).transpose()?;
        paths.retain(|path| instead.is_none() || *path != name);
        let mut encoder = Encoder::new(Compression::Zstd, &packed).on("pack", &installdir)?;
        archive::pack_folder(&installdir, |path| paths.contains(path), instead.map(|text| (name, text)), &mut encoder)?;
        encoder.finish().on("pack", &installdir)?;
        if Receipt::read(&installdir)?.as_ref() != Some(receipt) {
            return Err(Error::new("another run rebuilt it meanwhile"));
        }

        let digests = packed.rewind().and_then(|()| Digests::of(&packed, [])).on("pack", &installdir)?;
        let size = packed.stream_position().and_then(|size| packed.rewind().map(|()| size)).on("pack", &installdir)?;
        let manifest = Manifest::new(key, digests.sha256().to_owned(), size);
        let name = key.manifest_name(&key.digest);
        let text = serde_json::to_string_pretty(&manifest).on("write", &name)? + "\n";
        self.store.write(&key.archive_name(&manifest), packed, size, &readers)?;
        self.store.write_text(&key.signature_name(&manifest), self.keys.sign(text.as_bytes(), &name)?, &readers)?;
        self.store.write_text(&name, text, &readers)
    }

    /// Another run may write the index at the same moment, so it is read back.
    fn list_in_index(&self, key: &Key) -> Result<()> {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        for _ in 0..4 {
            let (mut index, name) = (self.index(key)?, key.index_name());
            if index.keys.contains(&key.digest) {
                break;
            }
            index.keys.push(key.digest.clone());
            self.store.write_text(&name, serde_json::to_string_pretty(&index).on("write", &name)?, &Readers::All)?;
        }
        Ok(())
    }
}
