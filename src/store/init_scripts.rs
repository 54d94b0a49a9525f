//! `init.sh` and `init.csh`, which stack the trees that the CPU can run. They need no ebb on the node.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Tree, folder_of_target, targets_below};
use crate::arch::{Target, X86_64};
use crate::error::{OnPath, Result};
use crate::event::Reporter;
use crate::files::{self, Modes, Stored};
use crate::process::quote;

/// The trees that runs have made so far.
#[derive(Serialize, Deserialize)]
struct Trees {
    format: u32,
    /// The folder for `MODULEPATH`, by target.
    modules: BTreeMap<String, PathBuf>,
    /// The folders in each that users start from, unless that is its top or `Core`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tops: Vec<String>,
}

const FORMAT: u32 = 1;

/// Adds `trees` to those that the scripts in `shared_root` choose from.
pub fn write(
    shared_root: &Path,
    trees: &[(&Target, &Tree)],
    tops: &[String],
    modes: Modes,
    reporter: &dyn Reporter,
) -> Result<()> {
    let state = shared_root.join(".ebb");
    modes.make_folders(&state)?;
    // A colleague's file may be closed for writing.
    let lock = state.join("trees.lock");
    let lock = File::options().create(true).append(true).open(&lock).or_else(|_| File::open(&lock));
    let _ = lock.as_ref().map(File::lock);

    let record = state.join("trees.json");
    let (recorded, recorded_tops) = match files::read_stored::<Trees>(&record, FORMAT, |same| same)? {
        Stored::Whole(trees) => (trees.modules, trees.tops),
        Stored::Absent => Default::default(),
        Stored::Damaged(error) => {
            let aside = record.with_added_extension("damaged");
            std::fs::rename(&record, &aside).on("set aside", &record)?;
            let lost = "init.sh forgets trees with an --installpath-modules of their own until ebb next runs on them";
            reporter.warn(format!("{}; it is now {}, and {lost}", error.message, aside.display()));
            Default::default()
        }
    };
    let tops = if tops.is_empty() || tops == ["Core"] { recorded_tops.clone() } else { tops.to_vec() };
    let mut modules = recorded.clone();
    // Two nodes that finish at once may each miss the other's entry, so trees in the usual place count without one.
    for name in targets_below(shared_root) {
        let usual = shared_root.join(folder_of_target(&name)).join("modules/all");
        if usual.is_dir() {
            modules.entry(name).or_insert(usual);
        }
    }
    modules.extend(trees.iter().map(|(target, tree)| (target.name.clone(), tree.all_modules())));
    let mut choices: Vec<_> =
        modules.iter().filter_map(|(name, folder)| Some((Target::named(name).ok()?, folder))).collect();
    choices.sort_by_key(|(target, _)| std::cmp::Reverse((target.gpu().is_some(), target.rank())));

    let line = |(target, folder): &(Target, &PathBuf)| {
        format!("    \"$1\" {} {} {}\n", target.name, quote(&folder.to_string_lossy()), cpuinfo_words(target))
    };
    let sh = include_str!("init_scripts.sh")
        .replace("@TOPS@", &quote(&tops.join(" ")))
        .replace("@STATE@", &quote(&state.to_string_lossy()))
        .replace("    : # @TREES@\n", &choices.iter().map(line).collect::<String>());
    let script = quote(&shared_root.join("init.sh").to_string_lossy()).replace('!', r"\!");
    let csh = include_str!("init_scripts.csh").replace("@SCRIPT@", &script);
    let lmod = include_str!("init_scripts.lua").to_owned();
    for (name, text) in [(".ebb/SitePackage.lua", lmod), ("init.sh", sh), ("init.csh", csh)] {
        let path = shared_root.join(name);
        if std::fs::read(&path).ok().as_deref() != Some(text.as_bytes()) {
            files::write_atomically(&path, text.as_bytes(), 0o644)?;
        }
    }
    if (&modules, &tops) == (&recorded, &recorded_tops) {
        return Ok(());
    }
    files::write_json(&record, &Trees { format: FORMAT, modules, tops })
}

/// What the `flags` or `Features` line must hold. Linux calls SSE3 `pni`.
fn cpuinfo_words(target: &Target) -> String {
    let words = target
        .required_features()
        .map(|feature| if feature == "sse3" && target.family == X86_64 { "pni" } else { feature });
    words.collect::<Vec<_>>().join(" ")
}
