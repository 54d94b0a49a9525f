//! Lua hooks that take the place of a site's Python ones.

use crate::common::Site;

const HOOKS: &str = r#"
for _, name in ipairs({ "start", "end", "fail", "pre_fetch", "post_fetch", "pre_build_and_install_loop",
  "post_build_and_install_loop" }) do
  _ENV[name .. "_hook"] = function(run, about)
    local first = about and (about[1] or about) or {}
    run:log(("called %s %s %s"):format(name, first.name, first.state))
    if name == "pre_fetch" and about.name == "closed" then
      run:fail("not at this site")
    end
  end
end

function pre_run_shell_cmd_hook(ctx, command)
  return (command:gsub("PLACE", ebb.getenv("CLUSTER") or "nowhere"))
end

function post_run_shell_cmd_hook(ctx, command, code)
  ctx:sh("echo " .. code .. " > " .. ebb.quote(ctx.installdir .. "/code"))
end

function post_permissions_hook(ctx)
  ctx:write(ctx.installdir .. "/last", "yes")
end
"#;

#[test]
fn hooks_surround_the_run_the_fetch_and_each_command() {
    let site = Site::new();
    site.write("hooks.lua", HOOKS);
    for name in ["app", "closed", "other"] {
        site.recipe(name, "1", "easyblock = \"Bundle\"\npostinstallcmds = { \"echo PLACE > %(installdir)s/place\" }");
    }
    let run = site.with(&[("CLUSTER", "north")], "app-1 --hooks=hooks.lua").ok();
    let called = Vec::from_iter(run.stderr.lines().filter_map(|line| line.strip_prefix("called ")));
    let expected = "start nil nil, pre_build_and_install_loop app nil, pre_fetch app nil, post_fetch app nil, \
                    post_build_and_install_loop app built, end nil nil";
    assert_eq!(called.join(", "), expected);
    assert_eq!(
        ["place", "code", "last"].map(|file| site.read(&format!("prefix/software/app/1/{file}"))),
        ["north\n", "0\n", "yes"]
    );
    site.with(&[("CLUSTER", "south")], "app-1 -D --hooks=hooks.lua").ok().prints("variable CLUSTER changed");
    site.does("closed-1 --hooks=hooks.lua").exits(10).says("not at this site").says("called fail closed failed");
    site.does("other-1 --hooks=hooks.lua --hooks-for=app").ok();
    assert_eq!(site.read("prefix/software/other/1/place"), "PLACE\n");
    site.write("hooks.lua", "function parse_hook(recipe) ebb.getenv(recipe.name) end");
    site.does("app-1 -D --hooks=hooks.lua").exits(1).says("write the name in the hooks file");
}

#[test]
fn the_hooks_of_the_manual_work() {
    let (site, manual) = (Site::new(), include_str!("../../docs/hooks.md"));
    let blocks = manual.split("```lua\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    site.write("hooks.lua", blocks.collect::<String>());
    site.recipe(
        "OpenMPI",
        "1",
        "easyblock = \"ConfigureMake\"\nskipsteps = { \"build\", \"install\" }\nconfigure_cmd = \"echo\"",
    );
    site.with(&[("CLUSTER", "north")], "OpenMPI-1 -x --hooks=hooks.lua")
        .ok()
        .prints("--with-slurm")
        .prints("--with-ucx");
    site.recipe("app", "1", "easyblock = \"Bundle\"\nmoduleclass = \"bio\"");
    site.does("app-1 --hooks=hooks.lua").ok();
    assert!(site.read("prefix/modules/all/app/1.lua").contains("add_property"));
    assert!(site.has("prefix/software/app/1/SUPPORT"));
    assert_eq!(site.read("home/installs.log"), "app/1 built\n");
    site.recipe("Anaconda3", "1", "easyblock = \"Bundle\"");
    site.does("Anaconda3-1 --hooks=hooks.lua").exits(10).says("Miniforge3");
}
