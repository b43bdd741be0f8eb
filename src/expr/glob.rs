//! The paths that match a pattern, by a shell's rules.
//!
//! The `glob` crate matches each name. Its own walk is not used, since that panics on a name that
//! is not UTF-8, follows links in circles, and takes `..` for a match of `.*`.

use std::collections::BTreeSet;
use std::fs::{self, DirEntry};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use glob::Pattern;

use crate::record::limits;

/// What stands between two slashes.
enum Part<'a> {
    Name(&'a str),
    Wild(Pattern),
    /// `**`
    Folders,
}

impl<'a> Part<'a> {
    fn parse(text: &'a str) -> Result<Self, String> {
        let braced = text.split_once('{').and_then(|(_, rest)| rest.split_once('}'));
        match text {
            "**" => Ok(Self::Folders),
            _ if braced.is_some_and(|(inside, _)| inside.contains(',')) => {
                Err("braces are not expanded; add lists, as in glob('*.a') + glob('*.b')".into())
            }
            _ if !text.contains(['*', '?', '[']) => Ok(Self::Name(text)),
            _ => Pattern::new(text).map(Self::Wild).map_err(|why| format!("`{text}`: {}", why.msg)),
        }
    }
}

/// Sorted, and relative to `dir` if the pattern is. The search ends one past the limit on items.
pub fn paths(pattern: &str, dir: &Path) -> Result<Vec<String>, String> {
    let parts = pattern.split('/').filter(|part| !part.is_empty()).map(Part::parse);
    let mut parts = parts.collect::<Result<Vec<_>, _>>()?;
    if matches!(parts.last(), Some(Part::Folders)) {
        parts.push(Part::parse("*")?);
    }
    let mut walk = Walk { dir, only_folders: pattern.ends_with('/'), found: BTreeSet::new() };
    walk.from(if pattern.starts_with('/') { "/" } else { "" }.into(), &parts)?;
    walk.found.remove("");
    Ok(walk.found.into_iter().collect())
}

struct Walk<'a> {
    dir: &'a Path,
    only_folders: bool,
    found: BTreeSet<String>,
}

impl Walk<'_> {
    fn from(&mut self, path: PathBuf, parts: &[Part]) -> Result<(), String> {
        match parts {
            _ if self.found.len() > limits::ITEMS.most => {}
            [] => self.keep(&path)?,
            [Part::Name(name), rest @ ..] => self.from(path.join(name), rest)?,
            [Part::Wild(pattern), rest @ ..] => {
                for entry in self.entries(&path, pattern.as_str().starts_with('.'))? {
                    let name = entry.file_name();
                    if pattern.matches(&name.to_string_lossy()) {
                        self.from(path.join(name), rest)?;
                    }
                }
            }
            [Part::Folders, rest @ ..] => {
                for entry in self.entries(&path, false)? {
                    // An entry's type is the link's own, so no link is followed.
                    if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                        self.from(path.join(entry.file_name()), parts)?;
                    }
                }
                self.from(path, rest)?;
            }
        }
        Ok(())
    }

    fn keep(&mut self, path: &Path) -> Result<(), String> {
        let whole = self.dir.join(path);
        if whole.symlink_metadata().is_ok() && (!self.only_folders || whole.is_dir()) {
            // With its bytes replaced, it would name a file that does not exist.
            let text = path.to_str().ok_or_else(|| format!("{path:?} is not UTF-8; rename it"))?;
            self.found.insert(text.into());
        }
        Ok(())
    }

    /// Nothing, if there is no such folder.
    fn entries(&self, path: &Path, with_hidden: bool) -> Result<Vec<DirEntry>, String> {
        let whole = self.dir.join(path);
        let listed: io::Result<Vec<_>> = fs::read_dir(&whole).and_then(Iterator::collect);
        let mut entries = match listed {
            Err(why) if why.kind() == ErrorKind::PermissionDenied || whole.is_dir() => {
                return Err(format!("cannot read {}: {why}", whole.display()));
            }
            listed => listed.unwrap_or_default(),
        };
        entries.retain(|entry| with_hidden || entry.file_name().as_encoded_bytes()[0] != b'.');
        Ok(entries)
    }
}
