//! Finding the install of an older target that a job can share.

use super::key;
use super::verdict::Verdict;
use crate::arch::Target;
use crate::build::Task;
use crate::checksum::sha256_file;
use crate::description::Description;
use crate::error::{Error, Result};
use crate::store::{Edge, Manifest, Need, Receipt, SharedFrom, Tree};

/// The trees of older targets whose install of this name may be shared, the oldest first.
pub fn offers(task: &Task) -> Vec<Tree> {
    let Task { job, goal, options, .. } = task;
    let starts_empty = !job.recipe.param("keeppreviousinstall").is_true();
    if !goal.may_be_shared(options) || !starts_empty || !job.is_for_a_cpu() {
        return Vec::new();
    }
    let ranked = |tree: Tree| {
        let cpu = Target::named(tree.cpu.as_ref()?).ok().filter(|cpu| cpu.is_older_than(&job.target))?;
        offer(task, &tree).map(|_| (cpu.rank(), tree))
    };
    let mut offers = Vec::from_iter(job.tree.other_cpus().into_iter().filter_map(ranked));
    offers.sort_by_key(|(rank, _)| *rank);
    offers.into_iter().map(|(_, tree)| tree).collect()
}

/// With its key.
fn offer(task: &Task, tree: &Tree) -> Option<(Receipt, String)> {
    let installdir = tree.installdir(&task.job.install);
    let receipt = Receipt::read(&installdir).ok()??;
    let Verdict::Shareable { key } = Verdict::of(&receipt)? else { return None };
    let is_original = receipt.shared_from.is_none() && receipt.installdir == installdir;
    (is_original && receipt.shortcuts.is_empty()).then_some((receipt, key))
}

/// The first of `offers` that is just what the job would build. The caller's lease holds them still.
pub fn choose(task: &Task, offers: &[Tree]) -> Option<SharedFrom> {
    let (job, own_key) = (&task.job, offers.first().map(|_| key::of(task))?);
    let replaced = Receipt::read(&job.installdir()).ok().flatten().and_then(|old| old.published_at);
    let must_be_new = job.must_compile();
    offers.iter().find_map(|tree| {
        let (receipt, _) = offer(task, tree).filter(|(_, key)| *key == own_key)?;
        // Whoever asks for a rebuild wants one, if not for this target then for the older.
        let is_new_enough = !must_be_new || task.sharing.follows && receipt.published_at > replaced;
        let Receipt { target, installdir, name, version, module, install, .. } = receipt;
        Manifest::verify(&installdir).ok().filter(|files| is_new_enough && files.is_whole())?;
        let (install, elsewhere) = (Some(install), Some(tree.all_modules()));
        let module = Need { edge: Edge::Run, name, version, module, install, fingerprint: None, elsewhere };
        let receipt = sha256_file(&Receipt::path(&installdir)).ok()?;
        Some(SharedFrom { target, installdir, module, receipt })
    })
}

/// The steps of a build may add to its module. Where they did, the easyblocks now say something else than they did then.
pub fn expect_alike(task: &Task, from: &SharedFrom, own: &Description) -> Result<()> {
    let theirs = Receipt::read(&from.installdir)?.ok_or_else(|| Error::new("the install to be shared is gone"))?;
    task.expect_eulas_of(&theirs)?;
    let plain = |Description { environment, alias_of, module, .. }: &Description| {
        let text = serde_json::json!((environment, alias_of, &module.lua_footer, &module.tcl_footer)).to_string();
        key::without_folder(&key::without_folder(&text, from.software()), &task.job.tree.software)
    };
    match plain(own) == plain(&theirs.description()) {
        true => Ok(()),
        false => Err(Error::new(format!("its module would differ from that for {}", from.target))),
    }
}
