//! Parsing, with a bound on nesting: the parser grows its stack without limit, and dropping a tree recurses.

use ruff_python_ast::ModModule;
use ruff_python_ast::token::TokenKind;
use ruff_python_parser::{Mode, Parsed, lexer, parse_module};

use crate::error::{Error, Result};
use crate::load::text::Text;

/// An operator counts 1, and a bracket or block `LEVEL`.
const MAX_NESTING: usize = 300;
const LEVEL: usize = 4;

pub fn parse(text: &Text) -> Result<Parsed<ModModule>> {
    let content = &text.content;
    if is_too_deep(content) {
        // The lexer gives no positions, so the line is found by trying shorter parts of the text.
        return Err(text.too_deep(is_too_deep));
    }
    parse_module(content).map_err(|cause| {
        let line = text.line_of(cause.location.start().into());
        let help = if text.line(line).trim_start().starts_with("--") || text.line(line).starts_with("local ") {
            "if this is a Lua recipe, its name must end in .lua"
        } else {
            "look for a missing comma, quote or bracket, here or on the line before"
        };
        text.syntax_error(line, Error::new(format!("invalid syntax: {}", cause.error)).help(help))
    })
}

/// Bounds the depth of the tree from above, by the brackets that are open and the operators in each since its
/// last comma.
fn is_too_deep(source: &str) -> bool {
    use TokenKind as T;
    let mut tokens = lexer::lex(source, Mode::Module);
    // What closes each open level, and the depth just before it.
    let mut open: Vec<(TokenKind, usize)> = Vec::new();
    let (mut depth, mut past_commas) = (0, 0);
    while depth + past_commas <= MAX_NESTING {
        let mut enter = |closer| {
            open.push((closer, depth));
            depth + LEVEL
        };
        depth = match tokens.next_token() {
            T::EndOfFile => return false,
            T::Lpar => enter(T::Rpar),
            T::Lsqb => enter(T::Rsqb),
            T::Lbrace => enter(T::Rbrace),
            T::Indent => enter(T::Dedent),
            token if open.last().is_some_and(|(closer, _)| *closer == token) => {
                // A call or an index puts what stands before it one level down.
                open.pop().map_or(0, |(_, before)| before + usize::from(token == T::Rpar || token == T::Rsqb))
            }
            T::Comma | T::Newline => open.last().map_or(0, |(_, before)| before + LEVEL),
            T::Lambda | T::Yield => {
                past_commas += 1;
                depth
            }
            T::Name | T::Int | T::Float | T::String | T::Comment | T::NonLogicalNewline => depth,
            T::FStringStart | T::FStringMiddle | T::FStringEnd => depth,
            _ => depth + 1,
        };
    }
    true
}
