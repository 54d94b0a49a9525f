//! A site's Lua as code: what is left of it without comments and layout, and what that code may reach.

use std::collections::BTreeSet;

use full_moon::LuaVersion;
use full_moon::tokenizer::{Lexer, LexerResult, StringLiteralQuoteType, TokenType};

use super::settings::{CUDA_SETTING, UsedSettings};
use crate::checksum::sha256;

enum Token {
    /// A name, a keyword, a number or an operator.
    Word(String),
    /// A string in quotes of either kind, with its escapes as written.
    Quoted(String),
    /// A string in long brackets, which has no escapes.
    Long(String),
    /// A file that the lexer refuses, whole.
    Unreadable(String),
}

pub struct Code(Vec<Token>);

impl Code {
    pub fn read(text: &[u8]) -> Self {
        // Lua takes any bytes in strings and comments, so each byte becomes one character.
        let text: String = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text).iter().copied().map(char::from).collect();
        let text = text.replace("\r\n", "\n");
        let LexerResult::Ok(all) = Lexer::new(&text, LuaVersion::lua54()).collect() else {
            return Self(vec![Token::Unreadable(text)]);
        };
        let mut tokens = Vec::new();
        for token in all.iter().filter(|token| !token.token_type().is_trivia()) {
            let token = match token.token_type() {
                TokenType::Eof => continue,
                TokenType::StringLiteral { literal, quote_type: StringLiteralQuoteType::Brackets, .. } => {
                    Token::Long(literal.to_string())
                }
                TokenType::StringLiteral { literal, .. } => Token::Quoted(literal.to_string()),
                _ => Token::Word(token.to_string()),
            };
            // Formatters add and drop the comma after a table's last item.
            if token.is("}") {
                tokens.pop_if(|last: &mut Token| last.is(",") || last.is(";"));
            }
            tokens.push(token);
        }
        Self(tokens)
    }

    /// Receipts hold these hashes, so the form that is hashed must stay as it is.
    pub fn hash(&self) -> String {
        let line = |token: &Token| {
            let (kind, text) = match token {
                Token::Word(text) => ('w', text),
                Token::Quoted(text) => ('q', text),
                Token::Long(text) => ('l', text),
                Token::Unreadable(text) => ('u', text),
            };
            format!("{kind}{} {text}\n", text.len())
        };
        sha256(self.0.iter().map(line).collect::<String>())
    }

    /// The names that it gives to `require` and `ebb.resource`; `None` if it works one out while it runs.
    pub fn loads(&self) -> Option<BTreeSet<&str>> {
        let mut names = BTreeSet::new();
        for (at, token) in self.0.iter().enumerate() {
            if matches!(token, Token::Unreadable(_)) {
                return None;
            }
            if token.is("require") || token.is("resource") && self.follows_a_dot(at) {
                names.insert(match &self.0[at + 1..] {
                    [open, name, close, ..] if open.is("(") && close.is(")") => name.text()?,
                    rest => rest.first()?.text()?,
                });
            }
        }
        Some(names)
    }

    /// The settings that it may read. `ctx.settings.site.queue` reads one key; `local all = ctx.settings` may read any.
    pub fn used_settings(&self) -> UsedSettings {
        let mut used = UsedSettings::default();
        for (at, token) in self.0.iter().enumerate() {
            let reaches_settings = token.is("settings") && self.follows_a_dot(at) || token.text() == Some("settings");
            match field(&self.0[at + 1..]) {
                Some((CUDA_SETTING, _)) if reaches_settings => used.add(CUDA_SETTING),
                Some(("site", rest)) if reaches_settings => match field(rest) {
                    Some((key, _)) => used.add(key),
                    None => used.add_all_keys(),
                },
                None if reaches_settings || matches!(token, Token::Unreadable(_)) => {
                    used.add(CUDA_SETTING);
                    used.add_all_keys();
                }
                _ if token.text().is_some_and(|text| text.contains("%(cuda_")) => used.add(CUDA_SETTING),
                _ => {}
            }
        }
        used
    }

    /// Whether a statement assigns to this name, as opposed to a `local`, a loop or a table's field of that name.
    pub fn assigns_global(&self, name: &str) -> bool {
        // For each bracket or block that is open, whether it is a table.
        let mut open = Vec::new();
        self.0.iter().enumerate().any(|(at, token)| {
            if ["{", "function", "do", "if", "repeat"].iter().any(|word| token.is(word)) {
                open.push(token.is("{"));
            } else if ["}", "end", "until"].iter().any(|word| token.is(word)) {
                open.pop();
            }
            if !token.is(name) || open.last() == Some(&true) {
                return false;
            }
            // Every second token passes over the other names of `a, b, c = ...`.
            let before = self.0[..at].iter().rev().step_by(2).find(|token| !token.is(","));
            let after = self.0[at + 1..].iter().step_by(2).find(|token| !token.is(","));
            after.is_some_and(|token| token.is("="))
                && !before.is_some_and(|token| token.is("local") || token.is("for"))
                && !self.follows_a_dot(at)
        })
    }

    fn follows_a_dot(&self, at: usize) -> bool {
        self.0[..at].last().is_some_and(|before| before.is("."))
    }
}

/// The name in a leading `.name` or `["name"]`, and the tokens after it.
fn field(tokens: &[Token]) -> Option<(&str, &[Token])> {
    match tokens {
        [dot, Token::Word(name), rest @ ..] if dot.is(".") => Some((name, rest)),
        [open, name, close, rest @ ..] if open.is("[") && close.is("]") => Some((name.text()?, rest)),
        _ => None,
    }
}

impl Token {
    fn is(&self, word: &str) -> bool {
        matches!(self, Self::Word(own) if own == word)
    }

    fn text(&self) -> Option<&str> {
        match self {
            Self::Quoted(text) | Self::Long(text) => Some(text),
            Self::Word(_) | Self::Unreadable(_) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(text: &str) -> Code {
        Code::read(text.as_bytes())
    }

    #[test]
    fn comments_and_layout_are_no_part_of_the_code() {
        let plain = code("return { a = 'x y', b = 1 }").hash();
        assert_eq!(plain, code("\u{feff}-- é\r\nreturn {\r\n  a = \"x y\", --[[ why ]]\r\n  b=1,\r\n}\r\n").hash());
        for other in ["return { a = 'x  y', b = 1 }", "return { a = 'x y', b = 2 }", "return { a = 'x y', b = '1' }"] {
            assert_ne!(plain, code(other).hash(), "{other}");
        }
        assert_ne!(code(r"return '\n'").hash(), code(r"return [[\n]]").hash());
    }

    #[test]
    fn a_name_that_is_worked_out_may_be_any_file() {
        let named = code("require 'lib.a'; require('lib.b'); ebb.resource('lib/c.py') -- require(x)");
        assert_eq!(named.loads(), Some(["lib.a", "lib.b", "lib/c.py"].into()));
        assert_eq!(code("require('lib.' .. name)").loads(), None);
        assert_eq!(code("pcall(require, 'lib.a')").loads(), None);
    }

    #[test]
    fn code_counts_the_settings_that_it_may_read() {
        let counted = |text: &str| {
            let used = code(text).used_settings();
            [CUDA_SETTING, "a.b", "queue"].map(|name| used.shapes_result(name, |_| false))
        };
        assert_eq!(counted("local settings = ctx.settings.rpath"), [false, false, false]);
        assert_eq!(counted("f(ctx.settings.site.queue)"), [false, false, true]);
        assert_eq!(counted("f(ctx.settings.site['a.b'], ctx:expand('%(cuda_cc_cmake)s'))"), [true, true, false]);
        assert_eq!(counted("f(ctx.settings.site[key])"), [false, true, true]);
        assert_eq!(counted("f(ctx.settings)"), [true, true, true]);
        assert_eq!(counted("f(ctx['settings'].site)"), [true, true, true]);
    }
}
