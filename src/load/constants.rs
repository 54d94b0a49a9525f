//! The constants that recipes may use, with EasyBuild's names.

use std::sync::LazyLock;

use etc_os_release::OsRelease;

use crate::recipe::{FxIndexMap, Value};

/// The name, its other spelling and the value. A registry has a scheme in place of a host, which the fetcher
/// learns from the user's own tools.
const TEXTS: [(&str, &str, &str); 32] = [
    ("APACHE_SOURCE", "APACHE_URL", "https://archive.apache.org/dist/%(namelower)s"),
    (
        "BITBUCKET_DOWNLOADS",
        "BITBUCKET_DOWNLOADS_URL",
        "https://bitbucket.org/%(bitbucket_account)s/%(namelower)s/downloads",
    ),
    ("BITBUCKET_SOURCE", "BITBUCKET_GET_URL", "https://bitbucket.org/%(bitbucket_account)s/%(namelower)s/get"),
    ("CPAN_SOURCE", "", "cpan://"),
    ("CRAN_SOURCE", "CRAN_URL", "cran://"),
    ("CRATESIO_SOURCE", "", "crate://"),
    ("EXTERNAL_MODULE", "", "EXTERNAL_MODULE"),
    (
        "FTPGNOME_SOURCE",
        "FTP_GNOME_URL",
        "https://ftp.gnome.org/pub/GNOME/sources/%(namelower)s/%(version_major_minor)s",
    ),
    (
        "GITHUB_LOWER_RELEASE",
        "GITHUB_RELEASE_URL_LOWER",
        "https://github.com/%(github_account)s/%(namelower)s/releases/download/v%(version)s",
    ),
    ("GITHUB_LOWER_SOURCE", "GITHUB_URL_LOWER", "https://github.com/%(github_account)s/%(namelower)s/archive"),
    (
        "GITHUB_RELEASE",
        "GITHUB_RELEASE_URL",
        "https://github.com/%(github_account)s/%(name)s/releases/download/v%(version)s",
    ),
    ("GITHUB_SOURCE", "GITHUB_URL", "https://github.com/%(github_account)s/%(name)s/archive"),
    ("GNU_FTP_SOURCE", "GNU_FTP_URL", "https://ftp.gnu.org/gnu/%(namelower)s"),
    ("GNU_SAVANNAH_SOURCE", "GNU_SAVANNAH_URL", "https://download-mirror.savannah.gnu.org/releases/%(namelower)s"),
    ("GNU_SOURCE", "GNU_URL", "https://ftpmirror.gnu.org/gnu/%(namelower)s"),
    ("GOOGLECODE_SOURCE", "GOOGLECODE_URL", "http://%(namelower)s.googlecode.com/files"),
    (
        "LAUNCHPAD_SOURCE",
        "LAUNCHPAD_URL",
        "https://launchpad.net/%(namelower)s/%(version_major_minor)s.x/%(version)s/+download/",
    ),
    ("MODULE_LOAD_ENV_HEADERS", "", "CPP_HEADERS"),
    ("OS_PKG_OPENSSL_BIN", "", "openssl"),
    ("OS_TYPE", "", "Linux"),
    ("PYPI_LOWER_SOURCE", "PYPI_URL_LOWER", "pypi://%(namelower)s"),
    ("PYPI_SOURCE", "PYPI_URL", "pypi://%(name)s"),
    ("R_SOURCE", "R_URL", "cran://../base/R-%(version_major)s"),
    ("SHLIB_EXT", "shared_lib_ext", "so"),
    ("SOURCEFORGE_SOURCE", "SOURCEFORGE_URL", "https://download.sourceforge.net/%(namelower)s"),
    ("XORG_DATA_SOURCE", "XORG_DATA_URL", "https://xorg.freedesktop.org/archive/individual/data/"),
    ("XORG_LIB_SOURCE", "XORG_LIB_URL", "https://xorg.freedesktop.org/archive/individual/lib/"),
    ("XORG_PROTO_SOURCE", "XORG_PROTO_URL", "https://xorg.freedesktop.org/archive/individual/proto/"),
    ("XORG_UTIL_SOURCE", "XORG_UTIL_URL", "https://xorg.freedesktop.org/archive/individual/util/"),
    ("XORG_XCB_SOURCE", "XORG_XCB_URL", "https://xorg.freedesktop.org/archive/individual/xcb/"),
    ("License", "", "License"),
    ("VeryRestrictive", "", "LicenseVeryRestrictive"),
];

const LICENSES: [&str; 9] = ["GCC", "GCCOld", "GPL", "GPLv2", "GPLv3", "Libpng", "Open", "Unknown", "Zlib"];

const OS_PACKAGES: [(&str, &[&str]); 4] = [
    ("OS_PKG_IBVERBS_DEV", &["libibverbs-dev", "libibverbs-devel", "rdma-core-devel"]),
    ("OS_PKG_OPENSSL_DEV", &["openssl-devel", "libssl-dev", "libopenssl-devel"]),
    ("OS_PKG_OPENSSL_LIB", &["libssl", "libopenssl"]),
    ("OS_PKG_PAM_DEV", &["pam-devel", "libpam0g-dev"]),
];

const ARCHIVE_ENDINGS: [&str; 12] =
    ["gtgz", "tar", "tar.Z", "tar.bz2", "tar.gz", "tar.xz", "tb2", "tbz2", "tgz", "txz", "xz", "zip"];

pub const OF_THE_MACHINE: [&str; 5] = ["ARCH", "HOME", "OS_NAME", "OS_VERSION", "SYS_PYTHON_VERSION"];

static FIXED: LazyLock<FxIndexMap<String, Value>> = LazyLock::new(|| {
    let mut all = FxIndexMap::<String, Value>::default();
    for (name, other_name, text) in TEXTS {
        all.extend(
            [name, other_name].iter().filter(|name| !name.is_empty()).map(|name| (name.to_string(), text.into())),
        );
    }
    all.extend(LICENSES.map(|name| (name.into(), Value::Str(format!("License{name}")))));
    all.extend(OS_PACKAGES.map(|(name, list)| (name.into(), Value::List(list.iter().map(|&s| s.into()).collect()))));
    let archives = ARCHIVE_ENDINGS.map(|ending| (ending.replace('.', "_").to_uppercase(), format!(".{ending}")));
    let wheels = [("WHL", "py2.py3"), ("PY2_WHL", "py2"), ("PY3_WHL", "py3")]
        .map(|(label, python)| (label.to_owned(), format!("-{python}-none-any.whl")));
    for (label, ending) in archives.iter().chain(&wheels) {
        for (prefix, stem) in [
            ("SOURCE", "%(name)s-%(version)s"),
            ("SOURCELOWER", "%(namelower)s-%(version)s"),
            ("SOURCE_LOWER", "%(namelower)s-%(version)s"),
            ("VERSION", "%(version)s"),
            ("V_VERSION", "v%(version)s"),
        ] {
            all.insert(format!("{prefix}_{label}"), Value::Str(format!("{stem}{ending}")));
        }
    }
    all.insert("SYSTEM".into(), Value::Dict(["name", "version"].map(|key| (key.into(), "system".into())).into()));
    all
});

/// `family` is the target's, such as `x86_64`.
pub fn get(name: &str, family: &str) -> Option<Value> {
    Some(match name {
        "ARCH" => family.into(),
        "HOME" => Value::Str(std::env::home_dir().unwrap_or_default().to_string_lossy().into_owned()),
        "OS_NAME" => OsRelease::open().ok().as_ref().map_or("UNKNOWN", os_name).into(),
        "OS_VERSION" => OsRelease::open().ok().as_ref().and_then(OsRelease::version_id).unwrap_or("UNKNOWN").into(),
        "SYS_PYTHON_VERSION" => Value::Str(system_python_version()),
        _ => FIXED.get(name)?.clone(),
    })
}

pub fn names() -> impl Iterator<Item = &'static str> {
    FIXED.keys().map(String::as_str).chain(OF_THE_MACHINE)
}

/// As EasyBuild has it: the `NAME` of os-release, such as `Rocky Linux`, with a few long ones shortened.
fn os_name(release: &OsRelease) -> &str {
    match release.name().to_lowercase().as_str() {
        "red hat enterprise linux" | "red hat enterprise linux server" => "RHEL",
        "scientific linux" | "scientific linux sl" => "SL",
        "suse linux enterprise server" => "SLES",
        _ => release.name(),
    }
}

/// Loading starts no program, so this is read from the name of the file that `python3` links to.
fn system_python_version() -> String {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let version = std::env::split_paths(&path).find_map(|folder| {
        let program = folder.join("python3").canonicalize().ok()?;
        Some(program.file_name()?.to_str()?.strip_prefix("python3.")?.to_owned())
    });
    format!("3.{}", version.as_deref().unwrap_or("0"))
}
