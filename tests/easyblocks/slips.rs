//! Mistakes in an easyblock. Each is an error with its file and line, and nothing is published.

use crate::common::{Run, Site};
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
    assert_refused(&site, ("access = function() return {", "} end"), "network = 'no'", 1, "true or false");
    for (function, code) in [("sanity", 45), ("module", 24)] {
        assert_refused(
            &site,
            ("", ""),
            &format!("{function} = function(_, super) super() end"),
            code,
            "returns nothing",
        );
        let each = format!("{function} = function(ctx) return ctx:each({{ {{}}, {{}} }}) end");
        assert_refused(&site, ("", ""), &each, code, "not repeated");
    }
    assert_refused(
        &site,
        ("steps = { post_install = function(ctx)", "end }"),
        "ctx:each({ 1, 2 })",
        21,
        "not repeated",
    );
    for (body, cause) in [
        ("return { ctx:each({ 'a', nil, 'c' }) }", "no nil"),
        ("return { mpi = mpi }", "`mpi` is not defined"),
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
        ("do local mpi = 1 end local _ = mpi", "`mpi` is not defined"),
        ("local _ = ctx.target.features.avx_2", "did you mean `avx2`?"),
        ("local _ = ctx.target.famly", "did you mean `family`?"),
        ("local _ = ctx.toolchain.nmae", "did you mean `name`?"),
        ("local _ = ctx.recipe.versionsufix", "did you mean `versionsuffix`?"),
        ("local _ = ctx.sources[1].sha", "not a field of a source"),
        ("local _ = ctx:sh('false', { check = false }).exit_code", "code, output"),
        ("ctx.env.FOO = true", "FOO is given a boolean"),
        ("ctx:sh('true', { env = { BAR = true } })", "BAR is given a boolean"),
        ("ctx.sh('true')", "with a colon"),
        ("ctx:copy('a')", "bad argument #2 to `copy`"),
        ("ctx:copy('absent', 'b')", "absent"),
        ("ebb.quote(nil)", "`ebb.quote`"),
        ("ebb.match('a', '(')", "unclosed group"),
        ("ctx:substitute('configure', '(', '')", "unclosed group"),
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
        ("parameters = { mpi = { type = 'boolean', doc = 'MPI', default = 'false' } }", "not of its type, boolean"),
        ("defaults = { configopts = 3 }", "not of its type"),
        ("extension_defaults = { configopts = 3 }", "not of its type"),
        ("defaults = { runtest = ture }", "`ture` is not defined"),
    ] {
        assert_refused(&site, ("-- not sanity, nor cmake_options", ""), line, 1, cause);
    }
}

#[test]
fn what_may_be_absent_can_be_said_and_a_hook_may_ask_for_any_parameter() {
    let site = site();
    let hook = "assert(ctx.params.build_shared_libs == nil and unset == nil); ctx.params.build_shared_libs = true";
    site.write("hooks.lua", format!("function pre_configure_hook(ctx) {hook} end"));
    let easyblock = |library: &str| {
        format!(
            "return {{ parent = 'ConfigureMake',
              steps = {{ configure = function(ctx, super)
                assert(ctx:substitute('configure', 'absent', '', {{ optional = true }}) == 0)
                assert(ctx:declares('configopts') and not ctx:declares('crates'))
                assert(not (ctx.target.features.sve and ctx.target.features.avx2) and not ctx.deps.absent)
                calls = (calls or 0) + 1
                ctx.env.GONE, ctx.env.NUMBER = false, calls
                ctx:sh('test ${{GONE-unset}}$NUMBER = unset1')
                super()
              end, extract = function(ctx, super) assert(ctx.sources[1].dir == nil); super() end }},
              sanity = function() return {{ programs = {{ nil, false, 'app' }}, {library} = {{ 'app' }} }} end }}"
        )
    };
    let args = ["--offline", "--include-easyblocks=site", "--hooks=hooks.lua", "app-1"];

    site.write("site/Slip.lua", easyblock("libraries"));
    site.ebb(&args).exits(45).says("no file lib/libapp.so");
    site.write("site/Slip.lua", easyblock("static_libraries"));
    site.ebb(&args).ok();
}

/// Writes an easyblock whose second line is `fields`, and gives the run on `app-1`.
fn run_with(site: &Site, fields: &str, options: &[&str]) -> Run {
    site.write("site/Slip.lua", format!("return {{ parent = 'ConfigureMake',\n{fields} }}"));
    site.ebb(&[&["--offline", "--include-easyblocks=site", "app-1"], options].concat())
}

#[test]
fn a_replacement_may_name_only_the_groups_of_its_pattern() {
    let site = site();
    let step = |replacement: &str| {
        format!(
            "steps = {{ post_install = function(ctx) local file = ctx.installdir .. '/f'; ctx:write(file, 'a=b'); \
             ctx:substitute(file, '(a)=(?<value>b)', '{replacement}') end }}"
        )
    };
    for replacement in ["$ORIGIN/../lib", "$1_x", "${3}", "$$$HOME"] {
        run_with(&site, &step(replacement), &["-x"]).exits(21).says("Slip.lua:2").says("write $$");
    }
    run_with(&site, &step("$$ORIGIN ${1}_x $value $2 $(CC) $"), &[]).ok();
    assert_eq!(site.read("prefix/software/app/1/f"), "$ORIGIN a_x b b $(CC) $");
}

#[test]
fn a_rehearsal_calls_prefetch_requires_and_owns() {
    let (site, slip) = (site(), "function(ctx) return ctx.nmae end");
    run_with(&site, &format!("steps = {{ prefetch = {slip} }}"), &["-x"]).exits(41).says("Slip.lua:2");
    let fetch = "steps = { prefetch = function(ctx) ctx:sh('get it'); ctx.params.configopts = '--leaked' end }";
    run_with(&site, fetch, &["-x"]).ok().prints("get it").lacks("--leaked");

    site.recipe("app", "1", "easyblock = 'Bundle'; exts_defaultclass = 'Slip'; exts_list = { { 'part', '1' } }");
    for fields in [format!("requires = {slip}"), format!("owns = {slip}"), format!("steps = {{ prefetch = {slip} }}")] {
        let code = if fields.contains("prefetch") { 41 } else { 19 };
        run_with(&site, &fields, &["-x"]).exits(code).says("Slip.lua:2");
    }
}

#[test]
fn only_failed_tests_are_forgiven() {
    let site = site();
    let test = |body: &str| {
        let fields = format!("steps = {{ test = function(ctx) ctx:with_cores(function() {body} end) end }}");
        run_with(&site, &fields, &["--ignore-test-failure", "--rebuild"])
    };
    for slip in ["return ctx.params.absent", "return nil + 1", "ctx:substitute('configure', 'absent', '')"] {
        test(slip).exits(17).says("Slip.lua:2");
        assert!(!site.has("prefix/modules/all/app/1.lua"), "{slip}");
    }
    for failure in ["ctx:sh('false')", "ctx:run({ './absent' })", "ctx:fail('3 failed')"] {
        test(failure).ok().says("tests of app failed");
    }
}

#[test]
fn a_dependency_in_another_case_and_a_hooks_unknown_parameter_are_errors() {
    let site = Site::new();
    site.recipe("app", "1", "easyblock = 'Slip'; dependencies = { { 'HDF5', '1' } }");
    for (question, cause) in
        [("ctx:has('hdf5')", "called HDF5"), ("ctx:root('hdf5')", "called HDF5"), ("ctx.deps.HDF5.rot", "`root`?")]
    {
        let fields = format!("configure_options = function(ctx) return {{ {question} }} end");
        run_with(&site, &fields, &["-x"]).exits(15).says("Slip.lua:2").says(cause);
    }
    site.write("hooks.lua", "function pre_configure_hook(ctx) ctx.params.confgopts = '--x' end");
    run_with(&site, "", &["-x", "--hooks=hooks.lua"]).exits(15).says("hooks.lua:1").says("did you mean `configopts`?");
}

#[test]
fn an_extensions_checksum_under_another_name_is_refused() {
    let site = Site::new();
    let head =
        "name = 'app'\nversion = '1'\nhomepage = 'h'\ndescription = 'd'\ntoolchain = SYSTEM\neasyblock = 'Bundle'";
    let extensions = "exts_defaultclass = 'Tarball'\nexts_list = [('part', '1', {'sha256': '0' * 64})]";
    site.write("app-1.eb", format!("{head}\n{extensions}\n"));
    site.ebb(&["-x", "app-1.eb"]).exits(1).says("`sha256`").says("did you mean `checksums`?");
}
