//! Replays the `console` blocks of a page, in order and in one folder.
//!
//! A process file whose first line is `# NAME.yaml` is saved under that name on the way.
//! With `UPDATE_TRANSCRIPTS=1`, a block that differs is rewritten in the page.

use super::pages::Page;
use super::{clone, root};
use crate::support::Project;

fn replay(name: &str) {
    let (page, project) = (Page::named(name), clone());
    let (mut replayed, mut stale) = (0, Vec::new());
    for block in page.blocks() {
        if let Some(file) = block.file_name() {
            project.write(file, block.text);
        } else if block.language == "console" {
            let commands = block.text.lines().filter_map(|line| line.strip_prefix("$ "));
            let actual: String = commands.map(|command| typed(&project, command)).collect();
            if normalised(&actual) != normalised(block.text) {
                stale.push((block, actual));
            }
            replayed += 1;
        }
    }
    assert!(replayed > 0, "{name} has no transcript");
    if std::env::var_os("UPDATE_TRANSCRIPTS").is_some() {
        let mut text = page.text.clone();
        for (block, actual) in stale.drain(..).rev() {
            text.replace_range(block.span, &actual);
        }
        std::fs::write(root().join(name), text).unwrap();
    }
    if let Some((block, actual)) = stale.first() {
        panic!(
            "{name} says:\n{}\nbut flowrun gives:\n{actual}\nUPDATE_TRANSCRIPTS=1 rewrites it",
            block.text
        );
    }
}

/// The command and both of its streams, as a page shows them.
fn typed(project: &Project, command: &str) -> String {
    let printed = project.shell(&format!("exec 2>&1; {command}")).stdout;
    let lines = printed.lines().map(|line| format!("{}\n", line.trim_end()));
    format!("$ {command}\n{}", lines.collect::<String>())
}

/// Each line's words, with one mark for a generated id and one for any stretch of times.
fn normalised(transcript: &str) -> Vec<Vec<&str>> {
    let generated: Vec<_> = transcript
        .lines()
        .filter_map(|line| Some(line.strip_prefix("run ")?.split_once(" of ")?.0))
        .filter(|id| !transcript.contains(&format!("--id {id}")) && id.len() == 10)
        .collect();
    let mark = |word| match word {
        _ if generated.contains(&word) => "ID",
        _ if is_time(word) => "TIME",
        _ => word,
    };
    let words = |line| {
        let words = str::split(line, [' ', '(', ')', ',', ';', '"']);
        let mut words: Vec<_> = words.filter(|word| !word.is_empty()).map(mark).collect();
        words.dedup_by(|a, b| (*a, *b) == ("TIME", "TIME"));
        words
    };
    transcript.lines().map(words).collect()
}

/// A duration, a date, a time of day or a timestamp.
fn is_time(word: &str) -> bool {
    let shape = word.trim_end_matches(':').replace(|c: char| c.is_ascii_digit(), "0");
    let unit = shape.strip_prefix('0').map(|rest| rest.trim_start_matches(['0', '.']));
    shape.starts_with("0000-00-00")
        || shape == "00:00:00"
        || unit.is_some_and(|unit| ["ms", "s", "m", "h", "d", "day", "days"].contains(&unit))
}

macro_rules! pages {
    ($($test:ident: $page:literal,)*) => {
        $(#[test]
        fn $test() {
            replay($page);
        })*
    };
}

pages! {
    the_readme_is_true: "README.md",
    the_tutorial_is_true: "docs/tutorial.md",
    the_process_reference_is_true: "docs/processes.md",
    the_command_reference_is_true: "docs/commands.md",
    the_page_on_retries_is_true: "docs/retries.md",
    the_page_on_failures_is_true: "docs/failures.md",
    the_page_on_restarting_is_true: "docs/restarting.md",
    the_page_on_the_scheduler_is_true: "docs/scheduler.md",
    the_page_on_ci_is_true: "docs/ci.md",
}

#[test]
fn only_ids_and_times_may_differ() {
    let page =
        "run 2hrskvysmp of report\n  failed a: code 1 (5ms) after 7ms: at 2027-01-02 09:08:00";
    let later =
        "run f93f9vyc2a of report\n  failed a: code 1 (1m 2s) after 1s: at 2031-11-12 23:59:59";
    assert_eq!(normalised(page), normalised(later));
    for (old, new) in [("code 1", "code 2"), ("failed", "skipped"), ("report", "order")] {
        assert_ne!(normalised(page), normalised(&page.replace(old, new)));
    }
}
