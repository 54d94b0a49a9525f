//! Who can read downloads, and where passwords do not go.

use crate::common::Site;
use crate::servers::{Daemon, Web, make_certificates};
use crate::{SHELF, TARBALL, sha256};

/// A site whose recipe has one pinned download, and these further lines.
fn served(more: &str) -> (Site, Web) {
    let site = Site::new();
    let file = site.tarball_with("data");
    let web = Web::with_files(&[("/pkg-1.0.tar.gz", &file)]);
    let source = format!("source_urls = {{ '{}' }}\nsources = {{ '{TARBALL}' }}", web.url);
    site.package(&format!("{source}\nchecksums = {{ '{}' }}\n{more}", sha256(&file)));
    (site, web)
}

#[test]
fn downloads_obey_the_umask_and_the_folders_above_them_stay_open() {
    let (site, _web) = served("");
    // A default ACL would overrule the umask.
    site.sh("mkdir plain; chmod g-s plain; setfacl -k plain").ok();
    let modes = |umask: &str, flags: &str| {
        let paths = format!("new new/sources new/sources/p/pkg new/sources/p/pkg/{TARBALL}");
        let fetch = format!("$EBB --fetch --prefix=plain/new {flags} pkg-1.0 >&2");
        site.sh(&format!("rm -rf plain/new; umask {umask}; {fetch}; cd plain; echo $(stat -c %a {paths})")).ok().stdout
    };
    assert_eq!(modes("022", ""), "755 755 755 644\n");
    assert_eq!(modes("077", ""), "755 700 700 600\n");
    assert_eq!(modes("022", "--umask=027"), "755 750 750 640\n");
    assert_eq!(modes("077", "--umask=002 --set-gid-bit"), "2775 2775 2775 664\n");
}

#[test]
fn the_sources_of_restricted_software_are_closed_to_its_group() {
    let (site, _web) = served("");
    let group = site.sh("id -G | tr ' ' '\\n' | tail -1").ok().stdout.trim().to_owned();
    let access = || site.sh(&format!("stat -c '%g %a' {SHELF}/{TARBALL}")).ok().stdout;
    site.fetch(&[]).ok();
    assert!(access().ends_with("4\n"));
    site.ebb(&["pkg-1.0", &format!("--group={group}")]).ok();
    assert_eq!(access(), format!("{group} 640\n"));

    site.sh(&format!("rm -r prefix/sources; echo 'group = \"{group}\"' >> recipes/pkg-1.0.lua")).ok();
    site.fetch(&[]).ok();
    assert_eq!(access(), format!("{group} 640\n"));
    site.sh("rm -r prefix/sources; echo 'group = \"no-such-group\"' >> recipes/pkg-1.0.lua").ok();
    site.fetch(&[]).exits(2).says("there is no group no-such-group");
    assert!(!site.has(SHELF));
}

#[test]
fn only_a_file_with_a_checksum_may_be_redirected_from_https_to_http() {
    const REDIRECT: &str = "import http.server, ssl, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(302); self.send_header('Location', sys.argv[1] + self.path)
        self.send_header('Content-Length', '0'); self.end_headers()
server, tls = http.server.HTTPServer(('127.0.0.1', 0), Handler), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain('server.pem', 'server.key')
server.socket = tls.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True); server.serve_forever()";
    let site = Site::new();
    make_certificates(&site);
    let file = site.tarball_with("data");
    let plain = Web::with_files(&[("/pkg-1.0.tar.gz", &file)]);
    let secure = Daemon::python(&site, &["-c", REDIRECT, &plain.url]);
    let (url, trust) = (format!("https://127.0.0.1:{}", secure.port), [("SSL_CERT_FILE", "ca.pem")]);
    site.package_from(&[&url], None).fetch_with(&[], &trust).exits(41).says("it leads from https to http://");
    assert!(plain.requests().is_empty());
    site.package_from(&[&url], Some(&sha256(&file))).fetch_with(&[], &trust).ok();
}

#[test]
fn the_kept_recipe_loses_its_passwords_and_nothing_else() {
    let site = Site::new();
    site.write(&format!("recipes/{TARBALL}"), site.tarball_with("data"));
    let harmless = "local a = 'ssh://git@example.org/site https://example.org/?author=me&keywords=x&design=y'
                    local b = { 'https://example.org','me@example.org' }";
    let recipe = |password: &str, login: &str, token: &str| {
        site.package(&format!(
            "{harmless}\nlocal password = '{password}'\nsources = {{ '{TARBALL}' }}
             source_urls = {{ ('https://me:%s@example.invalid'):format(password), 'https://{login}example.invalid/b',
               'https://example.invalid/?private_token={token}&file=' }}"
        ));
        site.read("recipes/pkg-1.0.lua")
    };
    let expected = recipe("***", "", "***");
    recipe("s3cret-1", "me:s3cret-2@", "s3cret-3");
    site.ebb(&["--offline", "pkg-1.0"]).ok().lacks("s3cret");
    assert_eq!(site.installed("easybuild/pkg-1.0.lua"), expected);
    assert_eq!(site.sh("grep -rl s3cret prefix/ || true").stdout, "");
}
