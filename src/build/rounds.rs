//! `multi_deps`, and lists of lists of build dependencies: one install, built once with each set of dependencies.

use std::sync::Arc;

use super::task::Task;
use crate::plan::Job;
use crate::recipe::{Dependency, ModuleName, Value};
use crate::store::{Edge, Need};

/// One of the builds of a job that has several.
pub struct Round {
    /// From 0.
    pub number: usize,
    pub whole: Arc<Task>,
}

impl Round {
    /// `None` for a job that ebb builds once, or not at all.
    pub fn first(task: &Task) -> Option<Self> {
        let recipe = &task.job.recipe;
        (!recipe.rounds.is_empty() && recipe.handover.is_none()).then(|| Self { number: 0, whole: task.clone().into() })
    }

    pub fn later(&self) -> impl Iterator<Item = Self> {
        (self.number + 1..self.whole.job.recipe.rounds.len()).map(|number| Self { number, whole: self.whole.clone() })
    }

    /// The task with this round's dependencies alone. Its `multi_deps` are loaded for the checks too.
    pub fn task(&self) -> Task {
        let (whole, mut task) = (&self.whole.job, Task::clone(&self.whole));
        let own = &whole.recipe.rounds[self.number];
        let modules: Vec<&ModuleName> = own.iter().filter_map(|one| need_of(whole, one)).map(|it| &it.module).collect();
        let is_others = |need: &mut Need| need.edge == Edge::Build && !modules.contains(&&need.module);
        let others: Vec<Need> = task.job.dependencies.extract_if(.., is_others).collect();
        task.stand_ins.retain(|absent| others.iter().all(|other| other.module.short != absent.module));
        let multi = task.job.dependencies.iter_mut().filter(|need| whole.recipe.is_multi_dependency(&need.name));
        multi.for_each(|need| need.edge = Edge::Run);
        Arc::make_mut(&mut task.job.recipe).dependencies.retain(|one| !one.is_build_only() || own.contains(one));
        task
    }

    /// For each of the `multi_deps`, the modules that will do; the first is the default.
    pub fn alternatives(&self) -> Vec<Vec<String>> {
        let job = &self.whole.job;
        let modules = |name: &String| {
            let named = job.recipe.rounds.iter().filter_map(|round| round.iter().find(|one| one.name() == name));
            named.filter_map(|one| Some(need_of(job, one)?.module.short.clone())).collect::<Vec<_>>()
        };
        let names = job.recipe.param("multi_deps").as_dict().into_iter().flat_map(|all| all.keys());
        let loads_one = *job.recipe.param("multi_deps_load_default") != Value::Bool(false);
        names.map(modules).filter(|modules| loads_one && !modules.is_empty()).collect()
    }
}

/// `None` for one that is filtered out.
fn need_of<'a>(job: &'a Job, dependency: &Dependency) -> Option<&'a Need> {
    let fits = |need: &&Need| match (dependency.package(), &need.install) {
        (Some(package), Some(install)) => {
            (&need.name, &need.version) == (&package.name, &package.version)
                && install.full_version().ends_with(&package.versionsuffix)
        }
        (None, None) => need.module.short == dependency.name(),
        _ => false,
    };
    job.dependencies.iter().filter(fits).min_by_key(|need| need.install.as_ref().map(|install| install.as_str().len()))
}
