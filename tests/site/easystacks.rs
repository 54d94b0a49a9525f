//! Easystacks whose entries have any option, and recipes from a git repository on loopback.

use std::process::Stdio;

use crate::common::{Site, wait_until};

/// Has a commit that adds `lib`, an open pull request 7 that adds `app`, and a merged one, 8, that adds `tool`.
const HISTORY: &str = r#"
git init -q -b develop upstream; cd upstream; git config user.name A; git config user.email a@example.org
git config uploadpack.allowAnySHA1InWant true; git config uploadpack.allowFilter true
add() { mkdir -p easybuild/easyconfigs/${1:0:1}/$1; mv ../recipes/$1-1.* easybuild/easyconfigs/${1:0:1}/$1; git add -A; git commit -qm $1; }
add old; mkdir -p easybuild/easyconfigs/l/lib; echo beside > easybuild/easyconfigs/l/lib/note.txt; git add -A; git commit -qm note
add lib; git rev-parse HEAD > ../commit
git checkout -qb open; add app; git update-ref refs/pull/7/head HEAD
git checkout -qb merged develop; add tool; git commit -q --allow-empty -m more; git update-ref refs/pull/8/head HEAD
git checkout -q develop; add later; git merge -q --no-ff -m merge merged; git commit -q --allow-empty -m after
"#;

#[test]
fn entries_take_recipes_from_commits_and_have_settings_of_their_own() {
    let site = Site::new();
    for name in ["old", "tool", "later"] {
        site.eb_recipe(name, "1", "Bundle", "");
    }
    site.eb_recipe(
        "lib",
        "1",
        "Binary",
        "sources = ['note.txt']\nsanity_check_paths = {'files': ['note.txt'], 'dirs': []}",
    );
    site.eb_recipe("app", "1", "Own", "dependencies = [('lib', '1')]");
    site.write(
        "blocks/Own.lua",
        "return { doc = 'x', parent = 'Bundle', steps = { prepare = function(ctx) ctx:expect_eula('app', 'x') end } }",
    );
    site.sh(HISTORY).ok();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let words = format!("--export-all --listen=127.0.0.1 --port={port} --base-path={}", site.at(""));
    let mut server =
        site.command("/usr/lib/git-core/git-daemon").args(words.split(' ')).stderr(Stdio::null()).spawn().unwrap();
    wait_until("git serves", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    let url = format!("git://127.0.0.1:{port}/upstream");
    let ebb = |line: &str| site.with(&[("EBB_EASYCONFIGS_REPOSITORY", &url)], line);

    ebb("--from-pr=8 -D").ok().prints("tool/1").lacks("later").lacks("lib");
    ebb("--from-pr=9 -D").exits(41).says("cannot get pull request 9");
    ebb("--from-commit=abc123 -D").exits(2).says("all 40 digits");
    let stack = format!(
        "easyconfigs:\n- lib-1.eb:\n    options:\n      from-commit: {}\n\
         - app-1.eb:\n    options:\n      from-pr: 7\n      include-easyblocks: blocks\n      accept-eula-for: [app, CUDA]\n",
        site.read("commit").trim()
    );
    site.write("stack.yml", &stack);
    let planned = ebb("--easystack=stack.yml -Dr --json").ok().json();
    assert_eq!(
        Vec::from_iter(planned.as_array().unwrap().iter().map(|row| &row["module"])),
        ["lib/1", "lib/1", "app/1"]
    );
    server.kill().and_then(|()| server.wait()).unwrap();

    site.write("wrong.yml", format!("{stack}      parallel: many\n"));
    ebb("--easystack=wrong.yml --offline").exits(2).says("wrong.yml: entry 2").says("many");
    site.write("wrong.yml", format!("{stack}      include-easyblocks-from-pr: 3\n"));
    ebb("--easystack=wrong.yml --offline").exits(2).says("entry 2").says("--easybuild");
    assert!(!site.has("prefix/software"));
    ebb("--easystack=stack.yml --offline").ok();
    site.with_modules("prefix", "module load app/1; cat $EBROOTLIB/note.txt").ok().prints("beside");
}
