//! The names that EasyBuild knows, from `easyblocks/lib/easybuild_names.lua`.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::easyblock::Library;
use crate::error::Result;
use crate::recipe::{Params, Value};

pub struct EasyBuildNames {
    /// Each easyblock's parents and own parameters, as words.
    easyblocks: FxHashMap<String, String>,
    renamed: FxHashMap<String, String>,
    parameters: FxHashSet<String>,
    on_by_default: FxHashSet<String>,
    harmless: FxHashSet<String>,
    toolchain_options: FxHashSet<String>,
    templates: FxHashSet<String>,
    read_sysroot: FxHashSet<String>,
}

impl EasyBuildNames {
    pub fn read(library: &Library) -> Result<Self> {
        let data = library.data("lib/easybuild_names")?;
        let field = |name: &str| data.as_dict().and_then(|data| data.get(name)).unwrap_or(&Value::None);
        let words =
            |name| field(name).as_str().unwrap_or_default().split_ascii_whitespace().map(String::from).collect();
        let table = |name| {
            let entries = field(name).as_dict().into_iter().flat_map(Params::iter);
            entries.filter_map(|(key, text)| Some((key.clone(), text.as_str()?.to_owned()))).collect()
        };
        Ok(Self {
            easyblocks: table("easyblocks"),
            renamed: table("renamed"),
            parameters: words("parameters"),
            on_by_default: words("on_by_default"),
            harmless: words("harmless"),
            toolchain_options: words("toolchain_options"),
            templates: words("templates"),
            read_sysroot: words("read_sysroot"),
        })
    }

    pub fn has_easyblock(&self, name: &str) -> bool {
        self.easyblocks.contains_key(name)
    }

    pub fn has_parameter(&self, easyblock: &str, name: &str) -> bool {
        self.parameters.contains(name) || self.adds(easyblock, name)
    }

    pub fn general_parameters(&self) -> impl Iterator<Item = &str> {
        self.parameters.iter().map(String::as_str)
    }

    pub fn has_toolchain_option(&self, name: &str) -> bool {
        self.toolchain_options.contains(name)
    }

    /// Whether this easyblock needs more for `--sysroot` than ebb's own does.
    pub fn reads_sysroot(&self, easyblock: &str) -> bool {
        self.read_sysroot.contains(easyblock)
    }

    pub fn has_template(&self, name: &str) -> bool {
        self.templates.contains(name)
    }

    /// The usual name of a parameter that has several.
    pub fn renamed(&self, name: &str) -> Option<&str> {
        self.renamed.get(name).map(String::as_str)
    }

    /// Whether the install is the same with this general parameter as without it.
    pub fn changes_nothing(&self, name: &str, value: &Value) -> bool {
        let is_default = value.is_true() == self.on_by_default.contains(name);
        self.harmless.contains(name) || (self.parameters.contains(name) && is_default)
    }

    fn adds(&self, easyblock: &str, name: &str) -> bool {
        let mut words = self.easyblocks.get(easyblock).into_iter().flat_map(|words| words.split_ascii_whitespace());
        words.any(|word| if self.has_easyblock(word) { self.adds(word, name) } else { word == name })
    }
}
