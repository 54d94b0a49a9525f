//! Loading always ends, within its memory.

use crate::common::Site;
use crate::{EB_HEAD, LUA_HEAD, inspect_lua};

#[test]
fn what_keeps_growing_is_stopped_on_its_line() {
    let site = Site::new();
    for (body, words) in [
        ("local s = 'x' while true do s = s .. s end", "MB of memory"),
        ("local s = ('x'):rep(1 << 30)", "MB of memory"),
        ("local function f() return 1 + f() end f()", "demo.lua:6: "),
        (&format!("sources = {}{}", "{".repeat(5000), "}".repeat(5000)), "nested too deeply"),
        ("sources = {} sources[1] = sources", "nested too deeply"),
        ("local t = { ('x'):rep(100000) } for _ = 1, 30 do t = { t, t } end sources = t", "MB of memory"),
    ] {
        inspect_lua(&site, body).exits(1).says("demo.lua:6: ").says(words);
    }
}

#[test]
fn templates_and_shared_options_count_too() {
    let site = Site::new();
    for body in [
        "github_account = ('x'):rep(1e5) sources = { 'a' } source_urls = { ('%(github_account)s'):rep(1e5) }",
        "exts_defaultclass = 'RPackage' exts_default_options = { installopts = ('x'):rep(1e7) }
         exts_list = {} for i = 1, 1000 do exts_list[i] = { 'a' .. i, '1' } end",
    ] {
        inspect_lua(&site, body).exits(1).says("demo.lua").says("loading needs more than 128 MB of memory");
    }
}

#[test]
fn an_endless_loop_is_stopped_and_other_recipes_still_load() {
    let site = Site::new();
    site.write("all/a.lua", format!("{LUA_HEAD}while true do end"));
    site.write("all/b.eb", format!("{EB_HEAD}x = [0] * 9000; y = [0 for a in x for b in x for c in x if c]"));
    site.write("all/c.eb", EB_HEAD);
    let run = site.ebb(&["--inspect", "all"]).exits(1).prints("c.eb");
    run.says("a.lua:6: loading takes more than 2 seconds").says("b.eb:6: loading takes more than 2 seconds");
}

#[test]
fn what_cannot_be_interrupted_ends_the_command() {
    let body = "local x = ('x'):rep(1e5):gsub('(y?)', ('%1'):rep(1e6))";
    inspect_lua(&Site::new(), body).exits(1).says("demo.lua: loading takes more than 2 seconds");
}

#[test]
fn an_endless_parse_hook_is_stopped() {
    let site = Site::new();
    site.recipe("demo", "1", "easyblock = 'Bundle'");
    site.write("hooks.lua", "function parse_hook(recipe) while true do end end");
    site.ebb(&["demo-1", "-D", "--hooks=hooks.lua"]).exits(1).says("demo-1.lua, with the hooks in ").says("2 seconds");
}
