//! The methods of strings.

use super::builtins::Arguments;
use super::containers::clamp;
use super::format::pad;
use super::heap::{Heap, Object};
use crate::error::{Error, Result};
use crate::limits::expect_room;

impl Heap {
    /// `None` if there is no such method.
    pub fn string_method(&mut self, text: &str, name: &str, arguments: &mut Arguments) -> Result<Option<Object>> {
        if let Some(holds) = classify(text, name) {
            return Ok(Some(Object::Bool(holds)));
        }
        let changed = match name {
            "split" | "rsplit" | "splitlines" => return self.split(text, name, arguments).map(Some),
            "partition" | "rpartition" => return self.partition(text, name, arguments).map(Some),
            "startswith" | "endswith" | "find" | "rfind" | "index" | "rindex" | "count" => {
                return self.search(text, name, arguments).map(Some);
            }
            "lower" | "casefold" => text.to_lowercase(),
            "upper" => text.to_uppercase(),
            "capitalize" => capitalised(text),
            "title" => text.split_inclusive(|c: char| !c.is_alphabetic()).map(capitalised).collect(),
            "swapcase" => {
                let swap = |c: &str| if c == c.to_lowercase() { c.to_uppercase() } else { c.to_lowercase() };
                text.split_inclusive(|_| true).map(swap).collect()
            }
            "strip" | "lstrip" | "rstrip" => {
                let chars = arguments.optional_text("chars")?;
                let goes = |c: char| chars.as_ref().map_or(c.is_whitespace(), |chars| chars.contains(c));
                let text = if name == "rstrip" { text } else { text.trim_start_matches(goes) };
                if name == "lstrip" { text } else { text.trim_end_matches(goes) }.into()
            }
            "removeprefix" => text.strip_prefix(arguments.required("prefix")?.text()?).unwrap_or(text).into(),
            "removesuffix" => text.strip_suffix(arguments.required("suffix")?.text()?).unwrap_or(text).into(),
            "replace" => {
                let (old, new) = (arguments.required("old")?, arguments.required("new")?);
                let (old, new) = (old.text()?, new.text()?);
                let count = text.matches(old).count().min(arguments.limit("count")?);
                expect_room(count.saturating_mul(new.len()))?;
                text.replacen(old, new, count)
            }
            "join" => {
                let items = self.items(&arguments.required("iterable")?)?;
                let pieces = items.iter().map(Object::text).collect::<Result<Vec<_>>>()?;
                expect_room(pieces.iter().map(|piece| piece.len() + text.len()).sum())?;
                pieces.join(text)
            }
            "ljust" | "rjust" | "center" | "zfill" => self.justify(text, name, arguments)?,
            "format" => self.brace_format(text, &std::mem::take(arguments), &mut 0, 0)?,
            _ => return Ok(None),
        };
        self.string(&changed).map(Some)
    }

    fn split(&mut self, text: &str, name: &str, arguments: &mut Arguments) -> Result<Object> {
        if name == "splitlines" {
            let keeps_ends = arguments.optional("keepends").is_some_and(|keep| self.is_true(&keep));
            let lines =
                if keeps_ends { self.strings(text.split_inclusive('\n'))? } else { self.strings(text.lines())? };
            return self.list(lines);
        }
        let (separator, most) = (arguments.optional_text("sep")?, arguments.limit("maxsplit")?.saturating_add(1));
        let from_end = name == "rsplit";
        let mut pieces = match separator.as_deref() {
            Some("") => return Err(Error::new("the separator is empty")),
            Some(separator) if from_end => self.strings(text.rsplitn(most, separator))?,
            Some(separator) => self.strings(text.splitn(most, separator))?,
            None => self.strings(words(text, most, from_end))?,
        };
        if from_end {
            pieces.reverse();
        }
        self.list(pieces)
    }

    fn partition(&mut self, text: &str, name: &str, arguments: &mut Arguments) -> Result<Object> {
        let separator = arguments.required("sep")?;
        let separator = separator.text()?;
        let around = |(before, after)| [before, separator, after];
        let parts = self.strings(match name {
            _ if separator.is_empty() => return Err(Error::new("the separator is empty")),
            "partition" => text.split_once(separator).map_or([text, "", ""], around),
            _ => text.rsplit_once(separator).map_or(["", "", text], around),
        })?;
        self.tuple(parts)
    }

    fn search(&mut self, text: &str, name: &str, arguments: &mut Arguments) -> Result<Object> {
        let (wanted, length) = (arguments.required("sub")?, text.chars().count());
        let mut bound =
            |name, default| arguments.optional_int(name).map(|bound| bound.map_or(default, |at| clamp(at, length)));
        let (start, end) = (bound("start", 0)?, bound("end", length)?);
        let part: String = text.chars().take(end).skip(start).collect();
        let found = match name {
            "startswith" | "endswith" => {
                let choices = if let Object::Tuple(_) = wanted { self.items(&wanted)? } else { vec![wanted] };
                let fits =
                    |choice| if name == "startswith" { part.starts_with(choice) } else { part.ends_with(choice) };
                return Ok(Object::Bool(
                    choices.iter().map(Object::text).collect::<Result<Vec<_>>>()?.into_iter().any(fits),
                ));
            }
            "count" => return Ok(Object::Int(part.matches(wanted.text()?).count() as i64)),
            "find" | "index" => part.find(wanted.text()?),
            _ => part.rfind(wanted.text()?),
        };
        match found {
            Some(at) => Ok(Object::Int((start + part[..at].chars().count()) as i64)),
            None if name.ends_with("find") => Ok(Object::Int(-1)),
            None => Err(Error::new("the text is not in the string")),
        }
    }

    fn justify(&mut self, text: &str, name: &str, arguments: &mut Arguments) -> Result<String> {
        let width = usize::try_from(arguments.required("width")?.int()?).unwrap_or(0);
        expect_room(width.saturating_mul(4))?;
        if name == "zfill" {
            return Ok(pad(text, width, '0', '='));
        }
        let fill = arguments.optional_text("fillchar")?.and_then(|fill| fill.chars().next()).unwrap_or(' ');
        Ok(match name {
            "ljust" => pad(text, width, fill, '<'),
            "rjust" => pad(text, width, fill, '>'),
            // In an odd width, `center` puts the spare character in front, and a format puts it behind.
            _ if width % 2 == 1 && text.chars().count().is_multiple_of(2) => {
                pad(&pad(text, width - 1, fill, '^'), width, fill, '>')
            }
            _ => pad(text, width, fill, '^'),
        })
    }
}

fn classify(text: &str, name: &str) -> Option<bool> {
    let all = |test: fn(char) -> bool| !text.is_empty() && text.chars().all(test);
    let (has_lower, has_upper) = (|| text.contains(char::is_lowercase), || text.contains(char::is_uppercase));
    Some(match name {
        "isdigit" | "isdecimal" => all(|c| c.is_ascii_digit()),
        "isnumeric" => all(char::is_numeric),
        "isalpha" => all(char::is_alphabetic),
        "isalnum" => all(char::is_alphanumeric),
        "isspace" => all(char::is_whitespace),
        "islower" => has_lower() && !has_upper(),
        "isupper" => has_upper() && !has_lower(),
        _ => return None,
    })
}

fn capitalised(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars.flat_map(char::to_lowercase)).collect()
}

/// At most `most` pieces between white space, the last being all the rest.
fn words(mut rest: &str, mut most: usize, from_end: bool) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = if from_end { rest.trim_end() } else { rest.trim_start() };
        if rest.is_empty() {
            return None;
        }
        most -= 1;
        let split = match from_end {
            _ if most == 0 => None,
            true => rest.rsplit_once(char::is_whitespace).map(|(rest, word)| (word, rest)),
            false => rest.split_once(char::is_whitespace),
        };
        let word;
        (word, rest) = split.unwrap_or((rest, ""));
        Some(word)
    })
}
