//! The context's functions that answer questions about the build, from which easyblocks work out their options.

use mlua::{Table, Value};

use super::{Methods, slip};
use crate::easyblock::{Runtime, slips};
use crate::error::{Error, Result};
use crate::version;

pub(super) fn add(methods: &Methods, runtime: &Runtime) -> Result<()> {
    methods.add("has", |_, ctx, (name, range): (String, Option<String>)| {
        let version: Option<String> = dependency(ctx, &name, "version")?;
        // A wrong range is reported whether or not the dependency is there.
        let fits = is_within(ctx, version.as_deref().unwrap_or_default(), range.as_deref().unwrap_or_default())?;
        Ok(fits && version.is_some())
    })?;
    methods.add("has_direct", |_, ctx, name: String| Ok(dependency(ctx, &name, "direct")? == Some(true)))?;
    methods.add("root", |_, ctx, (name, below): (String, Option<String>)| {
        let below = below.map(|path| format!("/{path}")).unwrap_or_default();
        Ok(dependency(ctx, &name, "root")?.map(|root: String| root + &below))
    })?;
    methods.add("version_is", |_, ctx, range: String| is_within(ctx, &ctx.get::<String>("version")?, &range))?;
    methods.add("declares", |scope, _, name: String| Ok(scope.schema.parameters.contains_key(&name)))?;
    methods.add("each", |_, ctx, list: Table| {
        if let Some(function) = ctx.raw_get::<Option<String>>(ONCE)? {
            let error = Error::new(format!("ctx:each has no item in `{function}`, which is not repeated"));
            return Err(slip(ctx, error.help("loop over the list there")));
        }
        let items: Vec<Value> = list.sequence_values().collect::<mlua::Result<_>>()?;
        if items.len() != list.pairs::<Value, Value>().count() {
            let error = Error::new("ctx:each needs a list with no nil and no named field");
            return Err(slip(ctx, error.help("`items` of lib.tables leaves out what is nil or false")));
        }
        let count = ctx.raw_get::<Option<usize>>(VARIANTS)?.unwrap_or(items.len());
        if items.is_empty() {
            return Err(slip(ctx, Error::new("ctx:each got an empty list, so there is nothing to build")));
        } else if items.len() != count {
            return Err(slip(ctx, Error::new(format!("ctx:each got {} items here and {count} before", items.len()))));
        }
        ctx.raw_set(VARIANTS, count)?;
        Ok(items.get(ctx.raw_get::<Option<usize>>(VARIANT)?.unwrap_or(0)).cloned())
    })?;
    let chain = runtime.chain(&methods.scope.schema.name)?;
    methods.add("definitions", move |_, ctx, field: String| {
        let (lua, mut found) = (ctx.weak_lua().upgrade(), Vec::new());
        for function in chain.iter().rev().filter_map(|block| block.function(&field)) {
            let (info, definition) = (function.info(), lua.create_table()?);
            let (file, line) = (info.source.unwrap_or_default(), info.line_defined.unwrap_or_default());
            definition.set("at", format!("{}:{line}: `{field}`", file.trim_start_matches('@')))?;
            definition.set("call", function.bind(ctx)?)?;
            found.push(definition);
        }
        Ok(found)
    })
}

/// Fields of the context for `ctx:each`: how many builds it has asked for, and which of them this is, from 0.
const VARIANTS: &str = "_variants";
const VARIANT: &str = "_variant";
/// The name of the running function, if that is not called for each build.
const ONCE: &str = "_once";

/// Runs an easyblock's function or a hook that is not called for each build, and so may not use `ctx:each`.
pub fn once<T>(ctx: &Table, function: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    ctx.raw_set(ONCE, function)?;
    let result = work();
    ctx.raw_set(ONCE, Value::Nil)?;
    result
}

/// Moves on to the next item of `ctx:each`. After the last, gives false and starts afresh.
pub fn next_variant(ctx: &Table) -> Result<bool> {
    let next = ctx.raw_get::<Option<usize>>(VARIANT)?.unwrap_or(0) + 1;
    let count = ctx.raw_get::<Option<usize>>(VARIANTS)?.filter(|count| next < *count);
    ctx.raw_set(VARIANT, count.and(Some(next)))?;
    ctx.raw_set(VARIANTS, count)?;
    Ok(count.is_some())
}

fn dependency<T: mlua::FromLua>(ctx: &Table, name: &str, field: &str) -> Result<Option<T>> {
    let all: Table = ctx.get("deps")?;
    let dependency: Option<Table> = all.get(name)?;
    // A built-in easyblock must serve a site whose own module differs only in case from the one that it means.
    if dependency.is_none()
        && let Some((meant, _)) = all.pairs::<String, Value>().flatten().find(|(own, _)| own.eq_ignore_ascii_case(name))
        && slips::called_by_site(&ctx.weak_lua().upgrade())
    {
        let error = Error::new(format!("the dependency is called {meant}, not {name}"));
        return Err(slip(ctx, error.help(format!("if they are two packages, ask ctx.deps[\"{name}\"]"))));
    }
    Ok(dependency.map(|dependency| dependency.get(field)).transpose()?)
}

/// `range` is like `>=1.2 <2`. There is no `<=` or `>`, since it is unclear whether 2.0.1 is after 2.0 in their sense.
fn is_within(ctx: &Table, own: &str, range: &str) -> Result<bool> {
    let is_version = |text: &&str| text.starts_with(char::is_alphanumeric) && !text.ends_with(',');
    range.split_whitespace().try_fold(true, |fits, bound| {
        match (bound.strip_prefix(">=").filter(is_version), bound.strip_prefix('<').filter(is_version)) {
            (Some(first), _) => Ok(fits && version::compare(own, first).is_ge()),
            (_, Some(end)) => Ok(fits && version::compare(own, end).is_lt()),
            _ => Err(slip(
                ctx,
                Error::new(format!("'{range}' is no range of versions")).help("write it like '>=1.2 <2'"),
            )),
        }
    })
}
