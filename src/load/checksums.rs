//! Binds each checksum to its file.

use std::cell::{OnceCell, RefCell};

use super::document::{At, Checked, wrong_type};
use super::text::Text;
use crate::checksum::Checksum;
use crate::error::{Error, Result, closest};
use crate::recipe::{CHECKSUMS_FILE, Checksums, Origin, Params, Source, Templates, Value};

/// The key of `{ all = { a, b } }`, which needs every checksum to match, where a plain list needs one.
pub const ALL: &str = "all";

/// The `checksums.json` beside a recipe, read when first needed.
pub struct ChecksumsFile {
    origin: Origin,
    entries: OnceCell<Result<Params>>,
    used: RefCell<Params>,
}

impl ChecksumsFile {
    pub fn beside(recipe: &Origin) -> Self {
        Self { origin: recipe.beside(CHECKSUMS_FILE), entries: OnceCell::new(), used: RefCell::default() }
    }

    pub fn into_used_entries(self) -> Params {
        self.used.into_inner()
    }

    fn get(&self, file: &Source) -> Result<Option<Checksums>> {
        let entries = self.entries.get_or_init(|| {
            if !self.origin.exists() {
                return Ok(Params::new());
            }
            serde_json::from_str(&Text::read(&self.origin)?.content).map_err(|cause| {
                Error::new(format!("{} is damaged: {cause}", self.origin)).help("it must map file names to checksums")
            })
        });
        let entry = entries.as_ref().map_err(Clone::clone)?.get(&file.filename);
        self.used.borrow_mut().extend(entry.map(|entry| (file.filename.clone(), entry.clone())));
        let read = |entry| read(entry, file, &Templates::default()).map_err(|fault| fault.error.within(&self.origin));
        Ok(entry.map(read).transpose()?.flatten())
    }
}

/// `files` are in the order that positional checksums follow.
/// The inner error is for a file that is left unpinned while some checksum is left over.
pub fn bind(
    checksums: &Value,
    files: &mut [&mut Source],
    templates: &Templates,
    checksums_file: &ChecksumsFile,
) -> Checked<Checked<()>> {
    let entries = checksums.items();
    let (mut is_used, mut unpinned, mut waived) = (vec![false; entries.len()], None, None);
    for (index, file) in files.iter_mut().enumerate() {
        // An entry that names its file counts wherever it stands.
        let by_name = entries.iter().enumerate().filter(|(_, entry)| by_name(entry).is_some());
        let mut is_mentioned = false;
        for (place, entry) in entries.get(index).map(|entry| (index, entry)).into_iter().chain(by_name) {
            if let Some(checksums) = read(entry, file, templates)? {
                (file.checksums, is_used[place], is_mentioned) = (checksums, true, true);
            }
            if !file.checksums.is_empty() {
                break;
            }
        }
        if file.checksums.is_empty() {
            file.checksums = checksums_file.get(file)?.unwrap_or_default();
        }
        if file.checksums.is_empty() {
            if is_mentioned { &mut waived } else { &mut unpinned }.get_or_insert(index);
        }
    }
    let Some(index) = unpinned.or(waived) else { return Ok(Ok(())) };
    // If the only unpinned files are so on purpose, a name that fits no file is likely another CPU's source.
    let keys = entries.iter().filter(|_| unpinned.is_some()).filter_map(by_name).flat_map(Params::keys);
    let strays: Vec<&str> =
        keys.map(String::as_str).filter(|key| !files.iter().any(|file| names(key, file, templates))).collect();
    let is_left = |(entry, is_used): (&Value, bool)| !is_used && entry.is_true() && by_name(entry).is_none();
    Ok(expect_none_left(&files[index].filename, &strays, entries.iter().zip(is_used).position(is_left)))
}

fn expect_none_left(unpinned: &str, names: &[&str], position: Option<usize>) -> Checked<()> {
    let error = |stray: String| {
        Error::new(format!("{unpinned} has no checksum, and {stray}"))
            .help("correct the list, or run --inject-checksums; NONE (None in an .eb file) leaves a file unpinned")
    };

    if let Some(name) = closest(unpinned, names.iter().copied()).or(names.first().copied()) {
        return Err(error(format!("the checksum for {name} names no file"))).at(name);
    }
    match position {
        Some(index) => Err(error(format!("checksum number {} fits no file", index + 1)).into()),
        None => Ok(()),
    }
}

fn by_name(entry: &Value) -> Option<&Params> {
    entry.as_dict().filter(|entries| !entries.contains_key(ALL))
}

fn names(key: &str, file: &Source, templates: &Templates) -> bool {
    let is_it =
        |key: &str| key == file.listed_name() || key == file.filename || file.filename.rsplit('/').next() == Some(key);
    is_it(key) || (key.contains('%') && templates.try_expand(key).is_ok_and(|key| is_it(&key)))
}

/// `None` if the entry is for other files; empty if it leaves this one unpinned on purpose.
fn read(entry: &Value, file: &Source, templates: &Templates) -> Checked<Option<Checksums>> {
    let one = |text: &str, algorithm| {
        let checksum = Checksum::parse(text, algorithm).map_err(|error| error.within(&file.filename)).at(text)?;
        Ok(Some(vec![vec![checksum]]))
    };
    let each = |items: &[Value]| {
        let read: Vec<_> =
            items.iter().filter_map(|item| read(item, file, templates).transpose()).collect::<Checked<_>>()?;
        Checked::Ok(Some(read).filter(|read| !read.is_empty()))
    };
    match entry {
        Value::None => Ok(Some(Vec::new())),
        Value::Str(text) => one(text, None),
        Value::Dict(entries) => match entries.get(ALL) {
            Some(all) => Ok(each(all.items())?.map(|parts| parts.concat())),
            None => match entries.iter().find(|(key, _)| names(key, file, templates)) {
                Some((_, entry)) => read(entry, file, templates),
                None => Ok(None),
            },
        },
        Value::List(items) => match items.as_slice() {
            [Value::Str(algorithm), Value::Str(text)] if is_algorithm(algorithm) => one(text, Some(algorithm)),
            [Value::Str(algorithm), Value::Int(size)] => one(&size.to_string(), Some(algorithm)),
            _ => match each(items)? {
                Some(choices) if choices.len() == 1 => Ok(choices.into_iter().next()),
                Some(choices) if choices.iter().all(|choice| choice.len() == 1) => {
                    Ok(Some(vec![choices.concat().concat()]))
                }
                Some(_) => Err(Error::new(format!("each alternative for {} must be one checksum", file.filename))
                    .help("put `all` around the alternatives, not among them")
                    .into()),
                None => Ok(None),
            },
        },
        other => Err(wrong_type("a checksum", "a string", other).into()),
    }
}

/// No checksum is as short as an algorithm's name.
pub fn is_algorithm(text: &str) -> bool {
    text.len() < 12
}
