//! Finding the lines that matter in a failed command's output, and explaining the failures that we know.

use std::path::Path;

use regex::Regex;

use super::workspace::Workspace;

pub const OUT_OF_MEMORY: &str = "a process was killed, or failed, most likely for lack of memory";

/// Messages that state a cause. The first of them is usually the real one.
const CAUSES: &str = concat!(
    r"(?:^|[:\s])(?:fatal error|Fatal Error|[Ee]rror|internal compiler error)(?: ?#?\d+| in [^:]*|\[\w+\])?(?::|$)",
    r"|undefined reference to|cannot find -l|multiple definition of|^CMake Error|^Traceback \(most recent",
    r"|^\w+(?:Error|Exception):|No rule to make target|: (?:command )?not found$|No space left on device",
    r"|Illegal instruction|Segmentation fault|Read-only file system|^terminate called|virtual memory exhausted",
);
/// Messages that only pass a failure on.
const CONSEQUENCES: &str = r"^(?:\S*make(?:\[\d+\])?: \*\*\*|FAILED|FAIL:|ERROR|ninja: build stopped)";
const HARMLESS: &str = r"warning:|\(ignored\)$|^checking |^-- |^\s*\d* *\|";

const SHOWN_BEFORE: usize = 2;
const SHOWN_AFTER: usize = 8;
const SHOWN_WIDTH: usize = 300;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap_or_else(|cause| unreachable!("our own pattern is wrong: {cause}"))
}

/// The first message that states a cause, with enough lines around it for `excerpt`.
pub fn first_cause(output: &str) -> Option<String> {
    /// A traceback ends in its cause.
    const KEPT_AFTER: usize = 200;
    let lines: Vec<&str> = output.lines().collect();
    let (causes, harmless) = (regex(CAUSES), regex(HARMLESS));
    let at = lines.iter().position(|line| causes.is_match(line) && !harmless.is_match(line))?;
    Some(lines[at.saturating_sub(SHOWN_BEFORE)..lines.len().min(at + KEPT_AFTER)].join("\n"))
}

/// Whether the output tells of a process that memory ran out for.
pub fn shows_lack_of_memory(output: &str) -> bool {
    const SIGNS: &str = concat!(
        r"Killed signal terminated program|internal compiler error: Killed|terminated with signal 9",
        r"|unable to execute command: Killed|virtual memory exhausted|: out of memory allocating",
        r"|Cannot allocate memory|\] (?:Killed|Error 137)",
    );
    regex(SIGNS).is_match(output)
}

/// The first real error with the lines around it; failing that, the last lines.
pub fn excerpt(output: &str) -> Vec<String> {
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let (causes, consequences, harmless) = (regex(CAUSES), regex(CONSEQUENCES), regex(HARMLESS));
    let first = |pattern: &Regex| lines.iter().position(|line| pattern.is_match(line) && !harmless.is_match(line));
    let around = |at: usize, before: usize, after: usize| at.saturating_sub(before)..(at + after + 1).min(lines.len());
    let range = match (first(&causes), first(&consequences)) {
        // A traceback ends in its cause.
        (Some(at), _) if lines[at].starts_with("Traceback") => {
            let length = lines[at + 1..].iter().take_while(|line| line.starts_with(' ')).count();
            around(at + length + 1, SHOWN_AFTER.min(length + 1), SHOWN_BEFORE)
        }
        (Some(at), _) => around(at, SHOWN_BEFORE, SHOWN_AFTER),
        (None, Some(at)) => around(at, SHOWN_AFTER, SHOWN_BEFORE),
        (None, None) => around(lines.len(), SHOWN_BEFORE + SHOWN_AFTER, 0),
    };
    let mut shown: Vec<String> =
        lines[range.clone()].iter().map(|line| console::truncate_str(line, SHOWN_WIDTH, "...").into_owned()).collect();
    // An early error may have been harmless, and then the end says why the command gave up.
    let end = lines.len().saturating_sub(SHOWN_BEFORE).max(range.end);
    shown.extend((end > range.end).then(|| "...".to_owned()));
    shown.extend(lines[end..].iter().map(|line| console::truncate_str(line, SHOWN_WIDTH, "...").into_owned()));
    shown
}

/// What went wrong and what to do, for each known failure that the output shows.
pub fn explain(output: &str, code: i32, folder: Option<&Path>, workspace: &Workspace, target: &str) -> Vec<String> {
    let shows = |pattern: &str| regex(pattern).is_match(output);
    let named = |pattern: &str| {
        regex(pattern)
            .captures(output)
            .and_then(|groups| groups.iter().skip(1).flatten().next().map(|name| name.as_str().to_owned()))
    };
    let mut help = Vec::new();
    if code == 128 + libc::SIGILL || shows(r"(?i)illegal instruction|SIGILL") {
        help.push(format!("a program hit an illegal instruction, so it was built for a newer CPU than it ran on: `ebb --audit PATH --arch={target}` finds such code"));
    }
    let is_full = |path: &&Path| rustix::fs::statvfs(*path).is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail == 0);
    let full = [workspace.root.as_path(), &workspace.installdir].into_iter().find(is_full);
    if full.is_some() || shows(r"No space left on device|Disk quota exceeded") {
        let place = full.map(|path| format!(" that holds {}", path.display())).unwrap_or_default();
        help.push(format!("the disk{place} is full, or the quota is: free some space, or choose another --buildpath"));
    }
    if let Some(header) =
        named(r"(?:fatal error|Fatal Error): (?:'([^']+)' file not found|(\S+): No such file or directory)")
    {
        help.push(format!("the header {header} is missing: add the package that has it to the recipe's dependencies"));
    }
    if let Some(library) = named(
        r"(?:cannot find|unable to find library) -l([\w.+-]+)|([\w.+-]+\.so[\d.]*): cannot open shared object file",
    ) {
        help.push(format!(
            "the library {library} is missing: add the package that has it to the recipe's dependencies"
        ));
    }
    if shows(
        r"(?i)could(?: not|n't) resolve host|unable to resolve host|failure in name resolution|network is unreachable|name or service not known|failed to connect to|couldn't connect to server|failed to establish a new connection|UnknownHostException|dial tcp|cannot open URL|urlopen error|download(?:ing)? .*failed|connection refused",
    ) {
        help.push("the build tried to download something, and a sandboxed build has no network: add the file to `sources`, or set sandbox = \"network\" in the recipe".to_owned());
    }
    let backend = named(r"BackendUnavailable: Cannot import '(\w+)|(?s)BackendUnavailable.*No module named '(\w+)");
    if let Some(backend) = backend.or(shows("invalid command 'bdist_wheel'").then(|| "wheel".to_owned())) {
        help.push(format!("the build backend {backend} is missing: add it to builddependencies, or to exts_list before this package; `ebb --new=pypi:NAME` writes a list that has it"));
    }
    if shows("Read-only file system") {
        help.push("the build tried to write outside its build and install folders, which the sandbox forbids: point it at %(installdir)s, or allow the folder with --sandbox-writable".to_owned());
    }
    if shows(r"(?:changing (?:group|ownership) of|chgrp|chown) .*Invalid argument") {
        help.push("the build tried to give a file to another user or group, which the sandbox has no numbers for: set `group` in the recipe, or sandbox = false".to_owned());
    }
    let empty = folder.map(|folder| empty_submodules(folder, workspace, output)).unwrap_or_default();
    if !empty.is_empty() {
        help.push(format!(
            "{} {}, as a git submodule is in a release tarball: fetch the source with git_config and recursive = true, or add the submodule's tarball with extract_into",
            empty.join(", "),
            if empty.len() == 1 { "is an empty folder" } else { "are each an empty folder" }
        ));
    }
    help
}

/// The empty folders that `.gitmodules` lists or, where a tarball left that out, that the output mentions.
fn empty_submodules(folder: &Path, workspace: &Workspace, output: &str) -> Vec<String> {
    let is_empty = |path: &Path| path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    let tops = folder.ancestors().take_while(|top| top.starts_with(&workspace.root)).map(Path::to_owned);
    let mut found = std::collections::BTreeSet::new();
    for top in tops.chain(crate::files::list(&workspace.builddir)) {
        let list = std::fs::read_to_string(top.join(".gitmodules")).unwrap_or_default();
        let paths = list.lines().filter_map(|line| line.split_once('=')).filter(|(key, _)| key.trim() == "path");
        found.extend(paths.map(|(_, path)| path.trim().to_owned()).filter(|path| is_empty(&top.join(path))));
    }
    if found.is_empty() {
        let walk = walkdir::WalkDir::new(&workspace.builddir).min_depth(2).max_depth(4).into_iter().flatten();
        let inner = |path: &Path| {
            Some(path.strip_prefix(&workspace.builddir).ok()?.iter().skip(1).collect::<std::path::PathBuf>())
        };
        let empty = walk.filter(|entry| is_empty(entry.path())).filter_map(|entry| inner(entry.path()));
        let complaints: Vec<&str> = output
            .lines()
            .filter(|line| {
                ["No such file", "No rule to make", "No targets", "not contain", "not find", "source directory"]
                    .iter()
                    .any(|words| line.contains(words))
            })
            .collect();
        let mentioned = |path: &String| {
            path.contains('/') && complaints.iter().any(|line| line.contains(path.as_str()))
                || complaints.iter().any(|line| line.contains(&format!("{path}/")))
        };
        found.extend(empty.map(|path| path.display().to_string()).filter(mentioned));
    }
    found.into_iter().collect()
}

/// Whether a program died from a signal or an uncaught C++ exception, rather than reporting an error.
pub fn is_crash(output: &[u8], code: i32) -> bool {
    (129..160).contains(&code)
        || regex(r"terminate called|\*\*\* caught (?:segfault|illegal)").is_match(&String::from_utf8_lossy(output))
}

/// The libraries that the last process started, from the output of a run with `LD_DEBUG=files`.
pub fn loaded_libraries(trace: &str) -> Vec<String> {
    let inits: Vec<(&str, &str)> = trace.lines().filter_map(|line| line.split_once("calling init: ")).collect();
    let last = inits.last().map(|(process, _)| *process);
    let mut libraries = indexmap::IndexSet::new();
    libraries.extend(
        inits
            .iter()
            .filter(|(process, path)| Some(*process) == last && !path.is_empty())
            .map(|(_, path)| path.to_string()),
    );
    libraries.into_iter().collect()
}
