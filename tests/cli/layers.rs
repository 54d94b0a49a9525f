//! The modules of `src/` import only from their own row of docs/architecture.md and those above it, and never in a
//! circle. Inside a folder, no two files import each other, even by way of a third or of a re-export; the files
//! of the builder process are the one exception.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use petgraph::graphmap::DiGraphMap;
use regex::Regex;

/// Such as `["source", "git", "fetch"]`.
type ModulePath = Vec<String>;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each module's code, without its comments, strings and unit tests.
fn modules() -> BTreeMap<ModulePath, String> {
    let noise =
        Regex::new(r##"(?s)//[^\n]*|'\\?"'|r#".*?"#|\br"[^"]*"|"(?:\\.|[^"\\])*"|#\[cfg\(test\)\]\s*mod \w+ \{.*"##);
    let (noise, src) = (noise.unwrap(), Path::new(ROOT).join("src"));
    let files = glob::glob(&format!("{}/**/*.rs", glob::Pattern::escape(src.to_str().unwrap()))).unwrap().flatten();
    let read = |file: std::path::PathBuf| {
        let inner = file.strip_prefix(&src).unwrap().with_extension("");
        let names = inner.iter().map(|name| name.to_str().unwrap().to_owned());
        let path: ModulePath = names.filter(|name| name != "mod").collect();
        (path, noise.replace_all(&std::fs::read_to_string(&file).unwrap(), "").into_owned())
    };
    let all: BTreeMap<ModulePath, String> = files.map(read).collect();
    let is_test = |path: &ModulePath| {
        let (name, parent) = path.split_last().unwrap();
        all.get(parent).is_some_and(|code| code.contains(&format!("#[cfg(test)]\nmod {name};")))
    };
    all.clone().into_iter().filter(|(path, _)| path != &["main"] && !is_test(path)).collect()
}

/// `a::{b, c::{d as e}}` gives `a::b` and `a::c::d`.
fn expand(tree: &str) -> Vec<ModulePath> {
    let (mut paths, mut path, mut depths) = (Vec::new(), Vec::new(), Vec::new());
    let spaced = tree.replace("::", " ").replace('{', " { ").replace('}', " } ").replace(',', " , ");
    let mut words = spaced.split_whitespace().chain([","]);
    while let Some(word) = words.next() {
        match word {
            "{" => depths.push(path.len()),
            "}" | "," => {
                let depth = depths.last().copied().unwrap_or(0);
                paths.extend((path.len() > depth).then(|| path.clone()));
                if word == "}" {
                    depths.pop();
                }
                path.truncate(depths.last().copied().unwrap_or(0));
            }
            "as" => drop(words.next()),
            "self" => path.push(String::new()),
            name => path.push(name.to_owned()),
        }
    }
    paths.iter_mut().for_each(|path| path.retain(|name| !name.is_empty()));
    paths
}

/// `path` from the crate's root, as the code of `module` means it.
fn absolute(module: &[String], path: &[String]) -> ModulePath {
    let ups = path.iter().take_while(|name| *name == "super").count();
    match path {
        [first, rest @ ..] if first == "crate" => rest.to_vec(),
        _ => [&module[..module.len().saturating_sub(ups)], &path[ups..]].concat(),
    }
}

/// Each module with every item that it names, at the place where that is defined.
fn imports() -> BTreeSet<(ModulePath, ModulePath)> {
    let (statement, inline) =
        (Regex::new(r"\buse ([^;]+);").unwrap(), Regex::new(r"\b(?:crate|super)(?:::\w+)+").unwrap());
    let (mut named, mut aliases) = (Vec::new(), BTreeMap::new());
    for (module, code) in modules() {
        for path in statement.captures_iter(&code).flat_map(|found| expand(&found[1])) {
            let item = absolute(&module, &path);
            aliases.insert([&module[..], &path[path.len() - 1..]].concat(), item.clone());
            named.push((module.clone(), item));
        }
        let rest = statement.replace_all(&code, "");
        let paths = inline.find_iter(&rest).flat_map(|found| expand(found.as_str()));
        named.extend(paths.map(|path| (module.clone(), absolute(&module, &path))));
    }
    let follow = |item: &ModulePath| {
        let alias = (1..=item.len()).find_map(|end| Some((aliases.get(&item[..end])?, end)));
        alias
            .filter(|(target, end)| !target.starts_with(&item[..*end]))
            .map(|(target, end)| [target, &item[end..]].concat())
    };
    let chain = |item| std::iter::successors(Some(item), follow).take(10);
    named.into_iter().map(|(module, item)| (module, chain(item).last().unwrap())).collect()
}

#[test]
fn a_module_imports_nothing_from_the_rows_below_its_own() {
    let page = std::fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| Modules in")).take_while(|line| !line.is_empty());
    let names =
        |line: &'_ str| Vec::from_iter(line.split('|').nth(1).unwrap().split('`').skip(1).step_by(2).map(String::from));
    let rows: BTreeMap<String, usize> = table
        .skip(2)
        .enumerate()
        .flat_map(|(row, line)| names(line).into_iter().map(move |name| (name, row)))
        .collect();
    let present: BTreeSet<String> = modules().into_keys().map(|path| path[0].clone()).collect();
    assert_eq!(BTreeSet::from_iter(rows.keys().cloned()), present, "docs/architecture.md must give each module a row");

    let imports = imports();
    assert!(imports.iter().any(|(module, item)| module == &["cli", "perform"] && item == &["ops", "site", "Site"]));
    let upward = imports.iter().filter(|(module, item)| rows.get(&item[0]).is_some_and(|row| *row > rows[&module[0]]));
    let upward: Vec<_> =
        upward.map(|(module, item)| format!("{} uses {}", module.join("::"), item.join("::"))).collect();
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let modules = modules();
    // An import counts between the two neighbours at which its paths part. A folder's mod.rs is nobody's neighbour.
    let mut edges: BTreeMap<(String, String), String> = BTreeMap::new();
    for (module, item) in imports() {
        let fork = module.iter().zip(&item).position(|(left, right)| left != right);
        if let Some(fork) = fork.filter(|fork| modules.contains_key(&item[..=*fork])) {
            let reason = format!("{} uses {}", module.join("::"), item.join("::"));
            edges.insert((module[..=fork].join("::"), item[..=fork].join("::")), reason);
        }
    }
    let graph: DiGraphMap<&String, ()> = edges.keys().map(|(from, to)| (from, to)).collect();
    let inside = |circle: Vec<&String>| {
        let edges = edges.iter().filter(|((from, to), _)| circle.contains(&from) && circle.contains(&to));
        Some(Vec::from_iter(edges.map(|(_, reason)| reason))).filter(|reasons| !reasons.is_empty())
    };
    // The builder's `Build` and `Part` have their methods in a file for each job, and those call each other.
    let is_the_builder = |circle: &Vec<&String>| circle.iter().any(|name| *name == "build::part");
    let circles = petgraph::algo::tarjan_scc(&graph).into_iter().filter(|circle| !is_the_builder(circle));
    let circles: Vec<_> = circles.filter_map(inside).collect();
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn operations_know_no_flags_and_print_nothing() {
    let banned = Regex::new(r"\bclap\b|\be?print(ln)?!|\bstd(out|err)\(\)").unwrap();
    for (module, code) in modules().iter().filter(|(module, _)| module[0] == "ops") {
        assert_eq!(banned.find(code).map(|found| found.as_str()), None, "in {}", module.join("::"));
    }
}
