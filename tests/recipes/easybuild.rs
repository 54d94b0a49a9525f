//! Reading `.eb` files.

use serde_json::json;

use crate::common::Site;
use crate::{EB_HEAD, LUA_HEAD, inspect_eb, inspect_lua, meaning};

#[test]
fn values_are_what_python_makes_of_them() {
    let site = Site::new();
    site.write("demo.eb", include_str!("semantics.eb"));
    let python = site.sh(r#"{ cat demo.eb; echo 'import json; print(json.dumps(sources))'; } | python3"#).ok().json();
    let ours = meaning(site.ebb(&["--inspect", "demo.eb"]));
    let (ours, python) = (ours["sources"].as_array().unwrap(), python.as_array().unwrap());
    ours.iter().zip(python).for_each(|(ours, python)| assert_eq!(ours, python));
    assert!(ours.len() == python.len() && ours.len() > 100);
}

#[test]
fn what_is_not_supported_is_refused_with_its_line() {
    let site = Site::new();
    for (body, line, words) in [
        ("import sys", 6, "not supported"),
        ("\ndef f():\n    pass", 7, "`def` is not supported"),
        ("while True:\n    pass", 6, "`while` is not supported"),
        ("x = lambda: 1", 6, "`lambda` is not supported"),
        ("x = open('made', 'w')", 6, "`open` is not supported"),
        ("x = ''.__class__", 6, "attribute `__class__`"),
        ("x = 'a'.encode()", 6, "method `encode`"),
        ("sources = [\n    'a',\n    local_nmae,\n]", 8, "`local_nmae` is not defined"),
        ("x = 'a' + 1", 6, "cannot compute str + int"),
        ("x = '%(version)s-%s' % 'a'", 6, "%%(version)s"),
        ("x = [1][1]", 6, "out of range"),
        ("a, b = 1, 2, 3", 6, "cannot unpack 3 values"),
        ("dependencies = [\n    ('a', '1')\n    ('b', '1'),\n]", 7, "comma may be missing"),
        ("x = 'a\ny = 1", 6, "invalid syntax"),
        ("x =\u{a0}1", 6, "U+00A0"),
        ("version = 1.10", 6, "1.10 would become 1.1"),
        ("confgopts = '-x'", 6, "did you mean `configopts`?"),
    ] {
        inspect_eb(&site, body).exits(1).says(&format!("demo.eb:{line}: ")).says(words);
    }
    assert!(!site.has("made"));
}

#[test]
fn loading_is_bounded_in_memory_and_nesting() {
    let site = Site::new();
    let many = 200_000;
    for (body, words) in [
        ("x = 'a' * 10 ** 12", "MB of memory"),
        ("x = list(range(10 ** 12))", "MB of memory"),
        ("x = '%999999999999s' % 'a'", "MB of memory"),
        ("x = ('a' * 10 ** 5).replace('a', 'b' * 10 ** 5)", "MB of memory"),
        ("x = 9 ** 9 ** 9", "outside 64 bits"),
        ("sources = []; sources.append(sources)", "nested too deeply"),
        (&format!("x = {}{}", "[".repeat(many), "]".repeat(many)), "nested too deeply"),
        (&format!("x = 1{}", "+1".repeat(many)), "nested too deeply"),
        (&format!("x = {}1", "-".repeat(many)), "nested too deeply"),
        (&format!("x = 'a'{}", "[0]".repeat(many)), "nested too deeply"),
        (&format!("x = {}1", "lambda a, b: ".repeat(many)), "nested too deeply"),
    ] {
        inspect_eb(&site, body).exits(1).says("demo.eb:6: ").says(words);
    }
    inspect_eb(&site, "x = []\nfor i in range(30000):\n    x = [x]").ok();
    inspect_eb(&site, &format!("configopts = 'a'{}", "+'b'".repeat(290))).ok();
    inspect_eb(&site, &format!("x = {}{}", "[".repeat(70), "]".repeat(70))).ok();
}

#[test]
fn an_old_recipe_loads() {
    let site = Site::new();
    let body = "toolchain = {'name': 'dummy', 'version': ''}
pyver = '2.7.9'
versionsuffix = '-Python-%s' % pyver
premakeopts = 'X=1 '
makeopts = 'all'
parallel = 1
leftover = 'unused'
buildstats = [{'build_time': 1.5}]
sources = [('a.bin', 'cp %s .')]
sanity_check_commands = [('demo', '--help'), True]
sanity_check_paths = {'files': ['lib/libdemo.%s' % shared_lib_ext], 'dirs': []}
dependencies = [('Python', pyver, '', ('goolf', '1.4.10')), ('Java', '1.7', '', True), ('a', '1', '', ('dummy', 'dummy'))]
hiddendependencies = [('a', '1')]";
    let line = meaning(inspect_eb(&site, body).says("demo.eb:12: `leftover`").lacks("pyver"));
    assert_eq!(line["module"], "demo/1.2.3-Python-2.7.9");
    assert_eq!(line["dependencies"], json!(["Java/1.7", "Python/2.7.9-goolf-1.4.10", "a/.1"]));
    assert_eq!(line["blockers"], json!([]));
}

#[test]
fn a_toolchains_cuda_gives_the_cuda_templates() {
    let site = Site::new();
    site.recipe("gcccuda", "2019b", "easyblock = 'Toolchain'\ndependencies = { { 'CUDA', '10.1.243' } }");
    let body = "toolchain = {'name': 'gcccuda', 'version': '2019b'}\nversionsuffix = '-%(cudashortver)s'";
    assert_eq!(meaning(inspect_eb(&site, body))["module"], "demo/1.2.3-gcccuda-2019b-10.1");
}

#[test]
fn what_we_lack_is_planned_but_not_built() {
    let site = Site::new();
    for (body, blocker) in [
        ("easyblock = 'SiteOwn'\nits_own = 1", "easyblock SiteOwn"),
        ("del easyblock\nname = 'a+b_c'", "easyblock EB_a_plus_b_underscore_c"),
        ("moduleforceunload = True", "parameter moduleforceunload"),
        ("toolchainopts = {'32bit': True}", "toolchain option 32bit"),
        ("exts_defaultclass = 'PythonPackage'\nexts_list = [('Gurobi', '1')]", "easyblock EB_Gurobi"),
    ] {
        site.write("demo.eb", format!("{EB_HEAD}{body}\n"));
        site.ebb(&["demo.eb", "-D"]).ok().prints("(module: ");
        site.ebb(&["demo.eb", "--offline"]).exits(1).says(blocker);
        assert!(!site.has("prefix/software") && !site.has("prefix/build"));
    }
    assert_eq!(meaning(inspect_eb(&site, "multi_deps = {}"))["blockers"], json!([]));
    assert_eq!(meaning(inspect_lua(&site, "key = 'x'"))["blockers"], json!(["parameter key of EasyBlock"]));
}

#[test]
fn files_mean_the_same_however_they_were_saved() {
    let site = Site::new();
    let eb = format!("# Jörg\n{EB_HEAD}if True:\n    sources = ['é' \\\n        'a']\nusage = '''x\ny'''\n");
    let lua = format!("-- Jörg\n{LUA_HEAD}if true then\n    sources = {{ 'éa' }}\nend\nusage = [[x\ny]]\n");
    for (ending, text) in [("eb", eb), ("lua", lua)] {
        let utf16 = [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
        for bytes in [
            text.replace('\n', "\r\n").into_bytes(),
            text.replace('\n', "\r").into_bytes(),
            format!("\u{feff}{text}").into_bytes(),
            text.replace("    ", "\t").trim_end().into(),
            text.chars().map(|c| c as u8).collect(),
            utf16,
        ] {
            let path = format!("my récipes/demo.{ending}");
            site.write(&path, bytes);
            assert_eq!(meaning(site.ebb(&["--inspect", &path]))["sources"], json!(["éa"]));
        }
    }
    site.write("zeros.eb", b"name = 'a'\n\0\0");
    site.ebb(&["--inspect", "zeros.eb"]).exits(1).says("zeros.eb:2: the file has a NUL byte");
}

#[test]
fn a_misspelt_option_is_refused_unless_it_cannot_matter() {
    let site = Site::new();
    let pinned = format!("'checksums': ['{}']", "0".repeat(64));
    let extension = |options: &str| format!("exts_list = [('a', '1', {{'easyblock': 'RPackage',\n{options}}})]");
    for (body, meant) in [
        (extension("'checksum': ['0']"), "checksums"),
        (extension("'patch': ['a.patch']"), "patches"),
        (extension("'source_templ': 'a.zip'"), "source_tmpl"),
        (extension(&format!("{pinned}, 'preinstalopts': 'x'")), "preinstallopts"),
        ("\npatch = ['a.patch']".into(), "patches"),
        ("\nbanned_linked_shared_lib = ['libz.so']".into(), "banned_linked_shared_libs"),
        (
            "easyblock = 'Bundle'\ncomponents = [('a', '1', {'easyblock': 'Tarball', 'checksum': []})]".into(),
            "checksums",
        ),
        ("\nsources = [{'filename': 'a', 'extract_cmds': 'x'}]".into(), "extract_cmd"),
    ] {
        inspect_eb(&site, &body).exits(1).says("demo.eb:7: ").says(&format!("did you mean `{meant}`?"));
    }
    inspect_eb(&site, &extension(&format!("{pinned}, 'source_templ': 'a.zip'")))
        .ok()
        .says("`source_templ` is no option");
    inspect_eb(&site, &extension("'note': 'ours'")).ok().says("`note` is no option");
}
