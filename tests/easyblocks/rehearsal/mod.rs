//! `-x`, where no source is unpacked and no command is run.

mod samples;
mod snapshots;

use crate::common::{Site, run};

/// A site whose recipe `app-1` uses an easyblock with these fields.
fn site_with(fields: &str) -> Site {
    let site = Site::new();
    site.write("blocks/Own.lua", format!("return {{\n  doc = 'A test',\n  {fields}\n}}"));
    site.write("home/.config/ebb/config.cfg", format!("include-easyblocks = {}", site.at("blocks")));
    site.recipe("app", "1", "easyblock = 'Own'");
    site
}

#[test]
fn an_error_anywhere_fails_the_rehearsal_and_names_its_place() {
    let slip = "function(ctx) return ctx.name.absent.field end";
    for (fields, code) in [
        (format!("steps = {{ prepare = {slip} }}"), 14),
        (format!("steps = {{ build = {slip} }}"), 16),
        (format!("steps = {{ post_install = {slip} }}"), 21),
        (format!("module = {slip}"), 24),
        (format!("sanity = {slip}"), 45),
    ] {
        let site = site_with(&fields);
        site.ebb(&["-x", "app-1"]).exits(code).says("app/1: ").says("Own.lua:3:").lacks("log: ");
        assert!(!site.has("prefix"));
    }
    let site = site_with(&format!("steps = {{ install = {slip} }}"));
    site.recipe(
        "all",
        "1",
        "easyblock = 'Bundle'; exts_list = { { 'part', '1', { easyblock = 'Own', nosource = true } } }",
    );
    site.ebb(&["-x", "all-1"]).exits(19).says("install step of part 1 (1/1)").says("Own.lua:3:");
}

#[test]
fn a_refusal_fails_its_rehearsal_and_the_others_go_on() {
    let site = site_with("steps = { build = function(ctx) ctx:sh('first'); ctx:fail('no way', 'a way out') end }");
    site.recipe("blocked", "1", "easyblock = 'Unknown'");
    site.recipe("fine", "1", "easyblock = 'Bundle'");
    let done = site.ebb(&["-x", "--json", "app-1", "blocked-1", "fine-1"]).exits(16).says("help: a way out");
    let lines = Vec::from_iter(done.stdout.lines().map(|line| line.parse::<serde_json::Value>().unwrap()));
    assert!(lines[0]["steps"].to_string().contains("first") && lines[0]["module_file"].is_null(), "{done}");
    assert!(lines[1]["error"].as_str().unwrap().contains("ebb lacks easyblock Unknown"), "{done}");
    assert!(lines[2]["error"].is_null() && lines[2]["module_file"]["text"].is_string(), "{done}");
}

#[test]
fn dependencies_that_are_not_installed_get_stand_ins() {
    let site = Site::new();
    let tarball = "easyblock = 'Tarball'; sources = { SOURCE_TAR_GZ }";
    site.recipe("deep", "1", tarball);
    site.recipe("unused", "1", tarball);
    site.recipe(
        "lib",
        "1",
        &format!("{tarball}; dependencies = {{ {{ 'deep', '1' }} }}; builddependencies = {{ {{ 'unused', '1' }} }}"),
    );
    let needs = "dependencies = { { 'lib', '1' } }; builddependencies = { { 'no-recipe', '2' }, { 'vendor/3', EXTERNAL_MODULE } }";
    site.recipe(
        "app",
        "1",
        &format!("easyblock = 'Bundle'; {needs}; postinstallcmds = {{ 'true' }}; sanity_check_commands = {{ 'app' }}"),
    );
    let shown = site.ebb(&["-x", "--json", "app-1"]).ok().json();
    assert_eq!(shown["stand_ins"], serde_json::json!(["no-recipe/2", "vendor/3", "deep/1", "lib/1"]));
    let postproc = shown["steps"].as_array().unwrap().iter().find(|step| step["step"] == "postproc").unwrap();
    let (building, checking) = (&postproc["actions"][0]["environment"], &shown["checks"]["commands"][0]["environment"]);
    assert_eq!(building["EBROOTDEEP"], site.at("prefix/software/deep/1"));
    assert_eq!(building["EBVERSIONNOMINRECIPE"], "2");
    assert!(building["CPATH"].as_str().unwrap().contains(&site.at("prefix/software/lib/1/include")));
    assert!(checking["EBROOTDEEP"].is_string() && checking["EBROOTNOMINRECIPE"].is_null());
    // With --robot it would have to be built.
    site.ebb(&["-xr", "app-1"]).exits(31).says("no-recipe/2").prints("== deep/1 for").prints("== app/1 for");
    assert!(!site.has("prefix"));
}

#[test]
fn commands_have_the_folder_and_the_environment_of_the_real_build() {
    let site = site_with(
        r#"steps = { install = function(ctx)
          ctx:mkdir("sub")
          ctx:run({ "sh", "-c", 'mkdir -p "$0/bin"; pwd > "$0/bin/folder"; env | tr / : > "$0/variables"', ctx.installdir },
            { cwd = "sub", env = { ONLY_HERE = "a b" }, stdin = "text" })
          ctx:sh("true")
        end },
        sanity = function() return { files = { { "bin/folder", "other" } }, commands = { "true" } } end,
        module = function() return { paths = { PLUGINS = { "bin" } } } end"#,
    );
    let shown = site.ebb(&["-x", "--json", "app-1"]).ok().json();
    site.ebb(&["app-1"]).ok();
    let install = shown["steps"].as_array().unwrap().iter().find(|step| step["step"] == "install").unwrap();
    let (first, second) = (&install["actions"][1], &install["actions"][2]);
    assert_eq!(first["folder"], site.read("prefix/software/app/1/bin/folder").trim());
    // They have no slashes, since ebb takes the wrappers' path out of installed files.
    let variables = site.read("prefix/software/app/1/variables");
    // In the sandbox, the temporary folder has a shorter name.
    for (name, value) in first["environment"].as_object().unwrap().iter().filter(|(name, _)| *name != "TMPDIR") {
        assert!(
            variables.contains(&format!("{name}={}\n", value.as_str().unwrap().replace('/', ":"))),
            "{name}={value} in {variables}"
        );
    }
    assert!(first["environment"]["ONLY_HERE"] == "a b" && first["arguments"][0] == "sh" && first["input"] == "text");
    assert!(second["environment"]["ONLY_HERE"].is_null() && second["arguments"].is_null());
    assert_eq!(shown["checks"]["files"], serde_json::json!([["bin/folder", "other"]]));
    assert_eq!(shown["checks"]["commands"][0]["command"], "true");
    assert_eq!(shown["module_file"]["text"], site.read("prefix/modules/all/app/1.lua"));
}

#[test]
fn a_passed_variable_is_not_shown() {
    let site = site_with("steps = { build = function(ctx) ctx:sh('login ' .. ctx.env.TOKEN) end }");
    let mut command = site.ebb_command(&["-x", "--json", "--pass-env-vars=TOKEN", "app-1"]);
    run(command.env("TOKEN", "made-up-word")).ok().prints("login ${TOKEN}").lacks("made-up-word");
}

#[test]
fn a_toolchain_that_is_not_installed_is_not_held_to_the_age_of_this_machines_compiler() {
    let site = Site::new();
    site.write("old/gcc", "#!/bin/sh\necho 'gcc (GCC) 8.5.0'; echo 'Free Software Foundation'\n");
    let rehearse = |toolchain: &str| {
        site.recipe("app", "1", &format!("easyblock = 'Bundle'; postinstallcmds = {{ 'true' }}; {toolchain}"));
        run(site.ebb_command(&["-x", "--arch=zen3", "recipes/app-1.lua"]).env("PATH", site.path("old")))
    };
    rehearse(samples::GCC).ok().prints("-march=znver3");
    rehearse("toolchain = SYSTEM; toolchainopts = { defaultopt = true }").ok().prints("-march=znver1");
}

#[test]
fn the_cuda_in_nvidias_compilers_comes_from_their_module() {
    let site = Site::new();
    let toolchain = "toolchain = { name = 'NVHPC', version = '25.1' }";
    site.recipe(
        "app",
        "1",
        &format!("easyblock = 'Bundle'; {toolchain}; postinstallcmds = {{ 'use %(cudashortver)s' }}"),
    );
    site.ebb(&["-x", "recipes/app-1.lua"]).ok().prints("use 0.0");
    site.write("prefix/modules/all/NVHPC/25.1.lua", "setenv('EBNVHPCCUDAVER', '12.6.1')");
    site.ebb(&["-x", "recipes/app-1.lua"]).ok().prints("use 12.6\n");
}
