//! Finds what an expression reads, so that it can be checked early and only that is bound.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators};
use cel::common::decls::FunctionDecl;

use super::functions::{ENV, IN_ORDER, OWN};
use super::{Mistake, operators::replacement};
use crate::record::wording::suggestion;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    Inputs,
    Env,
    Secrets,
    Steps,
    Item,
    Index,
    Attempt,
    Result,
    Previous,
    Error,
    Run,
    Process,
    /// The folder that `glob` starts from. Users cannot write it.
    Dir,
}

const NAMES: [(&str, Name); 12] = [
    ("inputs", Name::Inputs),
    ("env", Name::Env),
    ("secrets", Name::Secrets),
    ("steps", Name::Steps),
    ("item", Name::Item),
    ("index", Name::Index),
    ("attempt", Name::Attempt),
    ("result", Name::Result),
    ("previous", Name::Previous),
    ("error", Name::Error),
    ("run", Name::Run),
    ("process", Name::Process),
];

/// The fields of a step's, item's or round's result.
pub const RESULT: &[&str] = &["status", "outputs", "stdout", "exit_code", "results", "error"];

const TYPES: [&str; 11] = [
    "int",
    "uint",
    "double",
    "bool",
    "string",
    "bytes",
    "list",
    "map",
    "null_type",
    "type",
    "optional",
];

/// A name with the fields that follow it: `steps.build.outputs`, `inputs.version`, `item`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Read {
    pub name: Name,
    pub fields: Vec<String>,
}

impl Name {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut names = NAMES.iter();
        names.find(|(name, _)| *name == text).map(|(_, name)| *name)
    }

    pub fn text(self) -> &'static str {
        let mut names = NAMES.iter();
        names.find(|(_, name)| *name == self).map_or("glob", |(text, _)| text)
    }

    /// How many of the fields that follow it belong to the read.
    fn depth(self) -> usize {
        match self {
            Self::Steps => 2,
            Self::Inputs | Self::Env | Self::Secrets | Self::Run | Self::Process => 1,
            Self::Error | Self::Result | Self::Previous => 1,
            _ => 0,
        }
    }
}

impl Read {
    pub fn field(&self, position: usize) -> Option<&str> {
        self.fields.get(position).map(String::as_str)
    }

    /// Whether it may give another value when nothing in the run has changed.
    pub fn depends_on_surroundings(&self) -> bool {
        matches!(self.name, Name::Env | Name::Dir)
    }
}

impl std::fmt::Display for Read {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name.text())?;
        self.fields.iter().try_for_each(|field| write!(f, ".{field}"))
    }
}

/// The variable that stands for the read at this position.
pub fn variable(position: usize) -> String {
    format!("@{position}")
}

pub fn position(variable: &str) -> Option<usize> {
    variable.strip_prefix('@')?.parse().ok()
}

/// Replaces each read in the tree by a variable, and lists them.
pub fn extract(tree: &mut IdedExpr, source: &str) -> Result<Vec<Read>, Mistake> {
    let mut finder = Finder { source, ..Finder::default() };
    finder.visit(tree)?;
    Ok(finder.reads)
}

#[derive(Default)]
struct Finder<'a> {
    source: &'a str,
    reads: Vec<Read>,
    /// The variables of the macros around the node in hand.
    local: Vec<String>,
}

impl Finder<'_> {
    fn visit(&mut self, node: &mut IdedExpr) -> Result<(), Mistake> {
        if let Some(read) = self.as_read(node) {
            node.expr = self.bind(read);
            return Ok(());
        }
        match &mut node.expr {
            Expr::Ident(name) if self.local.contains(name) || TYPES.contains(&&**name) => {}
            Expr::Ident(name) => {
                let help = hyphenated(self.source, name).unwrap_or_else(|| {
                    let help = suggestion(name, NAMES.map(|(name, _)| name));
                    format!("{help} (text needs quotes: '{name}')")
                });
                return Err(Mistake::new(format!("unknown name `{name}`"), help));
            }
            Expr::Select(select) => self.visit(&mut select.operand)?,
            Expr::Call(call) => {
                let namespaced = call.target.as_ref().is_some_and(|target| {
                    matches!(&target.expr, Expr::Ident(space)
                        if ENV.function(&format!("{space}.{}", call.func_name)).is_some())
                });
                if !namespaced {
                    check_function(call)?;
                    call.target.iter_mut().try_for_each(|target| self.visit(target))?;
                }
                call.args.iter_mut().try_for_each(|arg| self.visit(arg))?;
                // A macro's own `@result + [x]` is left as it is, so that CEL appends in place.
                let is_macros = matches!(call.args.first(), Some(IdedExpr { expr: Expr::Ident(name), .. })
                    if name.starts_with('@') && self.local.contains(name));
                if let Some(function) = replacement(&call.func_name)
                    && !is_macros
                {
                    call.func_name = function;
                }
                if call.func_name == "glob" {
                    let (name, fields) = (Name::Dir, Vec::new());
                    let expr = self.bind(Read { name, fields });
                    call.args.push(IdedExpr { id: 0, expr });
                }
            }
            Expr::Comprehension(macro_call) => {
                // Putting a long list in order would only copy it.
                let range = self.as_read(&macro_call.iter_range);
                let is_list = range.is_some_and(|read| read.field(1) == Some("results"));
                self.visit(&mut macro_call.iter_range)?;
                if !is_list {
                    let args = vec![std::mem::take(&mut macro_call.iter_range)];
                    let in_order = CallExpr { func_name: IN_ORDER.into(), target: None, args };
                    macro_call.iter_range.expr = Expr::Call(in_order);
                }
                self.visit(&mut macro_call.accu_init)?;
                let outer = self.local.len();
                self.local.push(macro_call.iter_var.clone());
                self.local.push(macro_call.accu_var.clone());
                self.local.extend(macro_call.iter_var2.clone());
                self.visit(&mut macro_call.loop_cond)?;
                self.visit(&mut macro_call.loop_step)?;
                self.visit(&mut macro_call.result)?;
                self.local.truncate(outer);
            }
            Expr::List(list) => list.elements.iter_mut().try_for_each(|item| self.visit(item))?,
            Expr::Map(map) => {
                for entry in &mut map.entries {
                    if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                        self.visit(&mut entry.key)?;
                        self.visit(&mut entry.value)?;
                    }
                }
            }
            Expr::Struct(_) => {
                return Err(Mistake::new("unknown type", "a map is written {'key': value}"));
            }
            Expr::Literal(_) | Expr::Unspecified => {}
        }
        Ok(())
    }

    fn as_read(&self, node: &IdedExpr) -> Option<Read> {
        let (operand, field) = match &node.expr {
            Expr::Ident(name) if !self.local.contains(name) => {
                let (name, fields) = (Name::parse(name)?, Vec::new());
                return Some(Read { name, fields });
            }
            Expr::Select(select) if !select.test => (&*select.operand, select.field.as_str()),
            Expr::Call(call) if call.func_name == operators::INDEX => match &call.args[..] {
                [operand, IdedExpr { expr: Expr::Literal(LiteralValue::String(field)), .. }] => {
                    (operand, field.inner())
                }
                _ => return None,
            },
            _ => return None,
        };
        let mut read = self.as_read(operand)?;
        read.fields.push(field.into());
        (read.fields.len() <= read.name.depth()).then_some(read)
    }

    fn bind(&mut self, read: Read) -> Expr {
        let known = self.reads.iter().position(|known| *known == read);
        Expr::Ident(variable(known.unwrap_or_else(|| {
            self.reads.push(read);
            self.reads.len() - 1
        })))
    }
}

/// The fix, if an unknown name is the end of a field such as `item.host-name`.
fn hyphenated(source: &str, name: &str) -> Option<String> {
    source.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).find_map(|path| {
        let mut fields = path.split('.').skip(1);
        let field = fields.find(|field| field.split('-').skip(1).any(|part| part == name))?;
        let fixed = path.replacen(&format!(".{field}"), &format!("['{field}']"), 1);
        Some(format!("the hyphen is read as a minus; write `{fixed}`"))
    })
}

fn check_function(call: &CallExpr) -> Result<(), Mistake> {
    let name = call.func_name.as_str();
    let is_method = |found: &FunctionDecl| found.overloads().all(|form| form.is_member_function());
    if call.target.is_none() && ENV.function(name).is_some_and(is_method) {
        let help = format!("write `a.{name}(b)` for `{name}(a, b)`");
        return Err(Mistake::new(format!("`{name}` is called on a value"), help));
    }
    if OWN.contains(&name) && (call.args.len() != 1 || call.target.is_some()) {
        return Err(Mistake::new(
            format!("`{name}` takes one argument"),
            format!("write `{name}(x)`"),
        ));
    }
    let is_operator = !name.starts_with(|c: char| c.is_ascii_alphabetic());
    let is_optional = matches!(name, "or" | "orValue");
    if is_operator || is_optional || OWN.contains(&name) || ENV.function(name).is_some() {
        return Ok(());
    }
    let common = ["size", "contains", "startsWith", "endsWith", "matches", "split", "join"];
    let help = suggestion(name, OWN.into_iter().chain(common).chain(["int", "string"]));
    Err(Mistake::new(format!("unknown function `{name}`"), help))
}
