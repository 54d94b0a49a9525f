//! The examples in the manual, run as they stand there.

use crate::common::Site;
use crate::{HAS_BIN, build, package, using};

fn manual(page: &str) -> String {
    std::fs::read_to_string(format!("{}/docs/{page}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The fenced blocks of a page that are in this language.
fn examples(page: &str, language: &str) -> Vec<String> {
    let text = manual(page);
    let opening = format!("```{language}\n");
    text.split(&opening).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_tutorial_works() {
    let site = Site::new();
    let script = examples("tutorial.md", "sh").concat().replace("cargo install --path .", "PATH=${EBB%/*}:$PATH");
    site.tarball("tabulate-1.0", &[("tabulate.py", ""), ("setup.py", "")]);
    site.write("index/tabulate/index.html", "<a href='../../recipes/tabulate-1.0.tar.gz'>tabulate-1.0.tar.gz</a>");
    let settings = format!("unset EBB_ROBOT_PATHS; export EBB_REGISTRY=pypi=file://{}", site.at("index"));
    let run = site.with_modules("nothing", &format!("{settings}\n{script}")).ok();
    let run =
        run.prints("it failed").prints("+    float side = 7").prints("rolled back").prints("{ \"tabulate\", \"1.0\"");
    assert!(site.has("ported/libmatmul-1.0-GCC-12.2.0.lua"));
    run.prints("product with AVX2 and FMA").prints("[[2.0, 1.0], [4.0, 3.0]]").prints("49 with SSE4.2");
    assert!(site.read("square-1.0-GCC-system.lua").contains("checksums"));
    assert!(!site.has("home/ebb/haswell/software/square/1.0-GCC-system"));
}

#[test]
fn a_site_adds_an_easyblock_extends_one_and_hooks_in() {
    let site = Site::new();
    let [_, waf, cmake] = examples("easyblocks.md", "lua").try_into().unwrap();
    let hooks = examples("hooks.md", "lua")[..2].concat();
    site.write("site/Waf.lua", waf);
    site.write("site/CMakeMake.lua", cmake);
    site.write("hooks.lua", hooks);
    let waf = "#!/bin/sh\necho \"echo $*\" >> said\ncase $1 in configure) echo \"${2#*=}\" > prefix ;;\n\
        install) install -D said \"$(cat prefix)/bin/tool\" ;; esac\n";
    package(&site, "tool", "Waf", &[("waf", waf)], "configopts = '--fast'");
    let lists = "cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\n\
        file(WRITE ${CMAKE_INSTALL_PREFIX}/bin/testing \"${BUILD_TESTING}\")\ninstall(CODE \"\")\n";
    package(&site, "cmade", "CMakeMake", &[("CMakeLists.txt", lists)], HAS_BIN);
    let files = [("configure", "#!/bin/sh\nmkdir \"${1#*=}/bin\"; echo \"$2\" > \"${1#*=}/bin/options\"\n")];
    package(&site, "OpenMPI", "ConfigureMake", &files, &format!("skipsteps = {{ 'build', 'install' }}\n{HAS_BIN}"));

    build(&site, "tool").exits(1).says("Waf");
    site.ebb(&["--include-easyblocks=site", "--hooks=hooks.lua", "tool-1", "cmade-1", "OpenMPI-1"]).ok();
    using(&site, "tool", "tool; module help tool 2>&1").prints("--fast\nbuild -j").prints("help@example.org");
    assert_eq!(site.read("prefix/software/cmade/1/bin/testing"), "OFF");
    assert_eq!(site.read("prefix/software/OpenMPI/1/bin/options"), "--with-slurm\n");
}

/// The cells of each row of the table that starts with this heading.
fn rows_of(page: &str, heading: &str) -> Vec<Vec<String>> {
    let text = manual(page);
    let lines = text.lines().skip_while(|line| !line.starts_with(heading)).skip(2).take_while(|line| !line.is_empty());
    let rows: Vec<_> =
        lines.map(|line| line.split('|').skip(1).map(|cell| cell.trim().replace('`', "")).collect()).collect();
    assert!(!rows.is_empty(), "there is no table {heading}");
    rows
}

#[test]
fn the_easyblock_for_one_package_builds_static_and_then_shared() {
    let site = Site::new();
    site.write("site/EB_netCDF.lua", &examples("easyblocks.md", "lua")[0]);
    let lists = "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nadd_library(netcdf nc.c)\n\
        add_executable(ncdump nc.c)\ninstall(TARGETS netcdf ncdump)\n\
        file(APPEND ${CMAKE_INSTALL_PREFIX}/said \"${HDF5_ROOT}|${ENABLE_DAP}|${ENABLE_NCZARR}|${ENABLE_PARALLEL4}\\n\")\n";
    site.tarball("netCDF-4.9.2", &[("CMakeLists.txt", lists), ("nc.c", "int main(void) { return 0; }\n")]);
    site.recipe("HDF5", "1", "easyblock = 'Bundle'");
    site.recipe("netCDF", "4.9.2", "sources = { SOURCE_TAR_GZ }\ndependencies = { { 'HDF5', '1' } }");

    site.ebb(&["--robot", "--offline", "--include-easyblocks=site", "netCDF-4.9.2"]).ok();

    let said = format!("{}|OFF|ON|\n", site.at("prefix/software/HDF5/1"));
    assert_eq!(site.read("prefix/software/netCDF/4.9.2/said"), said.repeat(2));
    assert!(["a", "so"].iter().all(|kind| site.has(&format!("prefix/software/netCDF/4.9.2/lib/libnetcdf.{kind}"))));
}

#[test]
fn options_are_spelt_as_the_table_says() {
    let site = Site::new();
    site.recipe("app", "1", "easyblock = 'Mine'\nfiles_to_copy = {}");
    for row in rows_of("easyblocks.md", "| Function | Parent |").iter().filter(|row| row[0] != "environment") {
        let (function, parent, table, text) = (&row[0], row[1].split(',').next().unwrap(), &row[2], &row[3]);
        let declared = "parameters = { files_to_copy = { type = 'list', doc = 'Bazel needs it' } }";
        let easyblock =
            format!("return {{ parent = '{parent}', {declared}, {function} = function() return {table} end }}");
        site.write("site/Mine.lua", easyblock);
        site.ebb(&["--offline", "--include-easyblocks=site", "-x", "app-1"]).ok().prints(text);
    }
}

#[test]
fn every_function_that_is_promised_to_sites_exists() {
    let site = Site::new();
    let promises = rows_of("easyblocks.md", "| `require(...)` |").into_iter().flat_map(|row| {
        Vec::from_iter(row[1].split(", ").map(|name| format!("assert(require('{}').{name}, '{name}')\n", row[0])))
    });
    site.write("site/Mine.lua", String::from_iter(promises) + "return { parent = 'Bundle' }");
    site.recipe("app", "1", "easyblock = 'Mine'");

    site.ebb(&["--offline", "--include-easyblocks=site", "app-1"]).ok();
}

#[test]
fn an_easyblocks_settings_are_listed_with_its_parameters() {
    Site::new().ebb(&["-a", "-e", "EB_TensorFlow"]).ok().prints("bazel.disk_cache").prints("The GPUs to build for");
}

#[test]
fn each_easyblock_for_one_package_has_one_grade_of_evidence() {
    let mut graded = Vec::new();
    for row in rows_of("software.md", "| Evidence | Count |") {
        let names = Vec::from_iter(row[2].split(", ").filter(|name| !name.is_empty()));
        assert_eq!(row[1], names.len().to_string(), "{}", row[0]);
        let encoded = |name: &&str| name.replace('-', "_minus_").replace('.', "_period_").replace(':', "_colon_");
        graded.extend(names.iter().map(|name| format!("EB_{}.lua", encoded(name))));
    }
    let files = std::fs::read_dir(format!("{}/easyblocks/software", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let mut files = Vec::from_iter(files.map(|file| file.unwrap().file_name().into_string().unwrap()));
    graded.sort();
    files.sort();
    assert_eq!(graded, files);
}

#[test]
fn the_readmes_recipe_builds() {
    let site = Site::new();
    site.write("hello-2.12.lua", &examples("../README.md", "lua")[0]);
    let configure =
        "#!/bin/sh\nprintf 'all:\\ninstall:\\n\\tinstall -D /bin/true %s/bin/hello' \"${1#*=}\" >Makefile\n";
    site.tarball("hello-2.12", &[("configure", configure)]);
    site.ebb(&["--offline", "--sourcepath=recipes", "hello-2.12.lua"]).ok().prints("module load hello/2.12");
}
