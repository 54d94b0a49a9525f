//! How the options of an easyblock for one package meet the recipe's own.

use crate::common::{Run, Site};
use crate::{from_the_system, on_gcc};

/// Rehearses a recipe that depends on modules of these names.
fn rehearse(name: &str, version: &str, dependencies: &[&str], body: &str) -> Run {
    rehearse_with(&[], name, version, dependencies, body)
}

fn rehearse_with(options: &[&str], name: &str, version: &str, dependencies: &[&str], body: &str) -> Run {
    let site = Site::new();
    dependencies.iter().for_each(|name| from_the_system(&site, name));
    let list = String::from_iter(dependencies.iter().map(|name| format!("{{ '{name}', '0', '', SYSTEM }},")));
    on_gcc(&site, name, version, &format!("sources = {{ SOURCE_TAR_GZ }}\ndependencies = {{ {list} }}\n{body}"));
    site.ebb(&[&["-xr", &format!("{name}-{version}-GCC-system")], options].concat()).ok()
}

/// For each call of configure, those of `words` that it gets.
fn configured_with(run: &Run, words: &[&str]) -> Vec<String> {
    let calls = run.stdout.lines().filter(|line| line.contains("$ ./configure"));
    calls.map(|call| Vec::from_iter(call.split(' ').filter(|word| words.contains(word))).join(" ")).collect()
}

#[test]
fn hdf5_is_built_once_with_each_of_the_recipes_configopts() {
    let run = rehearse("HDF5", "1.14.5", &[], "configopts = { '--first', '--second --disable-cxx' }");

    let words = ["--first", "--second", "--enable-cxx", "--disable-cxx"];
    assert_eq!(configured_with(&run, &words), ["--enable-cxx --first", "--second --disable-cxx"]);
}

#[test]
fn fftw_is_built_in_each_precision_for_each_of_the_recipes_configopts() {
    let body = "with_long_double_prec = false\nwith_quad_prec = false\nconfigopts = { '--first', '--second' }";
    let run = rehearse("FFTW", "3.3.10", &[], body);

    assert_eq!(
        configured_with(&run, &["--enable-single", "--first", "--second"]),
        ["--enable-single --first", "--first", "--enable-single --second", "--second"]
    );
}

#[test]
fn open_mpi_leaves_a_library_to_the_recipe_that_says_anything_about_it() {
    let body = "configopts = '--without-ucx --with-pmix-libdir=/opt/pmix'";

    let run = rehearse("OpenMPI", "4.1.4", &["UCX", "hwloc"], body);

    run.prints("software/hwloc/0 --with-libevent=internal").lacks("--with-ucx").lacks("--with-pmix=");
}

#[test]
fn quantum_espressos_buildopts_reach_the_shell_as_written() {
    let run = rehearse("QuantumESPRESSO", "6.7", &["OpenBLAS"], r#"buildopts = 'pw LIBS="$LIBS -lx" ph'"#);

    let makes = Vec::from_iter(run.stdout.lines().filter(|line| line.ends_with(r#" LIBS="$LIBS -lx""#)));
    assert!(matches!(makes[..], [pw, ph] if pw.contains("make pw") && ph.contains("make ph")), "{run}");
}

#[test]
fn mxnets_module_keeps_the_packages_of_the_hosts_r_in_view() {
    rehearse("MXNet", "1.9.1", &["OpenBLAS"], "install_r_ext = true").prints("R_LIBS_SITE").prints("/R/site-library");
}

#[test]
fn cube_takes_a_filtered_zlib_from_the_system_and_otherwise_none() {
    rehearse("CubeLib", "4.9", &[], "easyblock = 'EB_Score_minus_P'").prints("--without-frontend-zlib");
    let filtered =
        rehearse_with(&["--filter-deps=zlib"], "CubeLib", "4.9", &["zlib"], "easyblock = 'EB_Score_minus_P'");
    filtered.prints("./configure").lacks("-zlib");
}

#[test]
fn gccs_check_finds_its_libraries_and_needs_no_assembler_but_its_own() {
    let check = |options: &[&str], dependencies: &[&str]| {
        let run = rehearse_with(options, "GCCcore", "14", dependencies, "easyblock = 'EB_GCC'\nlanguages = { 'c' }");
        run.stdout.lines().find(|line| line.contains("-O2 -fopenmp")).unwrap_or_else(|| panic!("{run}")).to_owned()
    };
    let plain = check(&[], &[]);
    assert!(plain.contains("./check") && !plain.contains("-rpath") && !plain.contains(" -S "), "{plain}");
    assert!(check(&["--filter-env-vars=LD_LIBRARY_PATH"], &[]).contains("-Wl,-rpath,"));
    assert!(check(&[], &["binutils"]).contains("./check; else "));
}
