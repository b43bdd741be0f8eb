//! Which paths `glob` gives.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::outputs;
use crate::support::{Project, each};

/// A process that outputs the matches, among these files and a link `d/up` that leads in a circle.
fn globbing(pattern: &str) -> Project {
    let project = Project::new(&format!(
        "steps: [{{id: a, run: 'true'}}]\noutputs:\n  paths: ${{{{ glob({pattern}) }}}}"
    ));
    for name in [".env.a", "top.txt", "d/.h", "d/a b.txt", "d/e/g.txt", "d/.git/x.txt", "o/[1]"] {
        project.touch(name);
    }
    symlink("..", project.path("d/up")).unwrap();
    project
}

#[test]
fn a_pattern_matches_as_in_a_shell() {
    let rows = [
        ("d/*", json!(["d/a b.txt", "d/e", "d/up"])),
        ("d/*/", json!(["d/e", "d/up"])),
        ("d/?/[f-h].txt", json!(["d/e/g.txt"])),
        ("o/[[]1]", json!(["o/[1]"])),
        ("d/.*", json!(["d/.git", "d/.h"])),
        (".env*", json!([".env.a"])),
        ("d/.git/*", json!(["d/.git/x.txt"])),
        ("d/**", json!(["d/a b.txt", "d/e", "d/e/g.txt", "d/up"])),
        ("**/*.txt", json!(["d/a b.txt", "d/e/g.txt", "top.txt"])),
        ("**/**/g.txt", json!(["d/e/g.txt"])),
        ("**/.h", json!(["d/.h"])),
        ("d/up/*.txt", json!(["d/up/top.txt"])),
        ("d/../*.txt", json!(["d/../top.txt"])),
        (".", json!(["."])),
        ("", json!([])),
        ("absent", json!([])),
        ("absent/**", json!([])),
        ("top.txt/*", json!([])),
    ];
    each(rows, |(pattern, paths)| {
        assert_eq!(outputs(&globbing(&format!("'{pattern}'")), &[])["paths"], paths, "{pattern}");
    });
}

#[test]
fn an_absolute_pattern_gives_absolute_paths() {
    let project = globbing("process.dir + '/*.txt'");
    let path = project.path("top.txt").canonicalize().unwrap();
    assert_eq!(outputs(&project, &[])["paths"], json!([path]));
}

#[test]
fn a_name_that_is_not_utf8_matters_only_if_it_matches() {
    let [apart, matching] = ["'*.txt'", "'*.doc'"].map(globbing);
    for project in [&apart, &matching] {
        fs::write(project.dir().join(OsStr::from_bytes(b"caf\xe9.doc")), "").unwrap();
    }
    assert_eq!(outputs(&apart, &[])["paths"], json!(["top.txt"]));
    matching.run(&[]).exits(1).says(r#""caf\xE9.doc" is not UTF-8"#);
}

#[test]
fn a_pattern_that_cannot_work_is_an_error_and_not_an_empty_list() {
    let rows = [("'{d,o}/*'", "braces"), ("'d/**.txt'", "`**.txt`:"), ("'[a'", "`[a`:")];
    each(rows, |(pattern, hint)| {
        globbing(pattern).run(&[]).exits(1).says(hint);
    });
}
