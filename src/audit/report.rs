//! What an audit found, for people and as JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::device::{DeviceFinding, Fit};
use super::references::Reference;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub format: u32,
    pub target: String,
    /// The count of ELF files and static libraries that were decoded.
    pub scanned: usize,
    /// The files with instructions that the target lacks.
    pub findings: Vec<Finding>,
    /// Why each of these was not decoded.
    pub unscanned: BTreeMap<String, String>,
    /// The recipe's `cpu_dispatch`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub declared: Vec<String>,
    pub libraries: Libraries,
    /// One for each file with device code, and each GPU that is wanted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub device_code: Vec<DeviceFinding>,
    /// It has links to files elsewhere, or scripts that a program outside the system's folders runs.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub links_out: bool,
    /// The links and scripts that lead out of a new install.
    #[serde(skip)]
    pub references: Vec<Reference>,
    /// A sentence for each of those that leads to code for a newer CPU.
    #[serde(skip)]
    pub newer_code: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The code chooses at run time.
    Dispatches,
    /// It checks the CPU somewhere, but looks built for a newer one throughout.
    Unproven,
    Fails,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    #[serde(serialize_with = "lossy")]
    pub file: PathBuf,
    pub verdict: Verdict,
    pub reason: String,
    /// The count of instructions for each feature that the target lacks.
    pub features: BTreeMap<&'static str, usize>,
    pub examples: Vec<Example>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Example {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    pub symbol: Option<String>,
    pub address: u64,
    /// `None` in an object for link-time optimisation, whose instructions are not chosen yet.
    pub instruction: Option<String>,
    pub feature: &'static str,
}

#[derive(Debug, Default, Serialize)]
pub struct Libraries {
    /// The path of each library that comes from neither the install nor a dependency.
    pub from_host: BTreeMap<String, String>,
    /// The folders outside the install and the system that it loads libraries from, or has links into.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub other_folders: BTreeSet<String>,
    /// From an install for a CPU that has more than the target.
    pub from_other_targets: Vec<Need>,
    /// The build linked the host's library although a dependency has one of that name.
    pub in_place_of_dependencies: Vec<Need>,
    /// Not on the file's search path, but optional, or expected from a driver or from the program that loads it.
    pub supplied_later: Vec<Need>,
    pub unresolved: Vec<Need>,
    /// Not found, but needed only by ready-made files that the install can do without.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub of_spare_files: Vec<Need>,
}

#[derive(Debug, Serialize)]
pub struct Need {
    #[serde(serialize_with = "lossy")]
    pub file: PathBuf,
    pub library: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found: Option<String>,
    /// Ends the sentence that names the file and the library.
    #[serde(skip)]
    pub problem: String,
}

pub(super) fn lossy<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

impl Report {
    pub const FORMAT: u32 = 1;

    pub fn with_verdict(&self, verdict: Verdict) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.verdict == verdict)
    }

    pub fn unfit(&self) -> impl Iterator<Item = &DeviceFinding> {
        self.device_code.iter().filter(|finding| finding.fit == Fit::Fails)
    }

    /// Whether something in it, or a library that it loads, cannot run on the target.
    pub fn fails(&self) -> bool {
        self.with_verdict(Verdict::Fails).next().is_some()
            || !self.libraries.from_other_targets.is_empty()
            || self.unfit().next().is_some()
    }

    /// What a user should hear of although the install passed.
    pub fn warnings(&self) -> Vec<String> {
        let target = &self.target;
        let unproven = self.with_verdict(Verdict::Unproven);
        let unproven =
            unproven.map(|one| format!("{} is not proven to run on {target}: {}", one.file.display(), one.reason));
        let mut warnings = abridged(unproven.collect(), 3);
        let spare = self
            .libraries
            .of_spare_files
            .iter()
            .map(|need| format!("{need}; that file came ready-made, and will not work"));
        warnings.extend(abridged(spare.collect(), 8));
        let doubtful =
            self.device_code.iter().filter(|it| it.fit == Fit::OnlyPtx || it.fit == Fit::Partly && it.is_built);
        warnings.extend(abridged(doubtful.map(DeviceFinding::to_string).collect(), 3));
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        self.unscanned.iter().for_each(|(file, reason)| by_reason.entry(reason).or_default().push(file));
        warnings.extend(by_reason.into_iter().map(|(reason, files)| match files.len() - 1 {
            0 => format!("{} was not scanned: {reason}", files[0]),
            more => format!("{} and {more} more were not scanned: {reason}", files[0]),
        }));
        warnings
    }
}

pub fn abridged(mut items: Vec<String>, most: usize) -> Vec<String> {
    if items.len() > most + 1 {
        let more = items.split_off(most).len();
        items.push(format!("and {more} more like that"));
    }
    items
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (verdict, label) in
            [(Verdict::Dispatches, "dispatches"), (Verdict::Unproven, "not proven"), (Verdict::Fails, "FAILS")]
        {
            self.with_verdict(verdict).try_for_each(|finding| writeln!(f, "{label}: {finding}"))?;
        }
        self.unscanned.iter().try_for_each(|(file, reason)| writeln!(f, "not scanned: {file}: {reason}"))?;
        for finding in self.device_code.iter().filter(|finding| finding.fit != Fit::Runs) {
            writeln!(f, "{}: {finding}", if finding.fit == Fit::Fails { "FAILS" } else { "note" })?;
        }
        let libraries = &self.libraries;
        libraries
            .unresolved
            .iter()
            .chain(&libraries.from_other_targets)
            .chain(&libraries.in_place_of_dependencies)
            .try_for_each(|need| writeln!(f, "library: {need}"))?;
        if !libraries.from_host.is_empty() {
            let names: Vec<&str> = libraries.from_host.keys().map(String::as_str).collect();
            writeln!(f, "libraries from the host: {}", names.join(", "))?;
        }
        let count = |verdict| self.with_verdict(verdict).count();
        write!(
            f,
            "{} files scanned for {}: {} fail, ",
            self.scanned,
            self.target,
            count(Verdict::Fails) + self.unfit().count()
        )?;
        write!(f, "{} not proven, {} dispatch at run time", count(Verdict::Unproven), count(Verdict::Dispatches))?;
        if self.unscanned.is_empty() { Ok(()) } else { write!(f, "; {} not scanned", self.unscanned.len()) }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let features: Vec<&str> = self.features.keys().copied().collect();
        write!(f, "{} ({}): {}", self.file.display(), features.join(", "), self.reason)?;
        let shown = if self.verdict == Verdict::Dispatches { 0 } else { features.len().max(4) };
        self.examples.iter().take(shown).try_for_each(|example| write!(f, "\n  {example}"))
    }
}

impl fmt::Display for Example {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(member) = &self.member {
            write!(f, "{member}: ")?;
        }
        let Some(instruction) = &self.instruction else {
            return write!(f, "compiled for link-time optimisation, with flags that allow {}", self.feature);
        };
        let symbol = self.symbol.as_deref().unwrap_or("(no symbol)");
        write!(f, "{symbol} at {:#x}: `{instruction}` needs {}", self.address, self.feature)
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} needs {}", self.file.display(), self.library)?;
        match &self.found {
            Some(found) => write!(f, " and gets {found}, {}", self.problem),
            None => write!(f, ", {}", self.problem),
        }
    }
}
