//! Files that were fetched, written or compared: sources, keys, images and second builds.

use std::fmt::Display;
use std::path::PathBuf;

use serde_json::json;

use super::{Answer, print};
use crate::error::Exit;
use crate::ops::containerize::Written;
use crate::ops::fetch::Downloads;
use crate::ops::reproducible::{Comparison, Verdict};

impl Answer for Downloads {
    fn print(&self) {
        self.files.iter().for_each(|file| print(file.path.display()));
    }

    fn json(&self) -> impl Display {
        serde_json::to_string(&self.files).unwrap_or_default()
    }

    fn failure(&self) -> Option<Exit> {
        self.failure
    }
}

/// The secret key's file, and the public one's.
pub struct KeyPair(pub [PathBuf; 2]);

impl Answer for KeyPair {
    fn print(&self) {
        let Self([secret, public]) = self;
        print(format_args!("keep secret, for pushing:  --signing-key={}", secret.display()));
        print(format_args!("hand out, for installing:  --trusted-key={}", public.display()));
    }

    fn json(&self) -> impl Display {
        let Self([secret, public]) = self;
        json!({ "signing_key": secret, "trusted_key": public })
    }
}

impl Answer for Vec<Written> {
    fn print(&self) {
        for written in self {
            print(match written {
                Written::Image { file, target, digest, layers, modules } => {
                    format!("{}\n  target {target}, {layers} layers, {digest}\n  {}", file.display(), modules.join(" "))
                }
                Written::Definition { file, command, .. } => {
                    format!("{}\n  in its folder, run: {command}", file.display())
                }
            });
        }
    }

    fn json(&self) -> impl Display {
        json!(self)
    }
}

impl Answer for Comparison {
    fn print(&self) {
        for Verdict { label, reproducible, differ, only_in_first, only_in_second, .. } in &self.verdicts {
            print(format_args!("{label} is {}", if *reproducible { "reproducible" } else { "not reproducible" }));
            let kinds = [
                ("differs", differ),
                ("only in the first build", only_in_first),
                ("only in the second", only_in_second),
            ];
            for (kind, files) in kinds {
                files.iter().for_each(|file| print(format_args!("  {kind}: {file}")));
            }
        }
    }

    fn json(&self) -> impl Display {
        format!("{:#}", json!(self.verdicts))
    }

    fn failure(&self) -> Option<Exit> {
        self.failure.or(self.verdicts.iter().any(|verdict| !verdict.reproducible).then_some(Exit::Other))
    }
}
