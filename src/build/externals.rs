//! Makes the software in an external module look to easyblocks like a dependency that ebb installed.

use super::loaded::Loaded;
use crate::env::{Env, variable_suffix};
use crate::plan::Job;
use crate::recipe::External;
use crate::store::Edge;

/// How modules name the variables for a folder and a version, around the software's name.
const USUAL_VARIABLES: [(&str, &[&str]); 2] =
    [("CRAY_", &["PREFIX", "PREFIX_DIR", "DIR", "ROOT"]), ("", &["PREFIX", "DIR", "ROOT", "HOME"])];

/// Sets `EBROOT*` and `EBVERSION*` in `env`, where the job's external modules of these kinds are loaded.
pub fn introduce(job: &Job, edges: &[Edge], env: &mut Env) -> Vec<(String, Loaded)> {
    let mut all = Vec::new();
    for need in job.dependencies.iter().filter(|need| need.install.is_none() && edges.contains(&need.edge)) {
        let module = &need.module.short;
        let External { names, versions, prefix, .. } = completed(module, job.recipe.externals.get(module), env);
        let root = prefix.map(|prefix| {
            let (first, rest) = prefix.split_at(prefix.find('/').unwrap_or(prefix.len()));
            env.get(first).map_or(prefix.clone(), |folder| [folder, rest].concat())
        });
        for (at, name) in names.into_iter().enumerate() {
            let version = versions.get(at).map(|version| env.get(version).unwrap_or(version).to_owned());
            for (kind, value) in [("EBROOT", &root), ("EBVERSION", &version)] {
                value.iter().for_each(|value| env.set(format!("{kind}{}", variable_suffix(&name)), value));
            }
            let Some(root) = root.clone() else { continue };
            let (version, module, build_only) = (version.unwrap_or_default(), module.clone(), need.edge == Edge::Build);
            all.push((name, Loaded { root, version, module, direct: true, build_only, toolchain: false }));
        }
    }
    all
}

/// Fills in what is not known from the variables that the module has set.
fn completed(module: &str, known: Option<&External>, env: &Env) -> External {
    let (mut known, bare) = (known.cloned().unwrap_or_default(), module.split('/').next().unwrap_or_default());
    let name = known.names.first().map_or(bare.trim_start_matches("cray-"), String::as_str).to_owned();
    let stems = [&*name, bare].map(|name| variable_suffix(&name.replace('-', "_")));
    let pairs = stems.iter().flat_map(|stem| {
        USUAL_VARIABLES.iter().flat_map(move |(start, ends)| {
            ends.iter().map(move |end| (format!("{start}{stem}_{end}"), format!("{start}{stem}_VERSION")))
        })
    });
    let is_set = |(folder, version): &(String, String)| env.get(folder).and(env.get(version)).is_some();
    if let Some((folder, version)) = pairs.into_iter().find(is_set) {
        known.names.extend(known.names.is_empty().then_some(name));
        known.prefix.get_or_insert(folder);
        known.versions.resize(known.names.len(), version);
    }
    known
}
