//! The source's folders import only in their stated order, and no files import each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::Visit;
use syn::{ItemUse, UseTree, Visibility};

/// A module's path below the crate's root.
type Module = Vec<String>;

/// What one file names.
#[derive(Default)]
struct Source {
    /// Each path in a `use` or in the code.
    paths: Vec<Vec<String>>,
    /// What it only passes on with `pub use`.
    exports: Vec<Vec<String>>,
}

fn flatten(tree: &UseTree, prefix: &[String]) -> Vec<Vec<String>> {
    let with = |name: &dyn ToString| [prefix, &[name.to_string()]].concat();
    match tree {
        UseTree::Path(path) => flatten(&path.tree, &with(&path.ident)),
        UseTree::Group(group) => group.items.iter().flat_map(|it| flatten(it, prefix)).collect(),
        UseTree::Name(name) => vec![with(&name.ident)],
        UseTree::Rename(rename) => vec![with(&rename.ident)],
        UseTree::Glob(_) => vec![with(&"*")],
    }
}

impl Visit<'_> for Source {
    fn visit_item_use(&mut self, item: &ItemUse) {
        let is_private = matches!(item.vis, Visibility::Inherited);
        let list = if is_private { &mut self.paths } else { &mut self.exports };
        list.extend(flatten(&item.tree, &[]));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        // A single word is a variable or an item, though a module may have that name too.
        if path.segments.len() > 1 {
            self.paths
                .push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        syn::visit::visit_path(self, path);
    }

    /// Unit tests may use whatever they need.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_visibility(&mut self, _: &Visibility) {}
}

struct Crate(BTreeMap<Module, Source>);

impl Crate {
    fn read() -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let pattern = glob::Pattern::escape(root.to_str().unwrap()) + "/*/**/*.rs";
        let read = |file: &Path| {
            let relative = file.strip_prefix(&root).unwrap().with_extension("");
            let names = relative.iter().map(|name| name.to_str().unwrap().to_owned());
            let syntax = syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap();
            let mut source = Source::default();
            source.visit_file(&syntax);
            (names.filter(|name| name != "mod").collect(), source)
        };
        let files = glob::glob(&pattern).unwrap().map(Result::unwrap);
        Self(files.filter(|file| !file.ends_with("tests.rs")).map(|file| read(&file)).collect())
    }

    /// The file that defines what `path` names in the module `from`, if it is one of ours.
    fn resolve(&self, from: &Module, path: &[String]) -> Option<Module> {
        let mut at = from.clone();
        for (position, name) in path.iter().enumerate() {
            let child = [&at[..], std::slice::from_ref(name)].concat();
            match name.as_str() {
                "crate" => at.clear(),
                "super" => _ = at.pop(),
                "self" => {}
                _ if self.0.contains_key(&child) => at = child,
                _ if position == 0 => return None,
                _ => {
                    let source = &self.0[&at];
                    let passes_on =
                        |other: &&Vec<String>| other.len() > 1 && other.last() == Some(name);
                    let further = source.exports.iter().find(passes_on);
                    let defined = further.and_then(|further| self.resolve(&at, further));
                    return defined.or(Some(at));
                }
            }
        }
        Some(at)
    }

    fn imports(&self, module: &Module) -> BTreeSet<Module> {
        let found = self.0[module].paths.iter().filter_map(|path| self.resolve(module, path));
        found.filter(|other| other != module).collect()
    }
}

/// The folders as the table in `docs/architecture.md` lists them.
fn stated_order() -> Vec<&'static str> {
    let rows = include_str!("../../docs/architecture.md").lines();
    rows.filter_map(|row| row.strip_prefix("| `src/")?.split('`').next()).collect()
}

#[test]
fn each_folder_imports_only_from_those_above_it() {
    let (sources, order) = (Crate::read(), stated_order());
    let rank = |module: &Module| {
        let rank = order.iter().position(|folder| *folder == module[0]);
        rank.unwrap_or_else(|| panic!("docs/architecture.md does not list src/{}", module[0]))
    };
    for module in sources.0.keys() {
        for imported in sources.imports(module) {
            assert!(rank(&imported) <= rank(module), "{module:?} imports {imported:?}");
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let sources = Crate::read();
    let mut left: BTreeMap<_, _> =
        sources.0.keys().map(|it| (it.clone(), sources.imports(it))).collect();
    assert!(left.values().map(BTreeSet::len).sum::<usize>() > 500, "the imports were not found");
    // Take away each file that imports none of the rest, or that none of them imports.
    loop {
        let imported: BTreeSet<_> = left.values().flatten().cloned().collect();
        let files: BTreeSet<_> = left.keys().cloned().collect();
        left.values_mut().for_each(|imports| imports.retain(|other| files.contains(other)));
        left.retain(|module, imports| !imports.is_empty() && imported.contains(module));
        if left.len() == files.len() {
            break;
        }
    }
    let name = |module: &Module| module.join("::");
    let lines = left.iter().map(|(module, imports)| {
        format!("{} imports {:?}", name(module), imports.iter().map(name).collect::<Vec<_>>())
    });
    assert!(left.is_empty(), "{}", lines.collect::<Vec<_>>().join("\n"));
}
