//! A recipe that loads, as the tokens that its language's own lexer gives, grouped by brackets.
//!
//! Places are in bytes, so that an edit leaves the rest of the file exactly as it was saved.

use std::ops::Range;

use full_moon::LuaVersion;
use full_moon::tokenizer::{Lexer, LexerResult, TokenType};
use ruff_python_ast::token::TokenKind;
use ruff_text_size::Ranged;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub struct Token {
    pub span: Range<usize>,
    pub kind: Kind,
}

pub enum Kind {
    Word,
    Text(String),
    Sign(u8),
    /// The opening bracket, and what is inside.
    Group(u8, Vec<Token>),
}

impl Token {
    pub fn is_sign(&self, signs: &[u8]) -> bool {
        matches!(self.kind, Kind::Sign(sign) if signs.contains(&sign))
    }

    /// The comma-separated items of a group.
    pub fn items(&self) -> Option<Vec<&[Token]>> {
        let Kind::Group(_, inside) = &self.kind else { return None };
        Some(inside.split(|token| token.is_sign(b",;")).filter(|item| !item.is_empty()).collect())
    }
}

pub fn span_of(tokens: &[Token]) -> Range<usize> {
    tokens.first().map_or(0, |first| first.span.start)..tokens.last().map_or(0, |last| last.span.end)
}

/// Gives nothing for a text that cannot be read.
pub fn scan(text: &[u8], is_lua: bool) -> Vec<Token> {
    // Whatever the file's encoding, a letter in place of each other byte keeps all places.
    let start = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let plain: String = text[start..].iter().map(|&byte| if byte.is_ascii() { byte.into() } else { 'x' }).collect();
    let (mut open, mut tokens) = (Vec::<(usize, Vec<Token>)>::new(), Vec::new());
    for (span, inner) in if is_lua { lua_tokens(&plain) } else { python_tokens(&plain) } {
        let shifted = |span: Range<usize>| span.start + start..span.end + start;
        let (span, first) = (shifted(span.clone()), plain.as_bytes()[span.start]);
        if let Some(inner) = inner {
            tokens.push(Token { span, kind: Kind::Text(String::from_utf8_lossy(&text[shifted(inner)]).into_owned()) });
        } else if first.is_ascii_alphanumeric() || first == b'_' {
            tokens.push(Token { span, kind: Kind::Word });
        } else if b"([{".contains(&first) {
            open.push((span.start, std::mem::take(&mut tokens)));
        } else if let Some((opened, outer)) = open.pop_if(|_| b")]}".contains(&first)) {
            let inside = std::mem::replace(&mut tokens, outer);
            tokens.push(Token { span: opened..span.end, kind: Kind::Group(text[opened], inside) });
        } else {
            tokens.extend(span.map(|at| Token { span: at..at + 1, kind: Kind::Sign(text[at]) }));
        }
    }
    tokens
}

/// The place of each token, and for a string that of its content.
type Places = Vec<(Range<usize>, Option<Range<usize>>)>;

fn lua_tokens(text: &str) -> Places {
    let LexerResult::Ok(all) = Lexer::new(&text.replace('\r', "\n"), LuaVersion::lua54()).collect() else {
        return Vec::new();
    };
    let place = |token: &full_moon::tokenizer::Token| {
        let span = token.start_position().bytes()..token.end_position().bytes();
        let TokenType::StringLiteral { literal, .. } = token.token_type() else { return (span, None) };
        let quotes = span.len().saturating_sub(literal.len()) / 2;
        (span.clone(), Some(span.start + quotes..span.end - quotes))
    };
    all.iter().filter(|token| !token.token_type().is_trivia()).map(place).filter(|(span, _)| !span.is_empty()).collect()
}

fn python_tokens(text: &str) -> Places {
    let Ok(parsed) = ruff_python_parser::parse_module(text) else { return Vec::new() };
    let (mut places, mut depth) = (Places::new(), 0);
    for token in parsed.tokens().iter() {
        let span: Range<usize> = token.range().into();
        match token.kind() {
            // An f-string counts as one word.
            kind if depth > 0 => {
                depth += i32::from(kind == TokenKind::FStringStart) - i32::from(kind == TokenKind::FStringEnd);
                places.last_mut().into_iter().for_each(|(whole, _)| whole.end = span.end);
            }
            TokenKind::Comment | TokenKind::Newline | TokenKind::NonLogicalNewline | TokenKind::Indent => {}
            _ if span.is_empty() => {}
            TokenKind::String => {
                let quoted = text[span.clone()].trim_start_matches(char::is_alphabetic);
                let quotes = if quoted.len() >= 6 && ["'''", "\"\"\""].contains(&&quoted[..3]) { 3 } else { 1 };
                places.push((span.clone(), Some(span.end - quoted.len() + quotes..span.end - quotes)));
            }
            kind => {
                depth += i32::from(kind == TokenKind::FStringStart);
                places.push((span, None));
            }
        }
    }
    places
}
