//! `%(name)s` and its kin.

use std::sync::Arc;

use super::dependency::Dependency;
use crate::error::{Error, Result, closest};

/// Second spellings, each with the name that it stands for.
const SYNONYMS: [(&str, &str); 30] = [
    ("build_dir", "builddir"),
    ("cuda_cc_comma_sep", "cuda_compute_capabilities"),
    ("cuda_maj_ver", "cudamajver"),
    ("cuda_short_ver", "cudashortver"),
    ("cuda_ver", "cudaver"),
    ("install_dir", "installdir"),
    ("java_maj_ver", "javamajver"),
    ("java_short_ver", "javashortver"),
    ("java_ver", "javaver"),
    ("name_letter", "nameletter"),
    ("name_letter_lower", "nameletterlower"),
    ("name_lower", "namelower"),
    ("perl_maj_ver", "perlmajver"),
    ("perl_short_ver", "perlshortver"),
    ("perl_ver", "perlver"),
    ("py_maj_ver", "pymajver"),
    ("py_short_ver", "pyshortver"),
    ("py_ver", "pyver"),
    ("r_maj_ver", "rmajver"),
    ("r_short_ver", "rshortver"),
    ("r_ver", "rver"),
    ("toolchain_ver", "toolchain_version"),
    ("ver_maj", "version_major"),
    ("ver_maj_min", "version_major_minor"),
    ("ver_maj_min_patch", "version_major_minor_patch"),
    ("ver_min", "version_minor"),
    ("ver_min_patch", "version_minor_patch"),
    ("ver_patch", "version_patch"),
    ("version_prefix", "versionprefix"),
    ("version_suffix", "versionsuffix"),
];

/// The dependencies whose versions are templates, in lower case, and how those templates' names start.
const VERSION_PREFIXES: [(&str, &str); 6] =
    [("cuda", "cuda"), ("cudacore", "cuda"), ("java", "java"), ("perl", "perl"), ("python", "py"), ("r", "r")];

/// The templates that are made of some of the version's dotted parts.
const VERSION_PARTS: [(&str, std::ops::Range<usize>); 6] = [
    ("version_major", 0..1),
    ("version_minor", 1..2),
    ("version_patch", 2..3),
    ("version_major_minor", 0..2),
    ("version_minor_patch", 1..3),
    ("version_major_minor_patch", 0..3),
];

/// The templates that get their values during the build.
const LATE: &str = "amdgcn_capabilities amdgcn_cc_semicolon_sep amdgcn_cc_space_sep arch builddir cuda_cc_cmake \
    cuda_cc_nvhpc cuda_cc_semicolon_sep cuda_cc_space_sep cuda_cc_space_sep_no_period cuda_compute_capabilities \
    cuda_int_comma_sep cuda_int_semicolon_sep cuda_int_space_sep cuda_sm_comma_sep cuda_sm_space_sep ext_name \
    ext_version installdir mpi_cmd_prefix parallel python rpath_enabled software_commit src start_dir sysroot";

/// The templates that follow from the name and the version. `VERSION_PARTS` has the rest.
const OF_THE_SOFTWARE: [&str; 7] =
    ["name", "namelower", "nameletter", "nameletterlower", "version", "github_account", "bitbucket_account"];

/// Every extension gets a copy with its own name and version. To keep that cheap, values are worked out on use.
#[derive(Clone, Debug, Default)]
pub struct Templates {
    software: Option<Software>,
    /// Values that were set by name. They take precedence over those that are worked out from `software`.
    given: Arc<Vec<(String, String)>>,
}

#[derive(Clone, Debug)]
struct Software {
    name: String,
    lower: String,
    version: String,
}

impl Software {
    fn get(&self, template: &str) -> Option<&str> {
        fn letter(name: &str) -> &str {
            &name[..name.chars().next().map_or(0, char::len_utf8)]
        }
        Some(match template {
            "name" => &self.name,
            "namelower" | "github_account" | "bitbucket_account" => &self.lower,
            "nameletter" => letter(&self.name),
            "nameletterlower" => letter(&self.lower),
            "version" => &self.version,
            _ => {
                let (_, range) = VERSION_PARTS.iter().find(|(name, _)| *name == template)?;
                let dots = self.version.match_indices('.').map(|(at, _)| at);
                let end_of = |part| dots.clone().chain([self.version.len()]).nth(part);
                let start = if range.start == 0 { 0 } else { end_of(range.start - 1)? + 1 };
                self.version.get(start..end_of(range.end - 1)?)?
            }
        })
    }

    fn templates() -> impl Iterator<Item = &'static str> {
        OF_THE_SOFTWARE.into_iter().chain(VERSION_PARTS.iter().map(|(name, _)| *name))
    }
}

impl Templates {
    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        let (value, known) = (value.into(), self.given.iter().position(|(known, _)| known == name));
        match known {
            Some(at) if self.given[at].1 == value => {}
            Some(at) => Arc::make_mut(&mut self.given)[at].1 = value,
            None => Arc::make_mut(&mut self.given).push((name.to_owned(), value)),
        }
    }

    pub fn unset(&mut self, name: &str) {
        if let Some(at) = self.given.iter().position(|(known, _)| known == name) {
            Arc::make_mut(&mut self.given).swap_remove(at);
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        let given = |name: &str| self.given.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str());
        let find = |name: &str| given(name).or_else(|| self.software.as_ref()?.get(name));
        find(name).or_else(|| find(Self::usual_name(name)))
    }

    pub fn usual_name(name: &str) -> &str {
        SYNONYMS.iter().find(|(synonym, _)| *synonym == name).map_or(name, |(_, usual)| usual)
    }

    /// Sets all that follows from a name and a version.
    pub fn set_software(&mut self, name: &str, version: &str) {
        self.software = Some(Software { name: name.into(), lower: name.to_lowercase(), version: version.into() });
    }

    /// Sets `pyver` and its kin. Of two dependencies with one prefix, the later counts.
    pub fn set_dependencies(&mut self, dependencies: &[Dependency]) {
        for dependency in dependencies.iter().filter_map(Dependency::package) {
            self.set_dependency(&dependency.name, &dependency.version);
        }
    }

    pub fn set_dependency(&mut self, software: &str, version: &str) {
        if let Some((_, prefix)) = VERSION_PREFIXES.iter().find(|(name, _)| software.eq_ignore_ascii_case(name)) {
            let version = self.expand(version).unwrap_or_else(|_| version.to_owned());
            self.set_versions(prefix, &version);
        }
    }

    /// Sets `<prefix>ver`, `<prefix>shortver`, `<prefix>majver` and `<prefix>minver`.
    pub fn set_versions(&mut self, prefix: &str, version: &str) {
        let parts: Vec<&str> = version.split('.').take(2).collect();
        self.set(&format!("{prefix}ver"), version);
        self.set(&format!("{prefix}shortver"), parts.join("."));
        for (ending, part) in ["majver", "minver"].iter().zip(parts) {
            self.set(&format!("{prefix}{ending}"), part);
        }
    }

    /// Replaces each `%(name)s`, once. `%%(name)s` gives `%(name)s`, and any other `%` stays.
    pub fn expand(&self, text: &str) -> Result<String> {
        self.try_expand(text).map_err(|name| self.unknown(name))
    }

    /// Like `expand`; the error is the name of the first template that has no value.
    pub fn try_expand<'a>(&self, text: &'a str) -> Result<String, &'a str> {
        let (mut result, mut rest) = (String::with_capacity(text.len()), text);
        while let Some(found) = next_template(rest) {
            result.push_str(found.before);
            result.extend(std::iter::repeat_n('%', found.percents / 2));
            if found.percents % 2 == 1 {
                result.push_str(self.get(found.name).ok_or(found.name)?);
            } else {
                result.extend(["(", found.name, ")s"]);
            }
            rest = found.after;
        }
        result.push_str(rest);
        Ok(result)
    }

    /// The names of the templates that `text` uses.
    pub fn used_in(text: &str) -> impl Iterator<Item = &str> {
        std::iter::successors(next_template(text), |found| next_template(found.after))
            .filter(|found| found.percents % 2 == 1)
            .map(|found| found.name)
    }

    /// Whether the build may give `name` a value that the recipe alone does not.
    pub fn is_late(name: &str) -> bool {
        let usual = Self::usual_name(name);
        LATE.split(' ').any(|late| late == usual) || Self::is_dependency_version(usual)
    }

    /// Whether `name` is a version of a dependency, such as `pyshortver`.
    fn is_dependency_version(name: &str) -> bool {
        VERSION_PREFIXES.iter().any(|(_, prefix)| {
            matches!(Self::usual_name(name).strip_prefix(prefix), Some("ver" | "shortver" | "majver" | "minver"))
        })
    }

    /// The error for a template without a value.
    pub fn unknown(&self, name: &str) -> Error {
        let usual = Self::usual_name(name);
        let help = if Self::is_dependency_version(name) {
            "it is the version of a dependency: add that dependency".to_owned()
        } else if usual.starts_with("cuda_") {
            "give --cuda-compute-capabilities, or set cuda_compute_capabilities in the recipe".to_owned()
        } else if Self::is_late(name) {
            "it is known only during the build".to_owned()
        } else if VERSION_PARTS.iter().any(|(part, _)| *part == usual) {
            format!("the version {} has too few parts", self.get("version").unwrap_or_default())
        } else if let Some(meant) = closest(
            name,
            self.given
                .iter()
                .map(|(name, _)| &**name)
                .chain(Software::templates().map(|name| -> &str { name }))
                .chain(LATE.split(' '))
                .filter(|other| *other != name),
        ) {
            format!("did you mean %({meant})s?")
        } else {
            format!("to keep it as text, write %%({name})s")
        };
        Error::new(format!("the template %({name})s has no value here")).help(help)
    }
}

struct Found<'a> {
    before: &'a str,
    percents: usize,
    name: &'a str,
    after: &'a str,
}

fn next_template(text: &str) -> Option<Found<'_>> {
    if !text.contains('%') {
        return None;
    }
    text.match_indices("%(").find_map(|(at, _)| {
        let rest = &text[at + 2..];
        let (name, rest) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_')?);
        let after = rest.strip_prefix(")s").filter(|_| !name.is_empty())?;
        let before = text[..at].trim_end_matches('%');
        Some(Found { before, percents: at + 1 - before.len(), name, after })
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn seeded() -> Config {
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
    }

    proptest! {
        #![proptest_config(seeded())]

        /// Values may look like templates themselves, and the text between templates may look like half of one.
        #[test]
        fn text_survives_and_each_template_is_replaced_once(
            value in "(%\\(a\\)s|[%()as é])*",
            pieces in prop::collection::vec(("(%[ds ]|%\\(a\\)d|%\\(\\)s|[ $é'\n]|%% )*", 1..5usize), 0..6),
        ) {
            let mut templates = Templates::default();
            templates.set("a", value.as_str());
            let (mut text, mut expected) = (String::new(), String::new());
            for (plain, percents) in pieces {
                text += &format!("{plain}{}(a)s", "%".repeat(percents));
                let tail = if percents % 2 == 1 { &value } else { "(a)s" };
                expected += &format!("{plain}{}{tail}", "%".repeat(percents / 2));
            }
            prop_assert_eq!(templates.expand(&text), Ok(expected));
        }

        #[test]
        fn expansion_fails_exactly_when_a_used_template_has_no_value(text in "(%|\\(|\\)s|a|b|é|%\\(a\\)s|%\\(b\\)s){0,8}") {
            let mut templates = Templates::default();
            templates.set("a", "1");
            prop_assert_eq!(templates.try_expand(&text).err(), Templates::used_in(&text).find(|name| *name != "a"));
        }
    }
}
