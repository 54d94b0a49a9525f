//! What each piece of a build is made from, to tell which pieces of an earlier run still hold.

use std::collections::HashMap;

use serde_json::json;

use crate::build::Task;
use crate::build::dependencies::Dependencies;
use crate::checksum::sha256;
use crate::easyblock::Library;
use crate::error::Result;
use crate::recipe::Component;

/// These shape no file, so they can be mended without building anything again.
const ONLY_FOR_CHECKS: [&str; 9] = [
    "cpu_dispatch",
    "enhance_sanity_check",
    "exts_filter",
    "optional_libraries",
    "sanity_check_all_components",
    "sanity_check_commands",
    "sanity_check_components",
    "sanity_check_paths",
    "tests",
];
/// The main package uses these after its extensions.
const FOR_POSTPROC: [&str; 2] = ["postinstallcmds", "postinstallmsgs"];

pub struct Fingerprints {
    /// The main package, its components, its dependencies and the settings.
    pub base: String,
    pub extensions: Vec<String>,
    pub postproc: String,
}

impl Fingerprints {
    pub fn of(task: &Task, library: &Library, dependencies: &Dependencies) -> Result<Self> {
        let (job, options, mut seen) = (&task.job, &task.options, HashMap::new());
        let hash = |(index, part): (usize, &Component)| {
            let counts = |name: &str| !ONLY_FOR_CHECKS.contains(&name) && (index > 0 || !FOR_POSTPROC.contains(&name));
            let params: Vec<_> = part.params.iter().filter(|(name, _)| counts(name)).collect();
            let files = task.files.get(index).into_iter().flat_map(|files| files.sources.iter().chain(&files.patches));
            let files: Vec<_> = files.map(|file| &file.sha256).collect();
            let actions: Vec<_> = part.patches.iter().map(|patch| (&patch.action, patch.post_install)).collect();
            let placing: Vec<_> = part.sources.iter().map(|it| (&it.extract_cmd, &it.extract_into)).collect();
            let easyblock = (&part.easyblock, &library.identity_of(library.require(&part.easyblock)?).inputs);
            let hash =
                sha256(json!((&part.name, &part.version, params, files, actions, placing, easyblock)).to_string());
            // A recipe may list an extension twice, to build it again once others are there.
            let repeat = *seen.entry(hash.clone()).and_modify(|count| *count += 1).or_insert(0);
            Ok(format!("{hash}-{repeat}"))
        };
        let mut hashes: Vec<String> = job.recipe.parts().enumerate().map(hash).collect::<Result<_>>()?;
        let extensions = hashes.split_off(1 + job.recipe.components.len());
        let base = json!({
            "parts": hashes,
            "dependencies": (&job.dependencies, &dependencies.hashes),
            "toolchain": (&job.recipe.toolchain, &library.toolchain_identity()?.inputs),
            "target": (&job.target, task.drops_cpu_flags),
            "hooks": options.hooks.as_ref().map(|hooks| &hooks.text),
            "settings": (options.rpath, &options.cuda_compute_capabilities, &options.easyblock_settings),
            "variables": (&options.filter_env_vars, &options.pass_env_vars),
        });
        let postproc = json!(FOR_POSTPROC.map(|name| job.recipe.param(name)));
        Ok(Self { base: sha256(base.to_string()), extensions, postproc: sha256(postproc.to_string()) })
    }
}
