//! Finding the recipe of an install again, and noticing when another has been put in front of it.

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::{Attempt, Catalog, Node, Provenance};
use crate::checksum::sha256;
use crate::easybuild::Names;
use crate::error::{Error, Exit, Result};
use crate::recipe::{Origin, Recipe};
use crate::store::{Found, ModuleRecord};

pub(super) struct Reloaded {
    recipe: Arc<Recipe>,
    attempt: Attempt,
    names: Names,
    passed_over: Vec<String>,
}

/// What a recipe is known by, wherever it is moved and however it is edited: its path and its hash.
fn marks(origin: &Origin) -> Vec<String> {
    std::iter::once(origin.to_string()).chain(origin.read().ok().map(sha256)).collect()
}

fn stem(origin: &Origin) -> String {
    origin.path().file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

impl Catalog<'_> {
    /// The marks of the recipe that a search gives in place of `recipe`, which the user named.
    pub(super) fn passed_over(&self, recipe: &Recipe) -> Vec<String> {
        let own_stem = format!("{}-{}", recipe.main.name, recipe.full_version());
        let found = self.source.search.find(&recipe.main.name, &own_stem);
        found.filter(|found| *found != recipe.origin).as_ref().map(marks).unwrap_or_default()
    }

    /// Gives `None` if the recipe is gone, or now makes another install.
    pub(super) fn reload(&self, node: &Node) -> Result<Option<Reloaded>> {
        let Some((found, record)) = node.found.as_ref().and_then(|found| Some((found, found.record()?))) else {
            return Ok(None);
        };
        let (search, tried) = (self.source.given.as_ref().unwrap_or(&self.source.search), &node.choices.attempt);
        // Under `--try-*` the file was named for another install. One that is named for this needs no changes.
        let (own_stem, used_stem) =
            (format!("{}-{}", record.name, record.install.full_version()), stem(&record.recipe));
        let mut stems = vec![(&own_stem, if own_stem == used_stem { tried.clone() } else { Attempt::default() })];
        stems.extend((own_stem != used_stem && *tried != Attempt::default()).then(|| (&used_stem, tried.clone())));
        let (mut passed_over, mut chosen) = (Vec::new(), None);
        for (stem, attempt) in stems {
            match search.find(&record.name, stem).filter(|first| matches!(first, Origin::File(_))) {
                Some(first) if first != record.recipe && self.was_passed_over(&first, found, record) => {
                    passed_over.extend(marks(&first));
                }
                Some(first) => chosen = chosen.or(Some((first, attempt))),
                None => {}
            }
        }
        let is_there = matches!(record.recipe, Origin::File(_)) && record.recipe.exists();
        let as_before =
            || if is_there { Some(record.recipe.clone()) } else { self.source.search.find(&record.name, &used_stem) };
        let kept = || Some((Origin::File(found.kept_recipe().filter(|_| self.source.takes_kept)?), Attempt::default()));
        let Some((origin, attempt)) = chosen.or_else(|| Some((as_before()?, tried.clone()))).or_else(kept) else {
            return Ok(None);
        };
        let recipe = self.load_as_tried(&origin, &attempt)?;
        let names = self.names(&recipe, &node.choices.naming)?;
        passed_over
            .extend(node.passed_over.iter().filter(|mark| !passed_over.contains(mark)).cloned().collect::<Vec<_>>());
        Ok((recipe.install_id() == record.install).then_some(Reloaded { recipe, attempt, names, passed_over }))
    }

    /// Whether the install was made from another recipe than `first` on purpose.
    fn was_passed_over(&self, first: &Origin, found: &Found, record: &ModuleRecord) -> bool {
        let then = Provenance::of(record);
        let place = |origin: &Origin| then.folders.iter().position(|folder| origin.path().starts_with(folder));
        // It lay behind a folder of fixes that this command does not name.
        let was_behind = place(&record.recipe).is_some_and(|used| place(first) > Some(used))
            && record.recipe.exists()
            && self.source.given.as_ref().is_some_and(|given| !given.reaches(record.recipe.path()));
        was_behind
            || match &then.passed_over {
                Some(passed_over) => marks(first).iter().any(|mark| passed_over.contains(mark)),
                // All that is known is whether a search could have found it then.
                None => {
                    let built = found.ours().and_then(|ours| humantime::parse_rfc3339(&ours.receipt.installed_at).ok());
                    let changed = first.path().metadata().map_or(0, |meta| meta.ctime().unsigned_abs());
                    let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(changed);
                    place(first).is_some() && built.is_none_or(|built| changed <= built)
                }
            }
    }
}

impl Node {
    pub(super) fn take_up(&mut self, reloaded: Result<Option<Reloaded>>) {
        match reloaded {
            Ok(Some(Reloaded { recipe, attempt, names, passed_over })) => {
                (self.recipe, self.choices.attempt, self.passed_over) = (Some(recipe), attempt, passed_over);
                (self.opens, self.tops) = (names.opens, names.tops);
            }
            Ok(None) => self.problem = self.damage().map(|why| self.recipe_is_gone().detail(why)),
            Err(error) => self.problem = Some(error.within("recipe fails")),
        }
    }

    pub(super) fn recipe_is_gone(&self) -> Error {
        let recipe = self.found.as_ref().and_then(Found::record).map(|record| format!(" {}", record.recipe));
        Error::new(format!("cannot rebuild {}: its recipe{} was not found", self.module, recipe.unwrap_or_default()))
            .exit(Exit::RecipeNotFound)
            .help("name the folder of its recipe with --robot-paths; the install's easybuild folder has a copy")
    }
}
