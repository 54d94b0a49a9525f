//! Unpacking: every format, and archives that lie.

use tar::{EntryType, Header};

use crate::common::Site;

impl Site {
    /// Stops before the build, and leaves the build folder.
    fn unpack(&self, sources: &str) -> crate::common::Run {
        self.sh("rm -rf prefix/build").ok();
        self.package(&format!("sources = {{ {sources} }}")).ebb(&["--stop=patch", "pkg-1.0"])
    }

    /// A tar file with names that no tool would write. A file's text is its content; a link's is its target.
    fn forge(&self, name: &str, entries: &[(EntryType, &str, &str)]) {
        let mut builder = tar::Builder::new(Vec::new());
        for (kind, path, text) in entries {
            let content = if kind.is_file() { text.as_bytes() } else { b"" };
            let mut header = header(*kind, path, content.len() as u64);
            if !kind.is_file() {
                header.set_link_name_literal(text).unwrap();
                header.set_cksum();
            }
            builder.append(&header, content).unwrap();
        }
        self.write(&format!("recipes/{name}"), builder.into_inner().unwrap());
    }
}

fn header(kind: EntryType, path: &str, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
    header.set_entry_type(kind);
    header.set_mode(0o644);
    header.set_size(size);
    header.set_cksum();
    header
}

#[test]
fn every_format_keeps_content_modes_times_and_links() {
    let site = Site::new();
    let list = "find . -mindepth 1 -type l -printf '%p %l\\n' -o -printf '%p %m %Ts\\n' | sort; cat content sub/*";
    site.sh(
        "mkdir -p top/sub top/empty; cd top; echo text > content; echo run > sub/run; echo 1 > \"sub/caf\u{e9} $(printf 'x%.0s' {1..120})\"
         ln -s ../content sub/link; ln content hard; chmod 750 sub/run; chmod 444 content
         touch -d @1000000001 content empty; touch -d @1200000000 sub/* sub; touch -d @1000000001 content; cd ..
         tar -cf recipes/a.tar top; tar --format=pax -czf recipes/pax.tgz top; zip -qry recipes/a.zip top; cd recipes
         gzip -k a.tar; bzip2 -k a.tar; xz -k a.tar; zstd -q a.tar; lzip -k a.tar; compress -c a.tar > a.tar.Z
         cp a.tar.bz2 a.tbz2; cp a.tar.xz a.txz; cp a.tar.gz a.crate; cp a.tar.bz2 misnamed.tar.gz; cp a.zip zip.tar.gz
         (head -c 2048 a.tar | gzip; tail -c +2049 a.tar | gzip; head -c 100 /dev/zero) > members.tar.gz",
    )
    .ok();
    let expected = site.sh(&format!("cd top; {list}")).ok().stdout;
    let names = "a.tar a.tar.gz a.tar.bz2 a.tar.xz a.tar.zst a.tar.lz a.tar.Z a.tbz2 a.txz a.crate a.zip pax.tgz misnamed.tar.gz zip.tar.gz members.tar.gz";
    for name in names.split(' ') {
        site.unpack(&format!("'{name}'")).ok();
        assert_eq!(site.sh(&format!("cd $(find prefix/build -name top); {list}")).ok().stdout, expected, "{name}");
    }
}

#[test]
fn single_files_are_decompressed_and_others_are_copied() {
    let site = Site::new();
    site.sh(
        "cd recipes; for name in a b c d e; do echo $name > $name.txt; done; gzip a.txt; bzip2 b.txt; xz c.txt; compress -f d.txt
         zip -q f.whl e.txt; cp f.whl g.jar; mkdir disc; echo h > disc/h.txt; bsdtar --format iso9660 -cf h.iso -C disc h.txt",
    )
    .ok();
    site.package("sources = { 'a.txt.gz', 'b.txt.bz2', 'c.txt.xz', 'd.txt.Z', 'f.whl', 'g.jar', 'h.iso' }")
        .build()
        .ok();
    assert_eq!(
        ["a", "b", "c", "d", "h"].map(|name| site.installed(&format!("{name}.txt"))).concat(),
        "a\nb\nc\nd\nh\n"
    );
    site.sh("cd prefix/software/pkg/1.0; cmp f.whl g.jar; test ! -e e.txt").ok();
}

#[test]
fn hidden_files_beside_the_top_folder_are_ignored() {
    let site = Site::new();
    let files = ["._top", ".DS_Store", "./top/.hidden", "top/inner/content", "top/inner/more/file"];
    site.forge("a.tar", &files.map(|name| (EntryType::Regular, name, "text")));
    site.package("sources = { 'a.tar' }").build().ok();
    assert_eq!(site.installed("content"), "text");
    // Recipes for archives from a Mac count on its folder being a second one.
    site.forge("a.tar", &["__MACOSX/top/._content", "top/content"].map(|name| (EntryType::Regular, name, "text")));
    site.build().ok();
    assert_eq!(site.installed("top/content"), "text");
}

#[test]
fn sparse_files_get_their_holes_back_in_every_format() {
    let site = Site::new();
    site.sh(
        "mkdir top; cd top; echo head >t; truncate -s 1M t; echo middle >>t; truncate -s 3M t; truncate -s 9K empty",
    )
    .ok();
    let pax = |version: &str| format!("tar --sparse --format=posix --sparse-version={version}");
    for tar in [pax("0.0"), pax("0.1"), pax("1.0"), "tar --sparse".into(), "bsdtar --format=pax".into()] {
        site.sh(&format!("{tar} -czf recipes/a.tar.gz top; [ $(zcat recipes/a.tar.gz | wc -c) -lt 99999 ]")).ok();
        site.package("sources = { 'a.tar.gz' }").build().ok();
        site.sh("diff -r -x easybuild top prefix/software/pkg/1.0").ok();
    }
}

#[test]
fn a_release_and_its_submodules_make_one_tree() {
    let site = Site::new();
    site.forge(
        "main.tar",
        &[(EntryType::Regular, "main-1/content", "main"), (EntryType::Directory, "main-1/deps/core/", "")],
    );
    site.tarball("core-abc", &[("include/core.h", "core")]);
    site.forge("flat.tar", &[(EntryType::Regular, "one", "1"), (EntryType::Regular, "two/three", "3")]);
    let into = |name: &str, folder: &str| format!("{{ filename = '{name}', extract_into = '{folder}' }}");
    site.package(&format!(
        "sources = {{ 'main.tar', {}, {} }}",
        into("core-abc.tar.gz", "deps/core"),
        into("flat.tar", "deps/core/new")
    ));
    site.build().ok();
    assert_eq!(
        ["content", "deps/core/include/core.h", "deps/core/new/two/three"].map(|name| site.installed(name)),
        ["main", "core", "3"]
    );
}

#[test]
fn whatever_leads_out_of_the_build_folder_is_refused() {
    use EntryType::{Link, Regular, Symlink};
    let site = Site::new();
    site.write("outside/kept", "kept");
    let (outside, kept, new) = (site.at("outside"), site.at("outside/kept"), site.at("outside/new"));
    let cases: &[&[(EntryType, &str, &str)]] = &[
        &[(Regular, "../new", "x")],
        &[(Regular, "top/../../new", "x")],
        &[(Regular, &new, "x")],
        &[(Symlink, "link", &outside), (Regular, "link/new", "x")],
        &[(Symlink, "link", &outside), (EntryType::Directory, "link/new", "")],
        &[(Symlink, "late", "here/.."), (Symlink, "here", "."), (Regular, "late/new", "x")],
        &[(Link, "hard", &kept)],
        &[(Symlink, "link", &outside), (Link, "hard", "link/kept"), (Regular, "hard", "x")],
    ];
    for entries in cases {
        site.forge("bad.tar", entries);
        site.unpack("'bad.tar'").exits(43).says("bad.tar").says("leads out of the build folder");
    }
    site.sh("python3 -c \"import zipfile; zipfile.ZipFile('recipes/bad.zip', 'w').writestr('../new', 'x')\"").ok();
    site.unpack("'bad.zip'").exits(43).says("leads out of the build folder");

    // A file takes a link's place instead of going through it, and links that stay inside work.
    site.forge(
        "good.tar",
        &[
            (Symlink, "a", &kept),
            (Regular, "a", "x"),
            (Symlink, "lib64", "lib"),
            (Regular, "lib64/b", "x"),
            (Symlink, "loop", "loop"),
        ],
    );
    site.unpack("'good.tar'").ok();
    // A link may lead out, but not even a later source is written through it.
    site.forge("link.tar", &[(Symlink, "top/link", &outside), (Symlink, "top/up", "../../x")]);
    site.forge("later.tar", &[(Regular, "top/link/new", "x")]);
    site.unpack("'link.tar', 'later.tar'").exits(43).says("later.tar").says("leads out of the build folder");
    site.unpack("'link.tar', 'good.tar'").ok();
    site.sh("readlink prefix/build/*/source/top/link").ok().prints(&outside);
    site.sh("find prefix/build -path '*/lib/b' | grep -q .").ok();
    assert_eq!(site.sh("ls outside; cat outside/kept; find prefix -name new").stdout, "kept\nkept");
}

#[test]
fn a_name_or_version_that_leads_out_of_the_prefix_is_refused() {
    let site = Site::new();
    for setting in [
        "name = '../../out'",
        "version = '../../../out'",
        "version = '..'",
        "versionsuffix = '/../../out'",
        "sources = { '../../../../out' }",
    ] {
        site.package(setting);
        site.ebb(&["recipes/pkg-1.0.lua"]).exits(1).says("pkg-1.0.lua:");
    }
    assert_eq!(site.sh("find . -name '*out*'").stdout, "");
}

#[test]
fn an_archive_beyond_the_limits_is_refused_before_it_fills_the_disk() {
    let site = Site::new();
    site.write("recipes/huge.tar", header(EntryType::Regular, "top/huge", 1 << 40).as_bytes());
    site.unpack("'huge.tar'").exits(43).says("more than 32 GiB");

    let thousand = header(EntryType::Directory, "top", 0).as_bytes().repeat(1000);
    site.write("recipes/many.tar.zst", zstd::encode_all(&thousand[..], 1).unwrap().repeat(2001));
    site.unpack("'many.tar.zst'").exits(43).says("more than 2000000 entries");

    let name = header(EntryType::GNULongName, "././@LongLink", 1 << 40);
    site.write("recipes/name.tar", [name.as_bytes(), &vec![b'x'; 9 << 20][..]].concat());
    site.unpack("'name.tar'").exits(43).says("absurdly long");
}

#[test]
fn a_damaged_archive_is_named() {
    let site = Site::new();
    let whole = site.tarball_with("text");
    let mut flipped = whole.clone();
    flipped[whole.len() - 6] ^= 1;
    for content in [&whole[..whole.len() / 2], &flipped, b"", b"<html>"] {
        site.write("recipes/bad.tar.gz", content);
        site.unpack("'bad.tar.gz'").exits(43).says("bad.tar.gz").says("damaged");
    }
}
