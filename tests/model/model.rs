//! What a tree should hold after each action, and what ebb should say of it. Nothing here touches a file.

use std::collections::{BTreeMap, BTreeSet};

use crate::common::User;

pub const CPUS: [&str; 2] = ["nehalem", "haswell"];
pub const PACKAGES: [&str; 4] = ["lib", "mid", "app", "solo"];

/// A package in the tree of one CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(pub &'static str, pub &'static str);

impl Place {
    pub fn all() -> impl Iterator<Item = Self> {
        CPUS.into_iter().flat_map(|cpu| PACKAGES.map(|name| Self(cpu, name)))
    }

    /// All that it needs, lowest first, and then itself.
    pub fn chain(self) -> Vec<Self> {
        let below = dependency(self.1).map(|name| Self(self.0, name).chain());
        [below.unwrap_or_default(), vec![self]].concat()
    }
}

pub fn dependency(name: &str) -> Option<&'static str> {
    match name {
        "app" => Some("mid"),
        "mid" => Some("lib"),
        _ => None,
    }
}

/// How often each part of a recipe has been edited.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Recipe {
    pub commands: u32,
    pub variable: u32,
    pub description: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Commands,
    Variable,
    Description,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    DeleteInstall,
    DeleteReceipt,
    DeleteModule,
    DeleteFile,
    TruncateReceipt,
    TruncateModule,
    TruncateManifest,
}

/// Files of ebb's whose loss must change nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record {
    Journal,
    History,
}

/// What is asked of ebb.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Install,
    /// The same with the binary cache, which gets what had to be built.
    Restore,
    Rebuild,
    RebuildStale,
    ModuleOnly,
    Hide,
    Uninstall,
    UninstallByHiddenName,
}

#[derive(Clone, Copy)]
pub struct Request {
    pub verb: Verb,
    pub place: Place,
    pub user: User,
    pub on_other_node: bool,
}

impl std::fmt::Debug for Request {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { verb, place: Place(cpu, name), user, on_other_node } = self;
        write!(f, "{verb:?} {name} for {cpu} by {user:?} on node {}", 1 + u8::from(*on_other_node))
    }
}

/// The commands and the variable of each package of a chain, lowest first, as they were when the last was installed.
type Identity = Vec<(u32, u32)>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Install {
    identity: Identity,
    pub is_hidden_too: bool,
    harms: BTreeSet<Harm>,
}

impl Install {
    pub fn has(&self, harms: &[Harm]) -> bool {
        harms.iter().any(|harm| self.harms.contains(harm))
    }

    pub fn is_unharmed(&self) -> bool {
        self.harms.is_empty()
    }

    /// Planning reads the records and the module, and leaves the other files to `--verify`.
    fn is_damaged(&self) -> bool {
        self.harms.iter().any(|harm| *harm != Harm::DeleteFile)
    }

    /// Then a new module may be all that it needs.
    pub fn has_its_files(&self) -> bool {
        self.harms.iter().all(|harm| [Harm::DeleteModule, Harm::TruncateModule].contains(harm))
    }

    fn serves(&self) -> bool {
        !self.has(&[Harm::DeleteInstall, Harm::DeleteModule, Harm::TruncateModule])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Absent,
    Damaged,
    Stale,
    Fresh,
}

/// The answers for one place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answers {
    /// `-D` does not tell damaged from absent.
    pub planned: State,
    pub listed: State,
    /// `None` if it is not mentioned.
    pub verified: Option<bool>,
    pub has_hidden_module: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Model {
    recipes: BTreeMap<&'static str, Recipe>,
    pub installs: BTreeMap<Place, Install>,
}

impl Model {
    pub fn recipe(&self, name: &str) -> Recipe {
        self.recipes.get(name).copied().unwrap_or_default()
    }

    pub fn edit(&mut self, name: &'static str, part: Part) {
        let recipe = self.recipes.entry(name).or_default();
        *match part {
            Part::Commands => &mut recipe.commands,
            Part::Variable => &mut recipe.variable,
            Part::Description => &mut recipe.description,
        } += 1;
    }

    pub fn harm(&mut self, place: Place, harm: Harm) {
        self.installs.get_mut(&place).unwrap().harms.insert(harm);
    }

    fn state(&self, place: Place) -> State {
        match self.installs.get(&place) {
            None => State::Absent,
            Some(install) if install.is_damaged() => State::Damaged,
            Some(_) if self.is_current(place) && self.can_be_loaded(place) => State::Fresh,
            Some(_) => State::Stale,
        }
    }

    fn is_usable(&self, place: Place) -> bool {
        self.installs.get(&place).is_some_and(|install| !install.is_damaged())
    }

    pub fn can_be_loaded(&self, place: Place) -> bool {
        place.chain().into_iter().all(|link| self.is_usable(link))
    }

    /// Whether it is what today's recipes give.
    fn is_current(&self, place: Place) -> bool {
        let wanted = place.chain().into_iter().map(|Place(_, name)| self.recipe(name));
        self.is_usable(place) && wanted.map(|now| (now.commands, now.variable)).eq(self.identity(place).clone())
    }

    pub fn answers(&self, place: Place) -> Answers {
        let (state, install) = (self.state(place), self.installs.get(&place));
        // An install is listed under a lost module's name only if no other module leads to it.
        let named = install.filter(|install| !(install.is_hidden_too && install.has(&[Harm::DeleteModule])));
        Answers {
            planned: if state == State::Damaged { State::Absent } else { state },
            listed: named.map_or(State::Absent, |_| state),
            verified: named.map(Install::is_unharmed),
            has_hidden_module: install.is_some_and(|install| install.is_hidden_too),
        }
    }

    /// What the programs of the chain print once its module is loaded, if they all run.
    pub fn output(&self, place: Place) -> Option<String> {
        let line = |link: Place| {
            let install = self.installs.get(&link).filter(|install| install.serves())?;
            let commands: Vec<String> = install.identity.iter().map(|(commands, _)| commands.to_string()).collect();
            Some(format!("{} {} {} {}\n", link.1, link.0, commands.join("."), install.identity.last()?.1))
        };
        place.chain().into_iter().map(line).collect()
    }

    /// A build also sees its indirect dependencies as they are now, which a stale direct one was not built on.
    pub fn cache_entry(&self, place: Place) -> (Place, Identity) {
        let installs = place.chain().into_iter().filter_map(|link| self.installs.get(&link));
        (place, installs.flat_map(|install| install.identity.clone()).collect())
    }

    fn identity(&self, place: Place) -> &Identity {
        &self.installs[&place].identity
    }

    /// An install is built on its dependency as that is, stale or not.
    fn build(&mut self, place: Place) {
        let (below, recipe) = (dependency(place.1), self.recipe(place.1));
        let mut identity = below.map(|name| self.identity(Place(place.0, name)).clone()).unwrap_or_default();
        identity.push((recipe.commands, recipe.variable));
        let is_hidden_too = self.installs.get(&place).is_some_and(|old| old.is_hidden_too);
        self.installs.insert(place, Install { identity, is_hidden_too, harms: BTreeSet::new() });
    }

    /// The installs that a request builds or restores, in order.
    pub fn builds(&self, Request { verb, place, .. }: Request) -> Vec<Place> {
        let is_built = |link: &Place| match verb {
            Verb::Install | Verb::Restore => !self.is_usable(*link),
            Verb::Rebuild => !self.is_usable(*link) || *link == place,
            Verb::RebuildStale => !self.is_current(*link),
            _ => false,
        };
        place.chain().into_iter().filter(is_built).collect()
    }

    /// The module that keeps a request from being met.
    pub fn obstacle(&self, Request { verb, place, .. }: Request) -> Option<Place> {
        let needs_it = |other: &Place| other.0 == place.0 && dependency(other.1) == Some(place.1);
        let removes = matches!(verb, Verb::Uninstall | Verb::UninstallByHiddenName);
        self.installs.keys().copied().find(needs_it).filter(|_| removes)
    }

    /// Each state that the tree passes through: this one first, and the result last.
    pub fn course(&self, request: Request) -> Vec<Self> {
        let (mut states, mut now, place) = (vec![self.clone()], self.clone(), request.place);
        for link in self.builds(request) {
            now.build(link);
            states.push(now.clone());
        }
        match request.verb {
            Verb::ModuleOnly => {
                now.installs.get_mut(&place).unwrap().identity.last_mut().unwrap().1 = self.recipe(place.1).variable
            }
            Verb::Hide => now.installs.get_mut(&place).unwrap().is_hidden_too = true,
            Verb::Uninstall | Verb::UninstallByHiddenName if self.obstacle(request).is_none() => {
                now.installs.remove(&place);
            }
            _ => {}
        }
        states.push(now);
        states
    }

    pub fn after(&self, request: Request) -> Self {
        self.course(request).pop().unwrap()
    }
}
