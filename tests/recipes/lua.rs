//! The Lua sandbox, and the errors that a recipe's author sees.

use serde_json::json;

use crate::common::Site;
use crate::{inspect_lua, meaning};

#[test]
fn templates_constants_and_the_target_are_at_hand() {
    let site = Site::new();
    site.write(
        "demo.lua",
        r#"easyblock = "Bundle"
name = "Demo"
version = "1.10.3"
versionsuffix = "-py%(pyshortver)s" .. (target.features.avx2 and "-avx2" or "")
toolchain = SYSTEM
dependencies = { { "Python", "3.11.4" }, { "only-arm", { ["arch=aarch64"] = "1", ["arch=*"] = false } } }
builddependencies = { { "tool", "%(version_major)s", "%(versionsuffix)s" }, { "site/mpi", EXTERNAL_MODULE } }
sources = { SOURCELOWER_TAR_GZ, "%(nameletter)s_%(ver_maj_min)s_%(arch)s_" .. target.name .. ".100%." .. SHLIB_EXT }
exts_defaultclass = "PythonPackage"
exts_list = { { "%(namelower)s-py", "%(version)s" } }
"#,
    );
    let line = site.ebb(&["--inspect", "demo.lua", "--arch=haswell"]).ok().json();
    assert_eq!(line["module"], "Demo/1.10.3-py3.11-avx2");
    assert_eq!(line["dependencies"], json!(["Python/3.11.4"]));
    assert_eq!(line["build_dependencies"], json!(["site/mpi", "tool/1-py3.11-avx2"]));
    assert_eq!(line["sources"], json!(["demo-1.10.3.tar.gz", "D_1.10_x86_64_haswell.100%.so"]));
    assert_eq!(line["extensions"], json!(["demo-py"]));
    assert_eq!(site.ebb(&["--inspect", "demo.lua", "--arch=nehalem"]).ok().json()["module"], "Demo/1.10.3-py3.11");
}

#[test]
fn a_mistake_is_shown_with_its_line_and_a_way_out() {
    let site = Site::new();
    for (body, line, words) in [
        ("confgopts = \"-x\"", 6, "did you mean `configopts`?"),
        ("files_to_copy = {\n  \"a\",\n}", 6, "MakeCp"),
        ("helper = 1", 6, "must be `local`"),
        ("\nversion = 1.10", 7, "1.10 would become 1.1"),
        ("dependencies = {\n  { \"a\", \"1\" },\n  { \"zlib\", 1.3 },\n}", 8, "1.10 would become 1.1"),
        ("dependencies = { \"zlib\", \"1.3\" }", 6, "a list of its own"),
        ("configopts = 3", 6, "must be a string, not a number"),
        ("sanity_check_commands = \"demo\"", 6, "must be a list"),
        ("sanity_check_paths = {\n  file = { \"a\" },\n}", 7, "did you mean `files`?"),
        ("toolchainopts = { pci = true }", 6, "did you mean `pic`?"),
        ("toolchain = { name = \"fosss\", version = \"2024a\" }", 6, "did you mean foss?"),
        ("easyblock = \"CMakeMak\"", 6, "did you mean CMakeMake?"),
        ("sources = { SOURCE_TARGZ }", 6, "did you mean `SOURCE_TAR_GZ`?"),
        ("sources = {\n  \"a.tgz\",\n  \"%(verison)s.tgz\",\n}", 8, "did you mean %(version)s?"),
        ("configopts = \"--with=%(instaldir)s\"", 6, "did you mean %(installdir)s?"),
        ("sources = { { filename = \"a\",\n  source_url = {} } }", 7, "did you mean `source_urls`?"),
        ("sources = { { filename = \"a\", git_config = { url = \"u\", repo_name = \"r\" } } }", 6, "`tag` or `commit`"),
        ("sources = { \"a\", nil, \"b\" }", 6, "has a nil in it"),
        ("exts_list = {\n  { \"a\", \"1\" },\n}", 7, "set `exts_defaultclass`"),
        (
            "exts_defaultclass = \"RPackage\"\nexts_list = { { \"a\", \"1\", {\n  checksum = {},\n} } }",
            8,
            "`checksums`?",
        ),
        ("configopts = \"a\"\nconfigure_opts = \"b\"", 7, "keep only `configopts`"),
        ("sources = [\"a\"]", 6, "this is Lua"),
        ("configopts = “a”", 6, "typographic quote"),
        ("local a = {}\nconfigopts = \"x\" .. a.b", 7, "concatenate a nil"),
        ("configopts = target.featurs.avx", 6, "name, family and features"),
    ] {
        let text = body.lines().nth(line - 6).unwrap();
        inspect_lua(&site, body).exits(1).says(&format!("demo.lua:{line}: ")).says(text).says(words);
    }
    site.write("bare.lua", "name = \"a\"\nversion = \"1\"\n");
    site.ebb(&["--inspect", "bare.lua"]).exits(1).says("bare.lua: the recipe does not set `toolchain`");
}

#[test]
fn no_name_leads_out_of_the_prefix() {
    let site = Site::new();
    for body in [
        r#"name = "../x""#,
        r#"name = "..""#,
        r#"name = """#,
        r#"version = "1/../../x""#,
        r#"version = "1\n2""#,
        r#"versionsuffix = "/../x""#,
        r#"versionprefix = "..""#,
        r#"toolchain = { name = "GCC", version = "1/../x" }"#,
        r#"moduleclass = "../x""#,
        r#"modaltsoftname = "/x""#,
        r#"dependencies = { { "..", "1" } }"#,
        r#"sources = { "../x.tar.gz" }"#,
        r#"sources = { "http://127.0.0.1/.." }"#,
        r#"patches = { "a/../../x.patch" }"#,
        r#"sources = { { filename = "a", extract_into = "b/../.." } }"#,
        r#"sources = { { filename = "a", alt_location = "../b" } }"#,
        r#"exts_list = { { "../x", "1", { easyblock = "RPackage" } } }"#,
        r#"exts_list = { { "x", "/..", { easyblock = "RPackage" } } }"#,
    ] {
        inspect_lua(&site, body).exits(1).says("demo.lua:6: ").says("folder");
    }
}

#[test]
fn a_recipe_can_do_no_io_and_cannot_change_the_target() {
    let site = Site::new();
    for body in ["io.open('made', 'w')", "os.execute('touch made')", "require('io')", "load('x')", "pcall(error)"] {
        inspect_lua(&site, body).exits(1).says("demo.lua:6: ").says("is not available in a recipe");
    }
    assert!(!site.has("made"));
    for body in ["target = {}", "target.name = 'x'", "target.features.avx = true", "table.insert(target, 1)"] {
        inspect_lua(&site, body).exits(1).says("demo.lua:6: `target` is read-only");
    }
    site.write("binary.lua", b"\x1bLuaT");
    site.ebb(&["--inspect", "binary.lua"]).exits(1).says("binary chunk");
}

#[test]
fn what_would_silently_mean_something_else_is_refused() {
    let site = Site::new();
    for (body, words) in [
        ("configopts = target.features.AVX2 and '-a' or ''", "did you mean `avx2`?"),
        ("configopts = target.features.avx512fp16 and '-a' or ''", "did you mean `avx512_fp16`?"),
        ("dependencies = { { 'Python', EXTERNAL_MODULE } } versionsuffix = '-py%(pyver)s'", "%(pyver)s"),
        (r"configopts = 'caf\xe9'", "not valid UTF-8"),
    ] {
        inspect_lua(&site, body).exits(1).says("demo.lua:6: ").says(words);
    }
    let body = "sources = { tostring(target.features.sve and target.features.avx512) }";
    assert_eq!(meaning(inspect_lua(&site, body))["sources"], json!(["nil"]));
}

#[test]
fn the_systems_name_is_the_one_that_easybuild_gives() {
    let release = std::fs::read_to_string("/etc/os-release").unwrap();
    let name = release.lines().find_map(|line| line.strip_prefix("NAME=")).unwrap().trim_matches('"');
    let name = if name.starts_with("Red Hat") { "RHEL" } else { name };
    assert_eq!(meaning(inspect_lua(&Site::new(), "sources = { OS_NAME }"))["sources"], json!([name]));
}

#[test]
fn a_recipe_gives_the_same_result_each_time() {
    let site = Site::new();
    let body = "sources = {}\nfor key in pairs({ pear = 1, fig = 1, [10] = 1, [9] = 1, apple = 1, kiwi = 1 }) do\n\
                table.insert(sources, tostring(key)) end\ntable.insert(sources, (next({ z = 1, y = 1, x = 1 })))";
    assert_eq!(meaning(inspect_lua(&site, body))["sources"], json!(["9", "10", "apple", "fig", "kiwi", "pear", "x"]));
    for body in ["configopts = tostring({})", "configopts = ('%p'):format('a')", "configopts = math.random()"] {
        inspect_lua(&site, body).exits(1).says("demo.lua:6: ");
    }
}

#[test]
fn patterns_and_helpers_work() {
    let body = r#"local major, minor = version:match("^(%d+)%.(%d+)")
local words = { "c", "a", "d", "b", "e" }
table.sort(words)
sources = table.join(
  { minor .. major, (version:gsub("%.", "_")), (" x "):rep(900):match("^%s*(.-)%s*$"):sub(-3) },
  { ("f(a(b)c)"):match("%b()"), version:replace(".", "-", 1), table.concat(table.slice(words, 2, -2)) },
  table.map(version:split("."), function(part) if part ~= "2" then return "v" .. part end end)
)
configopts = (configopts or "") .. "-x""#;
    let sources = json!(["21", "1_2_3", "  x", "(a(b)c)", "1-2.3", "bcd", "v1", "v3"]);
    assert_eq!(meaning(inspect_lua(&Site::new(), body))["sources"], sources);
}

#[test]
fn a_hook_that_would_never_be_called_is_refused() {
    let site = Site::new();
    site.recipe("demo", "1", "easyblock = 'Bundle'");
    let with = |hooks: &str| {
        site.write("hooks.lua", hooks);
        site.ebb(&["demo-1", "-D", "--hooks=hooks.lua"])
    };
    with("local function parse_hook(recipe) end").exits(2).says("parse_hook would never be called");
    with("return { pre_build_hook = function() end }").exits(2).says("pre_build_hook would never be called");
    with("local function our_hook(recipe) recipe.version = '2' end\nparse_hook = our_hook").ok().prints("demo/2");
}

#[test]
fn the_parse_hook_changes_a_recipe_before_it_is_checked() {
    let site = Site::new();
    site.recipe("demo", "1", "easyblock = 'Bundle'");
    site.write(
        "hooks.lua",
        "function parse_hook(recipe)\n  recipe.versionsuffix = recipe.versionsuffix .. '-site'\n\
         table.insert(recipe.dependencies, { 'extra', recipe.version })\nend",
    );
    let line = site.ebb(&["--inspect", "demo-1", "--hooks=hooks.lua"]).ok().json();
    assert_eq!((&line["module"], &line["dependencies"]), (&json!("demo/1-site"), &json!(["extra/1"])));

    site.write("hooks.lua", "function parse_hook(recipe)\n  recipe.confgopts = 'x'\nend");
    site.ebb(&["--inspect", "demo-1", "--hooks=hooks.lua"]).exits(1).says("did you mean `configopts`?");
    site.write("hooks.lua", "function parse_hook(recipe)\n  error('not here')\nend");
    site.ebb(&["--inspect", "demo-1", "--hooks=hooks.lua"]).exits(1).says("hooks.lua:2: not here").says("demo-1.lua");
}

#[test]
fn a_tried_version_reaches_what_is_made_from_it() {
    let site = Site::new();
    site.recipe("demo", "1", "easyblock = 'Tarball'\nsources = { 'a-' .. version .. '.tgz' }\npatches = { 'a.patch' }");
    site.write("demo.eb", format!("{}sources = ['a-%s.tgz' % version]\npatches = ['a.patch']", crate::EB_HEAD));
    for recipe in ["demo-1", "demo.eb"] {
        let tries = ["--try-software-version=2.0", "--try-amend=patches=,b.patch", "--try-amend=versionsuffix=-t"];
        let line = site.ebb(&[&["--inspect", recipe], &tries[..]].concat()).ok().json();
        assert_eq!(line["module"], "demo/2.0-t");
        assert_eq!((&line["sources"], &line["patches"]), (&json!(["a-2.0.tgz"]), &json!(["a.patch", "b.patch"])));
        site.ebb(&["--inspect", recipe, "--try-amend=confgopts=x"]).exits(1).says("did you mean `configopts`?");
    }
}
