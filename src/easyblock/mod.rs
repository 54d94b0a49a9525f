//! Easyblocks: finding their Lua files, reading their schemas and calling their functions.

mod adapting;
mod answers;
mod code;
mod files;
mod helpers;
mod identity;
mod runtime;
mod schema;
mod settings;
pub mod slips;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

pub use helpers::regex;
pub use identity::Identity;
pub use runtime::{Block, Runtime};
pub use schema::{Parameter, Schema};
pub use settings::CUDA_SETTING;

use crate::error::{Error, Result};
use crate::lua::{from_lua, to_lua};
use crate::recipe::{Component, Value};
use files::Files;
use runtime::Purpose;

/// The easyblock that all others descend from. It declares the general parameters.
pub const ROOT: &str = "EasyBlock";

/// The site's easyblocks and the built-in ones.
pub struct Library {
    files: Arc<Files>,
    /// Made on first use. There are several, so that threads seldom wait for one another.
    runtimes: [Mutex<Option<Runtime>>; 4],
    /// For each name, the file in effect and then those that it shadows.
    known: FxHashMap<String, Vec<Known>>,
    toolchain_identity: OnceLock<Result<Identity>>,
}

/// What is worked out from an easyblock's file on first use.
#[derive(Default)]
struct Known {
    schema: OnceLock<Arc<Schema>>,
    identity: OnceLock<Identity>,
}

impl Library {
    /// `site_paths` are files, patterns or folders; earlier ones shadow later ones.
    pub fn new(site_paths: &[PathBuf]) -> Result<Self> {
        let files = Arc::new(Files::find(site_paths)?);
        let blanks = |name: String| {
            let blanks = (0..).map_while(|depth| files.easyblock(&name, depth)).map(|_| Known::default()).collect();
            (name, blanks)
        };
        let known = files.easyblock_names().into_iter().map(blanks).collect();
        Ok(Self { runtimes: Default::default(), files, known, toolchain_identity: OnceLock::new() })
    }

    pub fn names(&self) -> Vec<String> {
        self.files.easyblock_names()
    }

    pub fn get(&self, name: &str) -> Result<Option<&Arc<Schema>>> {
        match self.known.get(name).map(|known| known[0].schema.get()) {
            Some(None) => self.with_runtime(|runtime| self.schema_of(&runtime.chain(name)?)),
            known => Ok(known.flatten()),
        }
    }

    /// Builds on the ancestors' schemas, so that the root's many parameters are read once.
    fn schema_of(&self, chain: &[Block]) -> Result<Option<&Arc<Schema>>> {
        let [block, ancestors @ ..] = chain else { return Ok(None) };
        let cell = &self.known[&block.name][block.depth].schema;
        if cell.get().is_none() {
            let parent = self.schema_of(ancestors)?.map(|parent| Schema::clone(parent)).unwrap_or_default();
            let schema = Schema::read(chain, parent).map_err(|slip| {
                let text = self.files.easyblock(&block.name, block.depth).map(|file| &*file.text);
                slip.located(&block.label, text.unwrap_or_default(), 1..=usize::MAX)
            })?;
            cell.get_or_init(|| Arc::new(schema));
        }
        Ok(cell.get())
    }

    /// Like `get`, where a missing easyblock is an error.
    pub fn require(&self, name: &str) -> Result<&Arc<Schema>> {
        self.get(name)?.ok_or_else(|| self.files.unknown(name))
    }

    /// What an easyblock, its ancestors and the site's files that they load add to an install's inputs.
    pub fn identity_of(&self, schema: &Schema) -> &Identity {
        self.known[&schema.name][0].identity.get_or_init(|| Identity::of_easyblock(&self.files, schema))
    }

    /// The same for the toolchain's variables.
    pub fn toolchain_identity(&self) -> Result<&Identity> {
        let work_out = || {
            let revision = self.data("toolchains/revision")?.as_int();
            let revision = revision.ok_or_else(|| Error::new("toolchains/revision.lua must return an integer"))?;
            Ok(Identity::of_toolchain(&self.files, revision))
        };
        self.toolchain_identity.get_or_init(work_out).as_ref().map_err(Error::clone)
    }

    /// The same for other Lua of the site's, such as its hooks. The hash of its code is the input called `name`.
    pub fn identity_of_lua(&self, name: &str, text: &[u8]) -> Identity {
        let mut identity = Identity::default();
        identity.add_site_lua(&self.files, name.to_owned(), text);
        identity
    }

    /// The text of the site's easyblock of this name. Depth 1 is one that it shadows, and so on.
    pub fn site_easyblock(&self, name: &str, depth: usize) -> Option<&[u8]> {
        self.files.easyblock(name, depth).filter(|file| file.is_site).map(|file| &*file.text)
    }

    /// The text of a site's file such as `lib/waf.lua`.
    pub fn site_resource(&self, path: &str) -> Option<&[u8]> {
        self.files.resource(path).filter(|file| file.is_site).map(|file| &*file.text)
    }

    /// The entries that an easyblock adds to `sources` for this part.
    pub fn generated_sources(&self, part: &Component) -> Result<Vec<Value>> {
        let (name, schema) = (&part.easyblock, self.require(&part.easyblock)?.clone());
        self.with_runtime(|runtime| {
            let Some(function) = runtime.chain(name)?.iter().find_map(|block| block.function("sources")) else {
                return Ok(Vec::new());
            };
            let lua = &runtime.lua;
            let params = params_table(lua, part, schema)?;
            let entries = slips::strictly(lua, || function.call(params))?;
            let entries = from_lua(&entries).map_err(|cause| Error::new(format!("`sources` of {name}: {cause}")))?;
            Ok(if let Value::List(entries) = entries { entries } else { entries.items().to_vec() })
        })
    }

    /// What a data file below `easyblocks/` returns; `path` is like `toolchains/families`.
    pub fn data(&self, path: &str) -> Result<Value> {
        self.with_runtime(|runtime| {
            from_lua(&runtime.require(path)?).map_err(|cause| Error::new(format!("{path}.lua: {cause}")))
        })
    }

    /// A Lua state of its own, to build one component in.
    pub fn runtime(&self) -> Result<Runtime> {
        Runtime::new(self.files.clone(), Purpose::Building)
    }

    fn with_runtime<T>(&self, work: impl FnOnce(&Runtime) -> Result<T>) -> Result<T> {
        // The first has loaded the most.
        let idle = self.runtimes.iter().find_map(|runtime| runtime.try_lock().ok());
        let own = &self.runtimes[rayon::current_thread_index().unwrap_or(0) % self.runtimes.len()];
        match &mut *idle.unwrap_or_else(|| own.lock().unwrap_or_else(PoisonError::into_inner)) {
            Some(runtime) => work(runtime),
            empty => work(empty.insert(Runtime::new(self.files.clone(), Purpose::Planning)?)),
        }
    }
}

/// A part's parameters for the functions that run while its recipe loads.
fn params_table(lua: &mlua::Lua, part: &Component, schema: Arc<Schema>) -> Result<mlua::Table> {
    let params = lua.create_table_from([("name", &*part.name), ("version", &*part.version)])?;
    part.params.iter().try_for_each(|(name, value)| params.raw_set(&**name, to_lua(lua, value)?))?;
    // Most of the many defaults are never asked for.
    let default =
        lua.create_function(move |lua, (_, name): (mlua::Table, String)| match schema.parameters.get(&name) {
            Some(parameter) => to_lua(lua, parameter.default_or_empty()),
            None => Err(slips::at_caller(lua, schema.unknown_parameter(&name)).into()),
        })?;
    params.set_metatable(Some(lua.create_table_from([("__index", default)])?))?;
    Ok(params)
}
