//! An install's bill of materials, as an SPDX 2.3 document.

use serde_json::{Value, json};
use url::{Host, Url};

use crate::recipe::{Commit, FetchedFile};
use crate::store::{Edge, Receipt};

const UNKNOWN: &str = "NOASSERTION";

/// `license` is the recipe's own wording, which need not be an SPDX expression.
pub fn document(receipt: &Receipt, license: Option<&str>, homepage: Option<&str>) -> String {
    let mut bill = Bill::default();
    let mut main = json!({ "versionInfo": receipt.version });
    main["comment"] = json!(format!("Module {} for {}, input hash {}", receipt.module, receipt.target, receipt.hash));
    if let Some(license) = license {
        main["licenseComments"] = json!(format!("The recipe says: {license}"));
    }
    if let Some(homepage) = homepage.and_then(public_url) {
        main["homepage"] = json!(homepage);
    }
    let install = bill.add(&receipt.name, main);
    bill.relate("SPDXRef-DOCUMENT", "DESCRIBES", &install);

    for (number, component) in receipt.components.iter().enumerate() {
        let mut part = install.clone();
        if number > 0 {
            part = bill.add(&component.name, json!({ "versionInfo": component.version }));
            bill.relate(&install, "CONTAINS", &part);
        }
        for file in &component.files.sources {
            let source = bill.add_file(file);
            bill.relate(&part, "GENERATED_FROM", &source);
        }
        for file in &component.files.patches {
            let patch = bill.add_file(file);
            bill.relate(&patch, "PATCH_APPLIED", &part);
        }
    }
    for need in &receipt.dependencies {
        let dependency =
            bill.add(&need.name, json!({ "versionInfo": need.version, "comment": format!("Module {}", need.module) }));
        if need.edge != Edge::Build {
            bill.relate(&install, "DEPENDS_ON", &dependency);
        }
        match need.edge {
            Edge::Run => {}
            Edge::Build => bill.relate(&dependency, "BUILD_DEPENDENCY_OF", &install),
            Edge::Toolchain => bill.relate(&dependency, "BUILD_TOOL_OF", &install),
        }
    }

    // SPDX takes whole seconds only, and a namespace that no other document has.
    let created = format!("{}Z", receipt.installed_at.get(..19).unwrap_or_default());
    let unique = crate::checksum::sha256(format!("{} {} {}", receipt.hash, receipt.installdir.display(), created));
    let document = json!({
        "spdxVersion": "SPDX-2.3",
        "dataLicense": "CC0-1.0",
        "SPDXID": "SPDXRef-DOCUMENT",
        "name": receipt.install,
        "documentNamespace": format!("https://spdx.org/spdxdocs/ebb-{unique}"),
        "creationInfo": { "created": created, "creators": [format!("Tool: ebb-{}", receipt.ebb_version)] },
        "packages": bill.packages,
        "relationships": bill.relationships,
    });
    format!("{document:#}\n")
}

#[derive(Default)]
struct Bill {
    packages: Vec<Value>,
    relationships: Vec<Value>,
}

impl Bill {
    /// Gives the package's identifier.
    fn add(&mut self, name: &str, mut package: Value) -> String {
        let id = format!("SPDXRef-{}-{}", self.packages.len(), name.replace(|c: char| !c.is_ascii_alphanumeric(), "-"));
        package["SPDXID"] = json!(id);
        package["name"] = json!(name);
        package["filesAnalyzed"] = json!(false);
        if package["downloadLocation"].is_null() {
            package["downloadLocation"] = json!(UNKNOWN);
        }
        self.packages.push(package);
        id
    }

    fn relate(&mut self, from: &str, kind: &str, to: &str) {
        self.relationships.push(json!({ "spdxElementId": from, "relationshipType": kind, "relatedSpdxElement": to }));
    }

    fn add_file(&mut self, file: &FetchedFile) -> String {
        let package = json!({
            "packageFileName": file.filename,
            "primaryPackagePurpose": "SOURCE",
            "checksums": [{ "algorithm": "SHA256", "checksumValue": file.sha256 }],
            "downloadLocation": file.url.as_deref().and_then(public_url),
            "sourceInfo": file.url.as_ref().map_or("A local file".into(), |url| format!("From {url}")),
        });
        let id = self.add(&file.filename, package);
        for commit in &file.commits {
            let repository = self.add_commit(commit);
            self.relate(&id, "GENERATED_FROM", &repository);
        }
        id
    }

    fn add_commit(&mut self, Commit { path, url, id }: &Commit) -> String {
        let role = if path.is_empty() { "Git repository".into() } else { format!("Git submodule {path}") };
        let package = json!({
            "versionInfo": id,
            "primaryPackagePurpose": "SOURCE",
            "downloadLocation": public_url(url).map(|url| format!("git+{url}@{id}")),
            "sourceInfo": format!("{role}, commit {id} of {url}"),
        });
        let name = url.trim_end_matches('/').rsplit('/').next().unwrap_or(url);
        self.add(name.trim_end_matches(".git"), package)
    }
}

/// Validators take only a host with a usual domain as a location, so other URLs stand in `sourceInfo` alone.
fn public_url(text: &str) -> Option<String> {
    let url = Url::parse(text).ok().filter(|url| ["http", "https", "ftp"].contains(&url.scheme()))?;
    let Host::Domain(domain) = url.host()? else { return None };
    let is_label = |label: &str| !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let (_, ending) = domain.rsplit_once('.')?;
    let is_usual = ending.len() >= 2 && ending.bytes().all(|byte| byte.is_ascii_lowercase());
    (is_usual && domain.split(['.', '-']).all(is_label)).then(|| url.into())
}
