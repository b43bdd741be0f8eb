//! Reads a tree of process files, from the disk or from a run's stored copy.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Read};
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::yaml::Yaml;
use super::{Action, Invalid, Process, Step, build};
use crate::expr::Mistake;
use crate::record::wording::nearest;
use crate::record::{Problem, Values, limits};

/// The text of every file of a run, which is stored with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bundle {
    pub root: String,
    pub files: BTreeMap<String, String>,
    /// Which file a path led to, where links or `..` made that another name.
    links: BTreeMap<String, String>,
}

impl Bundle {
    /// Whether the disk has these very files, so that they need not be checked a second time.
    pub fn is_current(&self, dir: &Path) -> bool {
        let names = self.files.keys().map(|name| (name, name));
        names.chain(&self.links).all(|(path, name)| {
            read_named(dir, path.as_ref())
                .is_ok_and(|(found, text)| found == *name && self.files.get(name) == Some(&text))
        })
    }
}

#[derive(Debug)]
pub struct Definition {
    pub root: Rc<Process>,
    pub bundle: Bundle,
    processes: Vec<Rc<Process>>,
}

/// Stands for a file that came through a pipe, and so cannot be read again.
pub const PIPED: &str = "<pipe>";

impl Definition {
    /// Reads `file` and all that it calls. Whatever is gone from the disk comes from `stored`.
    pub fn read(dir: &Path, file: &Path, stored: Option<&Bundle>) -> Result<Self> {
        Loader::new(Some(dir), stored).root(or_stdin(file))
    }

    pub fn stored(bundle: &Bundle) -> Result<Self> {
        Loader::new(None, Some(bundle)).root(bundle.root.as_ref())
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.processes.iter().flat_map(|process| process.all_steps())
    }

    pub fn file(&self, name: &str) -> Option<&Process> {
        self.processes.iter().map(Rc::as_ref).find(|process| process.file == name)
    }

    pub fn secrets(&self) -> BTreeSet<&str> {
        let names = self.processes.iter().flat_map(|process| &process.secrets);
        names.map(String::as_str).collect()
    }

    /// Whether a cancel may run any step.
    pub fn has_cleanup(&self) -> bool {
        self.processes.iter().any(|process| process.finally.is_some())
            || self.steps().any(|step| !step.handlers.is_empty())
    }

    pub fn has_secrets(&self) -> bool {
        !self.secrets().is_empty() || self.steps().any(|step| step.secret)
    }

    /// The names that it may wait for.
    pub fn signals(&self) -> BTreeSet<&str> {
        let names = self.steps().filter_map(|step| match &step.action {
            Action::WaitFor(name) => Some(name.as_str()),
            _ => None,
        });
        names.collect()
    }
}

struct Loader<'a> {
    dir: Option<&'a Path>,
    stored: Option<&'a Bundle>,
    bundle: Bundle,
    /// A file with mistakes has no process.
    loaded: HashMap<String, Option<Rc<Process>>>,
    /// The files that are being loaded, each called by the one before.
    callers: Vec<String>,
    invalid: Invalid,
}

impl<'a> Loader<'a> {
    fn new(dir: Option<&'a Path>, stored: Option<&'a Bundle>) -> Self {
        Self {
            dir,
            stored,
            bundle: Bundle::default(),
            loaded: HashMap::new(),
            callers: Vec::new(),
            invalid: Invalid::default(),
        }
    }

    fn root(mut self, file: &Path) -> Result<Definition> {
        let name = self
            .fetch(file)
            .map_err(|mistake| Problem::usage(mistake.message).hint(mistake.help))?;
        let root = self.load(&name, 0).filter(|_| self.invalid.is_empty());
        self.bundle.root = name;
        self.bundle.links.remove(&*file.to_string_lossy());
        Ok(Definition {
            root: root.ok_or(self.invalid)?,
            bundle: self.bundle,
            processes: self.loaded.into_values().flatten().collect(),
        })
    }

    fn load(&mut self, name: &str, depth: usize) -> Option<Rc<Process>> {
        if let Some(loaded) = self.loaded.get(name) {
            return loaded.clone();
        }
        let text = self.bundle.files[name].clone();
        let mut mistakes = Vec::new();
        self.callers.push(name.into());
        let tree = Yaml::parse(&text, &mut mistakes);
        let process = tree.and_then(|tree| build::process(self, name, depth, &tree, &mut mistakes));
        self.callers.pop();
        self.invalid.add(name, &text, mistakes);
        let process = process.map(Rc::new);
        self.loaded.insert(name.into(), process.clone());
        process
    }

    /// Brings a file into the bundle, and gives its name there.
    fn fetch(&mut self, path: &Path) -> Result<String, Mistake> {
        let written = path.to_string_lossy().into_owned();
        let known = self.bundle.links.get(&written).unwrap_or(&written);
        if self.bundle.files.contains_key(known) {
            return Ok(known.clone());
        }
        let from_disk = self.dir.map(|dir| read_named(dir, path));
        let from_store = || {
            let stored = self.stored?;
            let name = stored.links.get(&written).unwrap_or(&written);
            Some((name.clone(), stored.files.get(name)?.clone()))
        };
        let (name, text) = match from_disk.unwrap_or(Err(io::ErrorKind::NotFound.into())) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                from_store().ok_or_else(|| missing(self.dir, path))?
            }
            read => read.map_err(|error| unreadable(path, &error))?,
        };
        if name != written {
            self.bundle.links.insert(written, name.clone());
        }
        self.bundle.files.entry(name.clone()).or_insert(text);
        Ok(name)
    }
}

impl build::Files for Loader<'_> {
    fn call(
        &mut self,
        caller: &str,
        target: &str,
        depth: usize,
    ) -> Result<Option<Rc<Process>>, Mistake> {
        let name = self.fetch(&Path::new(caller).with_file_name("").join(target))?;
        if let Some(start) = self.callers.iter().position(|caller| *caller == name) {
            let message = format!("call cycle: {} -> {name}", self.callers[start..].join(" -> "));
            return Err(Mistake::new(message, "to do something again, use `repeat` or `retry`"));
        }
        Ok(self.load(&name, depth))
    }

    fn is_stored(&self, name: &str) -> bool {
        self.stored.is_some_and(|stored| stored.files.get(name) == self.bundle.files.get(name))
    }
}

fn or_stdin(path: &Path) -> &Path {
    if path == "-" { "/dev/stdin".as_ref() } else { path }
}

fn read_named(dir: &Path, path: &Path) -> io::Result<(String, String)> {
    let path = dir.join(path);
    let text = read_text(&path)?;
    let name = match path.canonicalize().ok().filter(|real| real.is_file()) {
        Some(real) => real.strip_prefix(dir).unwrap_or(&real).to_string_lossy().into_owned(),
        None => PIPED.into(),
    };
    Ok((name, text))
}

fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    let most = limits::FILE.most;
    std::fs::File::open(path)?.take(most as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > most {
        return Err(io::Error::other(format!("it is past {}", limits::FILE)));
    }
    let text = String::from_utf8(bytes).map_err(|error| {
        let good = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = memchr::memchr_iter(b'\n', good).count() + 1;
        io::Error::new(io::ErrorKind::InvalidData, format!("line {line} is not UTF-8"))
    })?;
    Ok(join_surrogates(text.trim_start_matches('\u{feff}').replace("\r\n", "\n")))
}

/// JSON writes an emoji as two escapes, which is the one thing in it that YAML does not read.
fn join_surrogates(text: String) -> String {
    if !text.contains("\\u") || serde_json::from_str::<serde::de::IgnoredAny>(&text).is_err() {
        return text;
    }
    let (mut joined, mut rest) = (String::new(), &*text);
    while let Some(at) = rest.find('\\') {
        let pair = rest
            .get(at..at + 12)
            .and_then(|pair| serde_json::from_str::<char>(&format!("\"{pair}\"")).ok());
        // Any other escape is passed whole, so that its second character starts none.
        let end = at + if pair.is_some() { 12 } else { 2 };
        joined += &rest[..if pair.is_some() { at } else { end }];
        joined.extend(pair);
        rest = &rest[end..];
    }
    joined + rest
}

fn unreadable(path: &Path, error: &io::Error) -> Mistake {
    let help = match error.kind() {
        io::ErrorKind::InvalidData => "save the file as UTF-8",
        io::ErrorKind::Other => "split it into files that call one another",
        _ => "name a YAML file that you may read",
    };
    Mistake::new(format!("cannot read {}: {error}", path.display()), help)
}

fn missing(dir: Option<&Path>, path: &Path) -> Mistake {
    let folder = dir.map(|dir| dir.join(path).with_file_name(""));
    let entries = folder.and_then(|folder| folder.read_dir().ok()).into_iter().flatten();
    let names: Vec<_> =
        entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
    let wanted = path.file_name().unwrap_or_default().to_string_lossy();
    let mut guesses = [wanted.to_string(), format!("{wanted}.yaml")].into_iter();
    let help = match guesses.find_map(|guess| nearest(&guess, names.iter().map(String::as_str))) {
        Some(name) => format!("did you mean `{}`?", path.with_file_name(name).display()),
        None => "check the path; a `call` is relative to the file that it stands in".into(),
    };
    Mistake::new(format!("there is no file {}", path.display()), help)
}

/// Reads a YAML or JSON map of inputs, by the same rules as a process file.
pub fn read_values(path: &Path) -> Result<Values> {
    let text = read_text(or_stdin(path))
        .map_err(|error| Problem::usage(unreadable(path, &error).message))?;
    let mut mistakes = Vec::new();
    let values = match Yaml::parse(&text, &mut mistakes).map(|tree| tree.value()) {
        Some(Value::Object(values)) => values,
        None | Some(Value::Null) => Values::new(),
        Some(_) => {
            let mistake =
                Mistake::new("this file is not a map", "write a `name: value` line for each input");
            mistakes.push((0, mistake));
            Values::new()
        }
    };
    let mut invalid = Invalid::default();
    invalid.add(&path.to_string_lossy(), &text, mistakes);
    if invalid.is_empty() { Ok(values) } else { Err(invalid.into()) }
}
