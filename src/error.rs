//! The one error type: what failed, why, what to do, and the exit code that goes with it.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Exit codes. The numbers are EasyBuild's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Other = 1,
    BadOption = 2,
    RecipeNotFound = 4,
    FetchStep = 10,
    ReadyStep = 11,
    ExtractStep = 12,
    PatchStep = 13,
    PrepareStep = 14,
    ConfigureStep = 15,
    BuildStep = 16,
    TestStep = 17,
    InstallStep = 18,
    ExtensionsStep = 19,
    PostprocStep = 21,
    CleanupStep = 23,
    ModuleStep = 24,
    PermissionsStep = 25,
    TestCasesStep = 27,
    MissingDependency = 31,
    Download = 41,
    Checksum = 42,
    Extract = 43,
    Patch = 44,
    SanityCheck = 45,
    /// A batch job that another waits for has not ended.
    NotYet = 75,
    /// What a shell gives for a command that Ctrl-C ended.
    Interrupted = 130,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Error {
    pub exit: Exit,
    /// One line that says what failed.
    pub message: String,
    /// Why; printed indented below the message.
    pub details: Vec<String>,
    /// The ways out.
    pub help: Vec<String>,
    pub ran_out_of: Option<Shortage>,
    /// A command failed or an easyblock gave up on purpose: the fault is the software's, and no slip in the Lua.
    #[serde(skip)]
    pub is_verdict: bool,
}

/// What a build had too little of, for the code that acts on that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shortage {
    /// Fewer jobs at once may succeed.
    Memory,
    Time,
    /// It made code that its target cannot run.
    Instructions,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        let (details, help) = (Vec::new(), Vec::new());
        Self { exit: Exit::Other, message: message.into(), details, help, ran_out_of: None, is_verdict: false }
    }

    pub fn bad_option(message: impl Into<String>) -> Self {
        Self::new(message).exit(Exit::BadOption)
    }

    pub fn interrupted() -> Self {
        Self::new("interrupted").exit(Exit::Interrupted).help("the same command goes on from what is finished")
    }

    pub fn exit(mut self, exit: Exit) -> Self {
        self.exit = exit;
        self
    }

    /// Sets the exit code unless a more specific one is there already.
    pub fn or_exit(self, exit: Exit) -> Self {
        if self.exit == Exit::Other { self.exit(exit) } else { self }
    }

    pub fn for_lack_of(mut self, shortage: Shortage) -> Self {
        self.ran_out_of = Some(shortage);
        self
    }

    pub fn verdict(mut self) -> Self {
        self.is_verdict = true;
        self
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.details.push(detail.into());
        self
    }

    pub fn details(mut self, details: impl IntoIterator<Item = String>) -> Self {
        self.details.extend(details);
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help.push(help.into());
        self
    }

    /// Puts `context` in front of the message.
    pub fn within(mut self, context: impl fmt::Display) -> Self {
        self.message = format!("{context}: {}", self.message);
        self
    }

    /// A failed file operation: `Error::io("write", path, &cause)`.
    pub fn io(verb: &str, path: &Path, cause: &std::io::Error) -> Self {
        use std::io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        let error = Self::new(format!("cannot {verb} {}: {cause}", path.display()));
        match cause.kind() {
            StorageFull | QuotaExceeded => error.help("the disk or the quota is full: free some space and run again"),
            PermissionDenied | ReadOnlyFilesystem => error.help("check the permissions, or choose another folder"),
            _ => error,
        }
    }
}

/// Everything but the leading `error: `, which the printer adds in colour.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        for line in self.details.iter().flat_map(|detail| detail.lines()) {
            write!(f, "\n  {line}")?;
        }
        self.help.iter().try_for_each(|help| write!(f, "\nhelp: {help}"))
    }
}

impl std::error::Error for Error {}

/// Names the file in an I/O error: `fs::read(&path).on("read", &path)?`.
pub trait OnPath<T> {
    fn on(self, verb: &str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<std::io::Error>> OnPath<T> for Result<T, E> {
    fn on(self, verb: &str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::io(verb, path.as_ref(), &cause.into()))
    }
}

/// The candidate that `wrong` is most likely a misspelling of.
pub fn closest<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wrong = wrong.to_lowercase();
    let (length, furthest) = (wrong.chars().count(), (wrong.len() / 3).max(1));
    candidates
        .into_iter()
        .filter(|candidate| candidate.chars().count().abs_diff(length) <= furthest)
        .map(|candidate| (strsim::damerau_levenshtein(&wrong, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= furthest)
        .min()
        .map(|(_, candidate)| candidate)
}
