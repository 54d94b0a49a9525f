//! Easyblocks that adapt a recipe while it loads.

use crate::common::Site;

/// A wrapper whose component's source nobody has.
fn wrapper(site: &Site, version: &str, more: &str) {
    let component = "{ 'OpenSSL', '3.5.7', { sources = { 'absent-3.5.7.tar.gz' } } }";
    site.recipe(
        "OpenSSL",
        version,
        &format!("easyblock = 'EB_OpenSSL_wrapper'\ncomponents = {{ {component} }}\n{more}"),
    );
}

#[test]
fn the_systems_openssl_is_wrapped_without_any_source() {
    let site = Site::new();
    wrapper(&site, "3", "minimum_openssl_version = '3.0.0'");
    site.ebb(&["--offline", "OpenSSL-3"]).ok();
    let script = "module load OpenSSL; readlink -f $EBROOTOPENSSL/lib/libssl.so; pkg-config --libs openssl
        pkg-config --variable=libdir libssl";
    site.with_modules("prefix", script).ok().prints("/usr/lib/").prints("-lssl -lcrypto").prints("OpenSSL/3/lib64");
}

#[test]
fn an_openssl_that_does_not_fit_is_built_from_source() {
    for (version, more) in
        [("3", "minimum_openssl_version = '3.99'"), ("3", "wrap_system_openssl = false"), ("1.1", "")]
    {
        let site = Site::new();
        wrapper(&site, version, more);
        site.ebb(&["-x", &format!("OpenSSL-{version}")]).ok().prints("./config --prefix").says("security updates");
    }
}

#[test]
fn a_vendors_name_for_the_cpu_family_follows_the_target() {
    let site = Site::new();
    site.recipe("Java", "21", "sources = { 'jdk_%(jdkarch)s.tar.gz' }");
    for (target, file) in [("nehalem", "jdk_x64.tar.gz"), ("neoverse_v1", "jdk_aarch64.tar.gz")] {
        assert_eq!(site.ebb(&["--inspect", "Java-21", &format!("--arch={target}")]).ok().json()["sources"][0], file);
    }
}

#[test]
fn a_slip_in_what_adapt_returns_is_an_error() {
    let site = Site::new();
    site.recipe("app", "1", "easyblock = 'Slip'");
    for (answer, cause) in [
        ("{ param = {} }", "did you mean `params`?"),
        ("{ params = { configopt = '' } }", "did you mean `configopts`?"),
        ("{ params = { configopts = true } }", "must be a string"),
        ("{ templates = { word = true } }", "the template word must be text"),
    ] {
        site.write("site/Slip.lua", format!("return {{ adapt = function() return {answer} end }}"));
        site.ebb(&["--include-easyblocks=site", "--inspect", "app-1"]).exits(1).says(cause);
    }
}
