//! Waiting for the lease that a job needs.

use std::collections::BTreeSet;

use super::Worker;
use crate::build::footing::Closure;
use crate::build::relay::Parent;
use crate::build::{Goal, Task, footing};
use crate::error::Result;
use crate::event::{Event, Reporter};
use crate::store::{self, Claim, Lease, Placement, Receipt, Tree, shared};

impl Worker {
    /// Waits for the lease on the install, on all that it is built with, on the installs in `offers` that it may share,
    /// and on those that share it. Also gives what the job loads. `None` if another run did the job.
    pub(super) fn take_turn(&self, offers: &[Tree]) -> Result<Option<(Lease, Closure)>> {
        let Task { job, goal, options, .. } = &self.task;
        let built_at = || Receipt::read(&job.installdir()).ok().flatten().map(|one| (one.installed_at, one.hash));
        let before = built_at();
        let done_by_another = || {
            let same_build_is_new = || {
                built_at().is_some_and(|now| now.1 == job.inputs.digest() && Some(now) != before)
                // The other run may have written another module of the same install.
                && job.look_up().is_some_and(|found| found.record().is_some_and(|it| it.install_hash == job.inputs.digest()))
            };
            matches!(goal, Goal::Install | Goal::Restore { .. })
                && job.is_installed()
                && (!(job.rebuild || options.only_missing_extensions) || same_build_is_new())
        };
        let [files, module] = Claim::for_install(&job.tree, &job.install);
        let own = match self.placement() {
            Placement::Existing => [Claim::using(&job.tree.software, &job.install), module],
            _ => [files, module],
        };
        let mut used = BTreeSet::from_iter(offers.iter().map(|tree| (tree.software.clone(), job.install.clone())));
        let sharers = || match self.placement() {
            Placement::Existing => Vec::new(),
            _ => shared::sharers(&job.tree, &job.install),
        };
        used.extend(footing::installs_on_record(job));
        loop {
            let sharers_before = sharers();
            let others =
                used.iter().filter(|(software, install)| (software, install) != (&job.tree.software, &job.install));
            let claims = others.map(|(software, install)| Claim::using(software, install)).chain(own.clone());
            let claims = Vec::from_iter(claims.chain(shared::claims(&sharers_before, &job.install)));
            let Some(lease) = self.wait_for(&claims, done_by_another)? else { return Ok(None) };
            // A dependency that was rebuilt meanwhile may load more than it did.
            let loaded = footing::closure(job);
            let now = footing::installs_of(job, &loaded);
            if now.is_subset(&used) && sharers() == sharers_before {
                store::settle_leftover(&job.tree, &job.install, self.modes, &Parent)?;
                return Ok((!done_by_another()).then_some((lease, loaded)));
            }
            used.extend(now);
        }
    }

    /// Waits for a lease, or until `needless` says that it is no longer wanted.
    pub(super) fn wait_for(&self, claims: &[Claim], needless: impl Fn() -> bool) -> Result<Option<Lease>> {
        let waiting = |holder: &str| Parent.report(Event::Waiting { holder: holder.to_owned() });
        let gives_up = || self.supervisor.check().is_err() || needless();
        let lease = Lease::wait_unless(claims, self.modes, self.run, waiting, gives_up)?;
        self.supervisor.check().map(|()| lease)
    }
}
