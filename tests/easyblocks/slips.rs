//! Mistakes in an easyblock. Each is an error with its file and line, and nothing is published.

use crate::common::Site;
use crate::package;

/// Installs a tiny package with an easyblock whose third line is `line`, between `before` and `after`.
fn assert_refused(site: &Site, (before, after): (&str, &str), line: &str, code: i32, cause: &str) {
    site.write("site/Slip.lua", format!("return {{ parent = 'ConfigureMake',\n{before}\n{line}\n{after} }}"));
    site.ebb(&["--offline", "--include-easyblocks=site", "app-1"]).exits(code).says("Slip.lua:3").says(cause);
    assert!(!site.has("prefix/modules/all/app/1.lua"), "{line}");
}

fn site() -> Site {
    let site = Site::new();
    let files = [("configure", "#!/bin/sh\ncd \"${1#*=}\"; mkdir bin lib; touch bin/app lib/libapp.a\n")];
    package(&site, "app", "Slip", &files, "skipsteps = { 'build', 'install' }");
    site
}

#[test]
fn a_slip_in_what_a_function_returns_is_an_error() {
    let site = site();
    let sanity = ("sanity = function() return {", "} end");
    for (line, cause) in [
        ("comands = { 'false' }", "did you mean `commands`?"),
        ("commands = { { shell = 'cat', stdn = 'x' } }", "did you mean `stdin`?"),
        ("files = { 7 }", "where text is needed"),
    ] {
        assert_refused(&site, sanity, line, 45, cause);
    }
    let module = ("module = function() return {", "} end");
    assert_refused(&site, module, "var = { A = 'b' }", 24, "did you mean `vars`?");
    assert_refused(&site, module, "paths = { 'bin' }", 24, "whose keys are variables");
    assert_refused(&site, module, "paths = { PATH = { true } }", 24, "where text is needed");
    assert_refused(&site, module, "version = 1.10", 24, "must be text");
    assert_refused(&site, ("environment = function() return {", "} end"), "USE_X = true", 14, "where text is needed");
    assert_refused(&site, ("access = function() return {", "} end"), "netwrok = true", 1, "did you mean `network`?");
    for (body, cause) in [
        ("return { shared = true }", "such as --enable-shared"),
        ("return { ['--with-x=y'] = true }", "not the name of an option"),
        ("return { ['--with-x'] = ctx.target }", "named fields"),
        ("ctx:log('configuring')", "commands belong in `steps`"),
        ("return { ctx:version_is('<=2') }", "no range of versions"),
        ("return { ctx:each({ 1, 2 }), ctx:each({ 1 }) }", "1 items here and 2 before"),
    ] {
        assert_refused(&site, ("", ""), &format!("configure_options = function(ctx) {body} end"), 15, cause);
    }
}

#[test]
fn a_slip_in_a_step_is_an_error() {
    let site = site();
    for (line, cause) in [
        ("local _ = ctx.params.confgopts", "did you mean `configopts`?"),
        ("ctx.params.confgopts = ''", "did you mean `configopts`?"),
        ("local _ = ctx.given.with_magic", "not a parameter of Slip"),
        ("local _ = ctx.toolchain.options.usempii", "did you mean `usempi`?"),
        ("local _ = ctx.instaldir", "did you mean `installdir`?"),
        ("ctx:substitute('configure', 'absent', '')", "matches absent"),
        ("ctx:write('a', '', { apend = true })", "did you mean `append`?"),
        ("ctx:copy('configure', 'b', { follow = true })", "follow_links"),
        ("ctx:run({ 'true', cwd = '/' })", "second table"),
        ("ctx:run({ 'test', nil, 'x' })", "no nil"),
        ("require('lib.make').parallel(ctx, nil, 'true', nil, { cdw = '.' })", "the option cdw"),
    ] {
        assert_refused(&site, ("steps = { configure = function(ctx)", "end }"), line, 15, cause);
    }
}

#[test]
fn a_slip_in_the_table_itself_is_an_error() {
    let site = site();
    for (line, cause) in [
        ("cmake_options = function() end", "not a field of this easyblock"),
        ("sanity = { files = { 'absent' } }", "must be a function"),
        ("extension_defaults = { source_templ = 'a' }", "did you mean `source_tmpl`?"),
        ("settings = { queue = { doc = 'A queue', shapes_results = false } }", "did you mean `shapes_result`?"),
        ("sources = function(params) return { params.crates } end", "not a parameter of Slip"),
    ] {
        assert_refused(&site, ("-- not sanity, nor cmake_options", ""), line, 1, cause);
    }
}

#[test]
fn what_may_be_absent_can_be_said_and_a_hook_may_ask_for_any_parameter() {
    let site = site();
    site.write("hooks.lua", "function pre_configure_hook(ctx) assert(ctx.params.build_shared_libs == nil) end");
    let easyblock = |library: &str| {
        format!(
            "return {{ parent = 'ConfigureMake',
              steps = {{ configure = function(ctx, super)
                assert(ctx:substitute('configure', 'absent', '', {{ optional = true }}) == 0)
                assert(ctx:declares('configopts') and not ctx:declares('crates'))
                super()
              end }},
              sanity = function() return {{ programs = {{ nil, false, 'app' }}, {library} = {{ 'app' }} }} end }}"
        )
    };
    let args = ["--offline", "--include-easyblocks=site", "--hooks=hooks.lua", "app-1"];

    site.write("site/Slip.lua", easyblock("libraries"));
    site.ebb(&args).exits(45).says("no file lib/libapp.so");
    site.write("site/Slip.lua", easyblock("static_libraries"));
    site.ebb(&args).ok();
}
