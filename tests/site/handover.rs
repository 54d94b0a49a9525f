//! `--easybuild`, with the real EasyBuild.

use crate::common::Site;
use crate::eb;

const EASYBLOCK: &str = r#"
import os
from easybuild.easyblocks.generic.makecp import MakeCp
from easybuild.framework.easyconfig import CUSTOM
from easybuild.tools.run import run_shell_cmd

class SiteBlock(MakeCp):
    @staticmethod
    def extra_options():
        return dict(MakeCp.extra_options(), more_flags=['', 'For the compiler', CUSTOM])

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.cfg['sources'] = ['%s-%s.tar.gz' % (self.name, self.version)]

    def build_step(self):
        run_shell_cmd('gcc -O3 -march=native %s -DROOT=\\"$EBROOTLIB\\" sum.c -o sum' % self.cfg['more_flags'])
        run_shell_cmd('! grep -v "lo:" /proc/net/dev | grep :')

    def sanity_check_step(self):
        super().sanity_check_step(custom_paths={'files': ['bin/sum'], 'dirs': []}, custom_commands=['sum'])

    def make_module_extra(self):
        text = super().make_module_extra() + self.module_generator.set_environment('SITE', os.getenv('SITE_NAME'))
        return text + 'family("sums")\n'
"#;
const PROGRAM: &str = "#include <stdio.h>\nint v[256];\nint main(int n, char **a) {\n\
    for (int i = 0; i < 256; i++) v[i] = v[i] * n + i * n;\nprintf(\"%d %s\\n\", v[n * 9], ROOT); }\n";

fn site() -> Site {
    let site = Site::new();
    site.write("python/siteblock.py", EASYBLOCK);
    site.tarball("sum-1", &[("sum.c", PROGRAM)]);
    site.recipe("lib", "1", "easyblock = \"Bundle\"");
    recipe(&site, "");
    site.write(
        "home/.config/easybuild/config.cfg",
        format!("[config]\ninclude-easyblocks = {}\n", site.at("python/*.py")),
    );
    site
}

fn recipe(site: &Site, more: &str) {
    let body =
        format!("dependencies = [('lib', '1')]\nfiles_to_copy = [(['sum'], 'bin')]\nmodloadmsg = 'hello'\n{more}");
    site.eb_recipe("sum", "1", "SiteBlock", &body);
}

#[test]
fn a_python_easyblock_builds_inside_ebbs_guarantees() {
    let site = site();
    site.does("sum-1 -r").exits(2).says("needs Lua or --easybuild");
    site.does("sum-1 -r --ignore-settings=include-easyblocks")
        .exits(1)
        .says("easyblock SiteBlock")
        .says("--easybuild=PATH");
    site.does("--generate-key=site").ok();
    let eb = eb();
    let variables =
        [("EBB_EASYBUILD", &*eb), ("SITE_NAME", "north"), ("EBB_ARCH", "nehalem"), ("EBB_BINARY_CACHE", "cache")];
    let ebb = |line: &str| site.with(&variables, line);
    ebb("sum-1 -Dr").ok().prints("(module: sum/1) with EasyBuild, for easyblock SiteBlock");
    ebb("sum-1 -r --push --signing-key=site.key").ok().prints("built with EasyBuild");
    let works = || {
        let loaded = site.with_modules("prefix/nehalem", "module load sum/1; sum; echo $SITE $LMOD_FAMILY_SUMS");
        loaded.ok().prints(&format!("9 {}\nnorth sum", site.at("prefix/nehalem/software/lib/1"))).says("hello");
    };
    works();
    let receipt = site.receipt("nehalem/software/sum/1");
    assert_eq!(receipt["checks"]["easybuild"]["version"], "5.4.1");
    assert_eq!(receipt["checks"]["emulation"]["commands"], 1);
    assert_eq!(receipt["components"][0]["sources"][0]["filename"], "sum-1.tar.gz");
    assert_eq!(receipt["module_details"]["lua_footer"], "family(\"sums\")");
    assert!(receipt["environment"].to_string().contains("north"));

    // Its inputs.
    ebb("sum-1 -D").ok().lacks("stale");
    site.with(&[variables[0], variables[2], ("SITE_NAME", "south")], "sum-1 -D")
        .ok()
        .prints("environment SITE_NAME changed");
    site.write("python/siteblock.py", format!("{EASYBLOCK}# edited\n"));
    ebb("sum-1 -D").ok().prints("easybuild file siteblock.py changed");
    site.write("python/siteblock.py", EASYBLOCK);

    recipe(&site, "more_flags = '-mavx2'");
    ebb("sum-1 --rebuild").exits(45).says("nehalem");
    recipe(&site, "more_flags = '--nonsense'");
    ebb("sum-1 --rebuild").exits(16).says("EasyBuild failed in its build step").says("--nonsense");
    works();

    recipe(&site, "");
    ebb("--uninstall sum/1").ok();
    ebb("sum-1 --trusted-key=site.key.missing").exits(2);
    ebb("sum-1 --trusted-key=site.pub").ok().prints("from cache");
    works();
    ebb("sum-1 --module-only --module-syntax=Lua --hidden").ok();
    assert!(site.read("prefix/nehalem/modules/all/sum/.1.lua").contains("north"));
    ebb("--verify").ok();
}

const HOOKS: &str = r#"
import os

def parse_hook(ec):
    with open(os.path.join(os.getenv('CALLS'), 'calls'), 'a') as calls:
        calls.write(ec.name + '\n')
    if ec.name == 'app':
        ec['dependencies'].append((os.environ.get('SITE_LIBRARY', 'lib'), '1'))
        ec['modextravars'] = dict(ec['modextravars'], FROM_HOOK='%(version)s')
    if ec.name == 'banned':
        raise ValueError('not here')
"#;

#[test]
fn the_plan_follows_a_parse_hook_and_step_hooks_send_jobs_to_easybuild() {
    let site = Site::new();
    for name in ["lib", "other", "banned"] {
        site.recipe(name, "1", "easyblock = \"Bundle\"");
    }
    site.eb_recipe("app", "1", "Bundle", "");
    site.write("hooks.py", HOOKS);
    let (eb, top) = (eb(), site.at(""));
    let variables = [("EBB_EASYBUILD", &*eb), ("EASYBUILD_HOOKS", "hooks.py"), ("CALLS", &*top)];
    let ebb = |line: &str| site.with(&variables, line);
    ebb("app-1 -r").ok().lacks("with EasyBuild");
    site.with_modules("prefix", "module load app/1; echo $FROM_HOOK $EBVERSIONLIB").ok().prints("1 1");
    ebb("app-1 -Dr").ok().prints("[x]").lacks("stale");
    assert_eq!(site.read("calls"), "app\nlib\n");
    let other = [&variables[..], &[("SITE_LIBRARY", "other")]].concat();
    site.with(&other, "app-1 -Dr").ok().prints("other/1").prints("stale");
    ebb("banned-1").exits(1).says("hooks.py:11: ValueError: not here");

    let step = "def post_install_hook(self):\n    open(self.installdir + '/touched', 'w').close()\n\
                def module_write_hook(self, path, text):\n    return text.replace('depends_on(\"lib/1\")', '')\n";
    site.write("hooks.py", format!("{}{step}", HOOKS.replace("os.getenv('CALLS')", "os.getenv('TMPDIR')")));
    let planned = ebb("app-1 -Dr --json").ok().json();
    assert_eq!([&planned[0]["easybuild"], &planned[1]["easybuild"]], [true, true]);
    ebb("--check-site").ok().prints("send every job to EasyBuild").prints("go through EasyBuild");
    ebb("app-1 -r --rebuild-stale --hooks-for=app").ok().prints("built with EasyBuild");
    assert!(site.has("prefix/software/app/1/touched") && !site.has("prefix/software/lib/1/touched"));
    site.with_modules("prefix", "module load app/1; echo $FROM_HOOK/$EBVERSIONLIB/").ok().prints("1//");
}

const TOOLCHAIN: &str = "from easybuild.toolchains.gcc import GccToolchain\n\
    class Local(GccToolchain):\n    NAME = 'local'\n    SUBTOOLCHAIN = 'GCC'\n";
const SCHEME: &str = "from easybuild.tools.module_naming_scheme.mns import ModuleNamingScheme\n\
    class Lower(ModuleNamingScheme):\n    REQUIRED_KEYS = ['name', 'version', 'toolchain']\n    \
    def det_full_module_name(self, ec):\n        return '%s/v%s-%s' % (ec['name'].lower(), ec['version'], ec['toolchain']['name'])\n    \
    def is_short_modname_for(self, short, name):\n        return short.startswith(name.lower() + '/')\n";

#[test]
fn a_python_toolchain_and_naming_scheme_give_the_plan_its_names() {
    let site = Site::new();
    site.write("local.py", TOOLCHAIN);
    site.write("lower.py", SCHEME);
    site.eb_recipe("local", "1", "Toolchain", "dependencies = [('GCC', 'system')]");
    let on = |name: &str, toolchain: &str, version: &str, body: &str| {
        site.eb_recipe(
            name,
            "1",
            "Bundle",
            &format!("toolchain = {{'name': '{toolchain}', 'version': '{version}'}}\n{body}"),
        );
        site.sh(&format!("mv recipes/{name}-1.eb recipes/{name}-1-{toolchain}-{version}.eb")).ok();
    };
    on("Base", "GCC", "system", "");
    on(
        "App",
        "local",
        "1",
        "dependencies = [('Base', '1')]\npostinstallcmds = ['echo $CFLAGS > %(installdir)s/flags']",
    );
    site.does("App-1-local-1 -D").exits(1).says("--include-toolchains");
    let flags = format!(
        "--easybuild={} --include-toolchains=local.py --include-module-naming-schemes=lower.py --module-naming-scheme=Lower",
        eb()
    );
    site.does(&format!("App-1-local-1 -r {flags} --arch=nehalem")).ok().prints("module load app/v1-local");
    site.with_modules("prefix/nehalem", "module load app/v1-local; module -t list")
        .ok()
        .says("base/v1-GCC")
        .says("gcc/vsystem-system");
    assert!(site.read("prefix/nehalem/software/App/1-local-1/flags").contains("-march=nehalem"));
}

#[test]
fn python_hooks_see_the_real_tree_cpu_and_variables_whoever_builds() {
    let site = Site::new();
    site.eb_recipe("app", "1", "Binary", "sources = ['note']\nsanity_check_paths = {'files': ['note'], 'dirs': []}");
    site.write("elsewhere/note", "");
    let hooks = format!(
        "import os\nfrom easybuild.tools import config, systemtools\n\
         def need(name):\n    return os.getenv(name)\n\
         def start_hook():\n    os.environ['STARTED'] = 'yes'\n\
         def end_hook():\n    open('{0}ends', 'a').write('end')\n\
         def parse_hook(ec):\n    seen = [config.install_path(), need('CLUSTER'), need('STARTED'), 'avx2' in systemtools.get_cpu_features()]\n    \
         ec['modextravars'] = {{'SEEN': ' '.join(map(str, seen))}}\n\
         def pre_fetch_hook(self):\n    self.cfg['source_urls'] = ['file://{0}elsewhere']\n",
        site.at("")
    );
    site.write("hooks.py", hooks);
    let (eb, tree) = (eb(), site.at("prefix/nehalem/software"));
    let variables = [("EBB_EASYBUILD", &*eb), ("EBB_HOOKS", "hooks.py"), ("EBB_ARCH", "nehalem"), ("CLUSTER", "north")];
    for hooks_for in ["app", "other"] {
        site.with(&variables, &format!("app-1 --rebuild --hooks-for={hooks_for}")).ok();
        site.with_modules("prefix/nehalem", "module load app; echo $SEEN")
            .ok()
            .prints(&format!("{tree} north yes False"));
    }
    assert_eq!(site.read("ends"), "endend");
    site.with(&[("EASYBUILD_SUFFIX_MODULES_PATH", "")], "GCC-system").ok();
    assert!(site.has("prefix/modules/GCC/system.lua"));
}
