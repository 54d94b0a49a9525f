//! The context's functions that run programs.

use std::path::PathBuf;
use std::sync::PoisonError;

use mlua::{Function, IntoLuaMulti, Lua, MultiValue, Table};

use super::{Methods, change_env, env, resolve, slip, strict};
use crate::build::part::Scope;
use crate::build::runner::Jobserver;
use crate::build::sharing;
use crate::easyblock::slips::called_by_site;
use crate::error::{Error, Result};
use crate::process::{Cmd, CommandLine};
use crate::wrapper::COMPILED_VARIABLE;

pub(super) fn add(methods: &Methods) -> Result<()> {
    let lua = methods.lua.weak();
    let run = move |scope: &Scope, ctx: &Table, line, options| {
        let (code, output) = run_with_options(scope, ctx, line, options)?;
        let lua = lua.upgrade();
        let result = lua.create_table_from([("code", code)])?;
        result.set("output", lua.create_string(output)?)?;
        strict::only_fields(&lua, [result.clone()], "a command's result", &["code", "output"])?;
        Ok(result)
    };
    let run_text = run.clone();
    methods.add("run", move |scope, ctx, (args, options)| {
        run(scope, ctx, CommandLine::Args(arguments(ctx, &args)?), options)
    })?;
    methods.add("sh", move |scope, ctx, (text, options)| run_text(scope, ctx, CommandLine::Shell(text), options))?;
    methods.add("probe", |scope, ctx, args: Table| probe(scope, ctx, arguments(ctx, &args)?))?;
    methods.add("which", |scope, ctx, program: String| Ok(scope.build.wrappers.which(&program, &env(ctx)?)))?;
    methods.add("target_flags", |scope, ctx, compiler: String| {
        let (build, env) = (&scope.build, env(ctx)?);
        // Our own easyblocks hand the flags only to compilers.
        if called_by_site(&ctx.weak_lua().upgrade()) {
            build.witness.note_look_at_target();
        }
        Ok(build.wrappers.flags(&compiler, &env).or_else(|error| build.stand_in_flags().ok_or(error))?.join(" "))
    })?;
    methods.add("once_for_all_targets", |scope, ctx, work: Function| {
        let variables: Table = ctx.get("env")?;
        sharing::once(scope, |folder, mark| {
            variables.set(COMPILED_VARIABLE, mark)?;
            Ok(work.call::<()>(folder).and(variables.set(COMPILED_VARIABLE, mlua::Nil))?)
        })
    })?;
    methods.add("with_cores", |scope, ctx, work: Function| {
        let most: usize = ctx.get("parallel")?;
        let more: Vec<_> =
            std::iter::from_fn(|| scope.build.cores.take_another()).take(most.saturating_sub(1)).collect();
        Ok(work.call::<MultiValue>(more.len() + 1)?)
    })
}

/// Runs a command that must succeed, or shows it under `-x`.
pub fn run(scope: &Scope, ctx: &Table, cmd: Cmd) -> Result<()> {
    execute(scope, ctx, cmd, None, true).map(drop)
}

/// With `check`, a failure is an error.
fn execute(
    scope: &Scope,
    ctx: &Table,
    mut cmd: Cmd,
    jobserver: Option<Jobserver>,
    check: bool,
) -> Result<(i32, Vec<u8>)> {
    let lua = ctx.weak_lua().upgrade();
    let given = cmd.line.to_string();
    if let Some(text) = command_hook(&lua, "pre_run_shell_cmd_hook", (ctx, &*given))?.filter(|text| *text != given) {
        cmd.line = CommandLine::Shell(text);
    }
    if scope.build.rehearses_command(&cmd) {
        return Ok((0, Vec::new()));
    }
    scope.build.witness.note_command();
    scope.has_run_commands.store(true, std::sync::atomic::Ordering::Relaxed);
    let finished = scope.build.execute(&cmd, jobserver, &scope.log).map_err(Error::verdict)?;
    if scope.build.task.options.hooks.is_some() {
        let told = (ctx, cmd.line.to_string(), finished.code(), lua.create_string(&finished.output)?);
        command_hook(&lua, "post_run_shell_cmd_hook", told)?;
    }
    if check && !finished.status.success() {
        return Err(scope.build.failure(&cmd, &finished));
    }
    Ok((finished.code(), finished.output))
}

/// The commands that such a hook runs itself do not call it again.
fn command_hook(lua: &Lua, name: &str, arguments: impl IntoLuaMulti) -> Result<Option<String>> {
    struct Running;
    let Some(hook) = lua.globals().raw_get::<Option<Function>>(name)? else { return Ok(None) };
    if lua.set_app_data(Running).is_some() {
        return Ok(None);
    }
    let answer = hook.call(arguments).map_err(|cause| Error::from(cause).within(name));
    lua.remove_app_data::<Running>();
    answer
}

/// Lua would drop what follows a nil, and any named field.
fn arguments(ctx: &Table, list: &Table) -> Result<Vec<String>> {
    let words: Vec<String> = list.sequence_values().collect::<mlua::Result<_>>()?;
    if words.is_empty() || words.len() != list.pairs::<mlua::Value, mlua::Value>().count() {
        let error = Error::new("a command's arguments must be a list with no nil and no named field");
        return Err(slip(ctx, error.help("options such as cwd go in a second table")));
    }
    Ok(words)
}

fn run_with_options(scope: &Scope, ctx: &Table, line: CommandLine, options: Option<Table>) -> Result<(i32, Vec<u8>)> {
    let mut cmd = Cmd::new(line, &env(ctx)?).cwd(resolve(ctx, "")?);
    let (mut check, mut jobserver) = (true, None);
    for name in options.iter().flat_map(Table::pairs::<String, mlua::Value>) {
        let (name, value) = name?;
        let text = || value.to_string();
        match (name.as_str(), &value) {
            ("cwd", _) => cmd.cwd = Some(resolve(ctx, text()?)?),
            ("stdin", _) => cmd.stdin = Some(text()?),
            ("env", mlua::Value::Table(changes)) => change_env(&mut cmd.env, changes)?,
            ("check", mlua::Value::Boolean(wanted)) => check = *wanted,
            ("jobserver", _) if text()? == "pipe" => jobserver = Some(Jobserver::Pipe),
            ("jobserver", _) if text()? == "fifo" => jobserver = Some(Jobserver::Fifo),
            ("jobserver", _) if text()? == "cargo" => jobserver = Some(Jobserver::Cargo),
            _ => {
                let error = Error::new(format!("a command cannot have the option {name} = {}", text()?));
                return Err(slip(ctx, error.help("the options are cwd, env, stdin, check and jobserver")));
            }
        }
    }
    // An easyblock may have put another compiler on PATH since the last command.
    let has_usual_path = ctx.get::<Table>("env")?.get::<Option<String>>("PATH")?.as_deref() == cmd.env.get("PATH");
    if has_usual_path && !scope.build.is_rehearsal() {
        scope.build.wrappers.put_first(&mut cmd.env)?;
        scope.build.wrappers.put_first_for_cmake(&mut cmd.env);
    }
    execute(scope, ctx, cmd, jobserver, check)
}

pub fn probe(scope: &Scope, ctx: &Table, args: Vec<String>) -> Result<Option<String>> {
    let (build, env) = (&scope.build, env(ctx)?);
    let program = args
        .first()
        .map(|name| if name.contains('/') { Some(PathBuf::from(name)) } else { build.wrappers.which(name, &env) });
    let Some((path, changed)) = program
        .flatten()
        .and_then(|path| Some((path.metadata().ok()?.modified().ok()?, path)))
        .map(|(time, path)| (path, time))
    else {
        return Ok(None);
    };
    let key = format!("{args:?}{path:?}{changed:?}{:?}", env.get("PATH"));
    let answers = || build.answers.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = answers().get(&key) {
        return Ok(known.clone());
    }
    let answer = Cmd::args(args, &env).cwd(&build.workspace.root).text();
    let answer = answer.inspect_err(|error| scope.log.line(error)).ok().map(|text| text.trim().to_owned());
    answers().insert(key, answer.clone());
    Ok(answer)
}
