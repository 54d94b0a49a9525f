//! The variables that a build gets. Empty modules stand in for the libraries and compilers that decide them.
#![cfg(target_arch = "x86_64")]

use std::collections::BTreeMap;

use crate::common::Site;

const GCC: &str = "toolchain = { name = 'GCC', version = 'system' }";

/// The environment of a nehalem build whose recipe has this text.
fn environment(site: &Site, body: &str) -> BTreeMap<String, String> {
    site.write("recipes/nothing", "");
    let head = "easyblock = 'Binary'\nsources = { 'nothing' }\ninstall_cmd = 'env > %(installdir)s/env'\n\
        sanity_check_paths = { files = { 'env' }, dirs = {} }";
    let recipe = site.recipe("probe", "1", &format!("{head}\n{body}"));
    site.ebb(&["-r", "--rebuild", "--arch=nehalem", recipe.to_str().unwrap()]).ok();
    let text = site.sh("cat $(ls -t prefix/nehalem/software/probe/*/env | head -1)").ok().stdout;
    let text = text.replace(&site.at("prefix/nehalem/software/"), "");
    text.lines().filter_map(|line| line.split_once('=')).map(|(name, value)| (name.into(), value.into())).collect()
}

/// A module with one library and one header.
fn stand_in(site: &Site, name: &str, version: &str) {
    site.tarball("stand-in", &[("lib/libx.a", ""), ("include/x.h", "")]);
    let checks = "sanity_check_paths = { files = {}, dirs = { 'lib' } }";
    site.recipe(name, version, &format!("easyblock = 'Tarball'\nsources = {{ 'stand-in.tar.gz' }}\n{checks}"));
}

#[track_caller]
fn assert_has(environment: &BTreeMap<String, String>, expected: &[(&str, &str)]) {
    for (name, value) in expected {
        assert_eq!(environment.get(*name).map(String::as_str), Some(*value), "{name}");
    }
}

#[test]
fn gcc_gets_the_targets_flags_and_system_only_on_request() {
    let site = Site::new();
    let flags = "-O2 -ftree-vectorize -march=nehalem -mtune=nehalem -fno-math-errno";
    let common = [("CC", "gcc"), ("CXX", "g++"), ("FC", "gfortran"), ("CFLAGS", flags), ("F90FLAGS", flags)];
    let plain = environment(&site, "");
    assert_has(&plain, &common[..2]);
    assert!(["FC", "CFLAGS", "CPPFLAGS", "LDFLAGS"].iter().all(|name| !plain.contains_key(*name)), "{plain:?}");
    assert_has(&environment(&site, "toolchainopts = { defaultopt = true }"), &common);

    stand_in(&site, "dep", "1");
    let found = environment(&site, &format!("{GCC}\ndependencies = {{ {{ 'dep', '1', '', SYSTEM }} }}"));
    assert_has(&found, &common);
    assert_has(&found, &[("LIBS", "-lm -lpthread"), ("CPPFLAGS", "-Idep/1/include"), ("LDFLAGS", "-Ldep/1/lib")]);
    assert!(!found.contains_key("MPICC") && !found.contains_key("LIBBLAS"));

    // Its module exports neither folder, since they hold no file.
    site.recipe("bare", "1", "easyblock = 'Bundle'\npostinstallcmds = { 'cd %(installdir)s; mkdir include lib' }");
    let found = environment(&site, &format!("{GCC}\ndependencies = {{ {{ 'bare', '1', '', SYSTEM }} }}"));
    assert_has(&found, &[("CPPFLAGS", "-Ibare/1/include"), ("LDFLAGS", "-Lbare/1/lib")]);
}

#[test]
fn toolchainopts_change_the_flags_of_their_language() {
    let options = "toolchainopts = { opt = true, pic = true, openmp = true, vectorize = false, optarch = false, \
        precise = true, cstd = 'c++17', i8 = true, extra_cxxflags = '-DX=%(version)s' }";
    let found = environment(&Site::new(), &format!("{GCC}\n{options}"));
    let common = "-O3 -fopenmp -fno-tree-vectorize -mno-recip -fPIC";
    assert_eq!(found["CXXFLAGS"], format!("{common} -std=c++17 -DX=1"));
    assert_eq!(found["FFLAGS"], format!("{common} -fdefault-integer-8"));
}

#[test]
fn mpi_and_maths_follow_what_is_loaded() {
    let site = Site::new();
    let names = ["OpenMPI", "OpenBLAS", "FlexiBLAS", "ScaLAPACK", "FFTW", "FFTW.MPI"];
    names.iter().for_each(|name| stand_in(&site, name, "3"));
    let loading = |names: &[&str], options: &str| {
        let list: String = names.iter().map(|name| format!("{{ '{name}', '3', '', SYSTEM }},")).collect();
        environment(&site, &format!("{GCC}\ndependencies = {{ {list} }}\ntoolchainopts = {{ {options} }}"))
    };
    let expected = [
        ("CC", "gcc"),
        ("MPICC", "mpicc"),
        ("LIBBLAS", "-lopenblas -lgfortran"),
        ("LAPACK_LIB_DIR", "OpenBLAS/3/lib"),
        ("LIBFFT", "-lfftw3"),
    ];
    assert_has(&loading(&["OpenMPI", "OpenBLAS", "FFTW"], ""), &expected);
    let expected = [
        ("CC", "mpicc"),
        ("CC_SEQ", "gcc"),
        ("FC", "mpifort"),
        ("OMPI_FC", "gfortran"),
        ("LIBLAPACK", "-lflexiblas -lgfortran"),
        ("BLAS_INC_DIR", "FlexiBLAS/3/include/flexiblas"),
        ("BLAS_SHARED_LIBS", "libflexiblas.so,libgfortran.so"),
        ("LIBSCALAPACK", "-lscalapack -lflexiblas -lgfortran"),
        ("LIBFFT", "-lfftw3_mpi -lfftw3"),
        ("LIBFFT_MT", "-lfftw3_omp -lfftw3 -lpthread"),
    ];
    assert_has(&loading(&names, "usempi = true, openmp = true"), &expected);
}

#[test]
fn the_toolchain_decides_the_compiler_and_a_dependency_does_not() {
    let site = Site::new();
    for (name, version, options, c, fortran) in [
        ("intel-compilers", "2023.1.0", "", "icx", "ifort"),
        ("intel-compilers", "2024.2.0", "oneapi = false", "icc", "ifort"),
        ("llvm-compilers", "20.1.8", "", "clang", "flang"),
        ("nvidia-compilers", "25.3", "", "nvc", "nvfortran"),
    ] {
        stand_in(&site, name, version);
        let body = format!("toolchain = {{ name = '{name}', version = '{version}' }}\ntoolchainopts = {{ {options} }}");
        assert_has(&environment(&site, &body), &[("CC", c), ("FC", fortran)]);
    }
    let body = format!("{GCC}\ndependencies = {{ {{ 'llvm-compilers', '20.1.8', '', SYSTEM }} }}");
    assert_has(&environment(&site, &body), &[("CC", "gcc")]);
}

#[test]
fn wide_integers_reach_mkls_headers_and_its_libraries_alike() {
    let site = Site::new();
    stand_in(&site, "imkl", "1");
    let body = format!("{GCC}\ndependencies = {{ {{ 'imkl', '1', '', SYSTEM }} }}\ntoolchainopts = {{ i8 = true }}");
    let found = environment(&site, &body);
    assert!(found["CFLAGS"].ends_with(" -DMKL_ILP64") && found["LIBBLAS"].contains("_ilp64"), "{found:?}");
}

#[test]
fn build_env_exports_the_variables() {
    let site = Site::new();
    site.recipe("buildenv", "1", &format!("easyblock = 'BuildEnv'\n{GCC}"));
    site.ebb(&["-r", "--arch=nehalem", "recipes/buildenv-1.lua"]).ok();
    let script = "module load buildenv; echo | $CC $CFLAGS -dM -E -";
    site.with_modules("prefix/nehalem", script).ok().prints("__SSE4_2__").lacks("__AVX__");
    let script = "export CC=mine; module load buildenv; module unload buildenv; echo [$CC]";
    site.with_modules("prefix/nehalem", script).ok().prints("[mine]");
}

#[test]
fn unwanted_variables_are_the_users_and_not_the_toolchains() {
    let site = Site::new();
    let install = "postinstallcmds = { 'echo $CC-$MINE-$KEPT >%(installdir)s/seen' }";
    site.recipe("probe", "1", &format!("easyblock = 'Bundle'\n{install}\nunwanted_env_vars = {{ 'CC', 'MINE' }}"));
    site.sh("CC=mine MINE=1 KEPT=2 $EBB probe-1 --pass-env-vars=CC,MINE,KEPT").ok();
    assert_eq!(site.read("prefix/software/probe/1/seen"), "gcc--2\n");
}
