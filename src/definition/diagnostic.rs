//! Mistakes in files, each shown with its place, its source line and the fix.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::expr::Mistake;

/// More than anyone reads. Past it, finding places and near names would only take time.
pub const MOST: usize = 100;

#[derive(Debug)]
struct Diagnostic {
    file: String,
    line_number: usize,
    line: String,
    span: std::ops::Range<usize>,
    message: String,
    help: String,
}

/// Everything that is wrong with a tree of files.
#[derive(Debug, Default)]
pub struct Invalid(Vec<Diagnostic>);

impl Invalid {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds a file's mistakes, each with the offset of the key or value that has it.
    pub(super) fn add(&mut self, file: &str, text: &str, mistakes: Vec<(usize, Mistake)>) {
        let mut found: Vec<_> = mistakes
            .into_iter()
            .take(MOST.saturating_sub(self.0.len()))
            .map(|(at, mistake)| Diagnostic::new(file, text, at, mistake))
            .collect();
        found.sort_by_key(|found| (found.line_number, found.span.start));
        // What an anchor holds is checked once for each of its aliases.
        found.dedup_by(|a, b| {
            (a.line_number, &a.span, &a.message) == (b.line_number, &b.span, &b.message)
        });
        self.0.extend(found);
    }

    pub fn render(&self, colour: bool) -> String {
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        let mut shown: Vec<_> = self.0.iter().map(|found| found.render(&renderer)).collect();
        if self.0.len() == MOST {
            shown.push(format!("These are the first {MOST} mistakes."));
        }
        shown.join("\n\n")
    }
}

impl Diagnostic {
    fn new(file: &str, text: &str, at: usize, mistake: Mistake) -> Self {
        let at = text.floor_char_boundary(at);
        let near = mistake.near.lines().next().unwrap_or("");
        let exact = if !near.is_empty() { text[at..].find(near) } else { None };
        let at = at + exact.unwrap_or(0);
        let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
        let line = text[start..].lines().next().unwrap_or("");
        let column = (at - start).min(line.len());
        let word = line[column..].split([' ', ',', ':', ']', '}']).next();
        let length = exact.map_or(word.map_or(0, str::len), |_| near.len());
        Self {
            file: file.into(),
            line_number: memchr::memchr_iter(b'\n', &text.as_bytes()[..start]).count() + 1,
            line: line.into(),
            span: column..line.len().min(column + length),
            message: mistake.message,
            help: mistake.help,
        }
    }

    fn render(&self, renderer: &Renderer) -> String {
        let snippet = Snippet::source(&self.line)
            .line_start(self.line_number)
            .path(&self.file)
            .annotation(AnnotationKind::Primary.span(self.span.clone()));
        let group = Level::ERROR.primary_title(&self.message).element(snippet);
        renderer.render(&[group.element(Level::HELP.message(&self.help))])
    }
}

impl std::fmt::Display for Invalid {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Invalid {}
