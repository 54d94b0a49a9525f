//! Which recipes belong into a GPU's tree: those that depend on CUDA, however indirectly.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::resolve::Resolved;
use super::{Catalog, Choices, Node};
use crate::recipe::Recipe;

/// These are the same for every GPU.
const TOOLKITS: [&str; 2] = ["CUDA", "CUDAcore"];
/// These bring a toolkit of their own.
const COMPILERS: [&str; 2] = ["NVHPC", "nvidia-compilers"];

impl Catalog<'_> {
    /// A recipe that does not load is reported where it is needed.
    pub fn depends_on_cuda(&self, recipe: &Arc<Recipe>, choices: &Choices) -> bool {
        let (mut pending, mut seen) = (vec![recipe.clone()], FxHashSet::default());
        while let Some(recipe) = pending.pop() {
            let (name, install) = (&*recipe.main.name, recipe.install_id());
            if TOOLKITS.contains(&name) || self.without_cuda.has(&install) || !seen.insert(install) {
                continue;
            }
            // A filtered CUDA is the system's, and is still built with.
            let external = recipe.externals.values().flat_map(|external| &external.names).map(String::as_str);
            let mut named = recipe
                .dependencies
                .iter()
                .map(|need| need.name().split('/').next().unwrap_or_default())
                .chain(external);
            if named.any(|name| TOOLKITS.iter().any(|it| it.eq_ignore_ascii_case(name))) || COMPILERS.contains(&name) {
                return true;
            }
            pending.extend(self.resolve(&recipe, choices).iter().flatten().filter_map(|need| self.recipe_of(need)));
        }
        seen.iter().for_each(|install| self.without_cuda.get(install, || ()));
        false
    }

    fn recipe_of(&self, need: &Resolved) -> Option<Arc<Recipe>> {
        self.recipe_needed(need, need.package.as_ref()?).ok()?
    }

    /// Whether this catalog is a GPU's, and the dependency belongs into the CPU's tree below it.
    pub(super) fn leaves_to_cpu(&self, user: &Node, need: &Resolved) -> bool {
        self.target.gpu().is_some()
            && self.tree.look_up_own(&need.module, need.install.as_ref()).is_none()
            && self.recipe_of(need).is_none_or(|recipe| !self.depends_on_cuda(&recipe, &user.choices))
    }
}
