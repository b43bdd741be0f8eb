//! The Markdown pages: their code blocks, sections and links.

use std::ops::Range;
use std::path::Path;

use super::{files_in, read, root};

pub struct Page {
    pub name: String,
    pub text: String,
}

pub struct Block<'a> {
    pub language: &'a str,
    pub text: &'a str,
    /// Where the text is in the page.
    pub span: Range<usize>,
}

impl Page {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), text: read(name) }
    }

    pub fn all() -> Vec<Self> {
        let names = files_in("docs", ".md").into_iter().chain(["README.md".into()]);
        names.map(|name| Self::named(&name)).collect()
    }

    pub fn blocks(&self) -> Vec<Block<'_>> {
        let (mut blocks, mut open, mut at) = (Vec::new(), None, 0);
        for line in self.text.split_inclusive('\n') {
            if let Some(language) = line.trim_end().strip_prefix("```") {
                match open.take() {
                    None => open = Some((language, at + line.len())),
                    Some((language, start)) => blocks.push(Block {
                        language,
                        text: &self.text[start..at],
                        span: start..at,
                    }),
                }
            }
            at += line.len();
        }
        blocks
    }

    /// The text under each second-level heading that `wanted` accepts.
    pub fn sections(&self, wanted: impl Fn(&str) -> bool) -> String {
        let sections = self.text.split("\n## ").filter_map(|section| section.split_once('\n'));
        sections.filter(|(heading, _)| wanted(heading)).map(|(_, text)| text).collect()
    }

    fn prose(&self) -> String {
        self.text.split("\n```").step_by(2).collect()
    }

    fn has_anchor(&self, anchor: &str) -> bool {
        self.prose().lines().filter(|line| line.starts_with('#')).any(|heading| {
            let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
            words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "") == anchor
        })
    }
}

impl Block<'_> {
    /// Workflows of CI systems are YAML too, but have no `steps` at their top.
    pub fn is_process(&self) -> bool {
        self.language == "yaml" && self.text.lines().any(|line| line.starts_with("steps:"))
    }

    /// The name that a first line such as `# greet.yaml` gives it.
    pub fn file_name(&self) -> Option<&str> {
        let name = self.text.lines().next()?.strip_prefix("# ")?;
        (self.is_process() && name.ends_with(".yaml")).then_some(name)
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in Page::all() {
        let prose = page.prose();
        let links = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => page.name.clone(),
                _ => Path::new(&page.name).with_file_name(file).display().to_string(),
            };
            let exists = root().join(&target).exists();
            if !exists || !anchor.is_empty() && !Page::named(&target).has_anchor(anchor) {
                broken.push(format!("{}: {link}", page.name));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = read("README.md");
    for page in files_in("docs", ".md") {
        assert!(readme.contains(&format!("]({page})")), "the README has no link to {page}");
    }
}
