//! Finding the recipe of an install again, and noticing when another has been put in front of it.

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::{Catalog, Node, Provenance};
use crate::checksum::sha256;
use crate::error::{Error, Exit, Result};
use crate::recipe::{Origin, Recipe};
use crate::store::{Found, ModuleRecord};

/// A recipe, and the folders that its module opens.
pub(super) type Reloaded = Option<(Arc<Recipe>, Vec<String>)>;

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
    pub(super) fn reload(&self, node: &Node) -> Result<Reloaded> {
        let Some((found, record)) = node.found.as_ref().and_then(|found| Some((found, found.record()?))) else {
            return Ok(None);
        };
        let is_there = matches!(record.recipe, Origin::File(_)) && record.recipe.exists();
        let origin = self.replacement(found, record).or_else(|| is_there.then(|| record.recipe.clone()));
        let Some(origin) = origin.or_else(|| self.source.search.find(&record.name, &stem(&record.recipe))) else {
            return Ok(None);
        };
        let recipe = self.load_as_tried(&origin, &node.choices.attempt)?;
        let opens = self.opens(&recipe, node.choices.naming)?;
        Ok((recipe.install_id() == record.install).then_some((recipe, opens)))
    }

    /// The recipe that the command's own folders give, unless the install was made from another on purpose.
    fn replacement(&self, found: &Found, record: &ModuleRecord) -> Option<Origin> {
        let (then, search) = (Provenance::of(record), self.source.given.as_ref().unwrap_or(&self.source.search));
        let own_stem = format!("{}-{}", record.name, record.install.full_version());
        // Under `--try-*`, the file is named for another install.
        let stem = if then.choices.attempt == Default::default() { own_stem } else { stem(&record.recipe) };
        let first = search.find(&record.name, &stem).filter(|first| matches!(first, Origin::File(_)))?;
        let was_passed_over = match &then.passed_over {
            _ if first == record.recipe => false,
            Some(passed_over) => marks(&first).iter().any(|mark| passed_over.contains(mark)),
            // All that is known is whether a search could have found it then.
            None => {
                let built = found.ours().and_then(|ours| humantime::parse_rfc3339(&ours.receipt.installed_at).ok());
                let changed = first.path().metadata().ok()?.ctime().try_into().ok().map(Duration::from_secs)?;
                then.folders.iter().any(|folder| first.path().starts_with(folder))
                    && built.is_none_or(|built| SystemTime::UNIX_EPOCH + changed <= built)
            }
        };
        (!was_passed_over).then_some(first)
    }
}

impl Node {
    pub(super) fn take_up(&mut self, reloaded: Result<Reloaded>) {
        match reloaded {
            Ok(Some((recipe, opens))) => (self.recipe, self.opens) = (Some(recipe), opens),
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
