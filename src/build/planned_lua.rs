//! The Lua that a job was planned with. Its builder reads a site's easyblocks anew, perhaps days later, and what it
//! made from edited ones would be recorded, and pushed, as made from the old.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::task::Task;
use crate::easyblock::Library;
use crate::error::{Error, Result};
use crate::store::Inputs;

/// The revision or hash of each easyblock and file, by its name among the inputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlannedLua(BTreeMap<String, String>);

impl PlannedLua {
    pub fn of(task: &Task, library: &Library) -> Result<Self> {
        let mut lua = library.toolchain_identity()?.inputs.clone();
        for part in task.job.recipe.parts() {
            if let Some(easyblock) = library.get(&part.easyblock)? {
                lua.extend(library.identity_of(easyblock).inputs.clone());
            }
        }
        // The task carries the hooks, but not the files that they load.
        if let Some(hooks) = &task.options.hooks {
            lua.extend(library.identity_of_lua(Inputs::HOOKS, hooks.text.as_bytes()).inputs);
        }
        Ok(Self(lua))
    }

    pub fn check_unchanged(&self, task: &Task) -> Result<()> {
        let (then, now) = (&self.0, Self::of(task, &Library::new(&task.options.easyblock_paths)?)?.0);
        let changed = now.keys().chain(then.keys()).filter(|name| now.get(*name) != then.get(*name));
        let changed: BTreeSet<String> = changed.cloned().collect();
        if changed.is_empty() {
            return Ok(());
        }
        Err(Error::new("its easyblocks have changed since it was planned").details(changed))
    }
}
