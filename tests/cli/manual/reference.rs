//! The reference pages leave nothing out, and name no option that is not there.

use std::collections::BTreeSet;

use serde_json::Value;

use super::pages::Page;
use super::{clone, read};
use crate::support::Project;

/// The names that `names_of` finds in any object, at any depth.
fn gather(value: &Value, names_of: fn(&Value) -> &Value) -> BTreeSet<String> {
    let own = names_of(value).as_object().into_iter().flat_map(|object| object.keys().cloned());
    let fields = value.as_object().into_iter().flat_map(|object| object.values());
    let inner = fields.chain(value.as_array().into_iter().flatten());
    own.chain(inner.flat_map(|value| gather(value, names_of))).collect()
}

#[track_caller]
fn assert_named(text: &str, names: impl IntoIterator<Item = String>) {
    let (named, missing): (Vec<_>, Vec<_>) =
        names.into_iter().partition(|name| text.contains(&format!("`{name}`")));
    assert!(missing.is_empty() && !named.is_empty(), "the reference lacks {missing:?}");
}

/// The long options in the first column of a help text or of a table.
fn options<'a>(columns: impl Iterator<Item = &'a str>) -> BTreeSet<&'a str> {
    let words = columns.flat_map(|column| column.split([' ', '`', ',']));
    words.filter(|word| word.starts_with("--")).collect()
}

fn options_in_help(help: &str) -> BTreeSet<&str> {
    let is_option = |line: &&str| line.starts_with("  -") || line.starts_with("      --");
    options(help.lines().filter(is_option).filter_map(|line| line.trim().split("  ").next()))
}

fn options_in_tables(text: &str) -> BTreeSet<&str> {
    options(text.lines().filter_map(|line| line.strip_prefix("| `")?.split('|').next()))
}

#[test]
fn every_key_of_the_schema_is_in_the_process_reference() {
    let schema = Project::empty().cli(&["schema"]).ok().json();
    assert_named(&read("docs/processes.md"), gather(&schema, |value| &value["properties"]));
}

#[test]
fn every_variable_that_a_step_gets_is_in_the_process_reference() {
    let project = Project::new("steps: [{id: a, for_each: [1], run: env; false}]");
    project.run(&[]).exits(1);
    let printed = project.restart(&[]).exits(1).stdout;
    let names = printed.lines().filter_map(|line| Some(line.split_once('=')?.0.to_owned()));
    assert_named(&read("docs/processes.md"), names.filter(|name| name.starts_with("FLOWRUN_")));
}

#[test]
fn the_command_reference_has_every_command_with_exactly_its_options() {
    let (project, page) = (Project::empty(), Page::named("docs/commands.md"));
    let help = project.cli(&["--help"]).ok().stdout;
    let common = page.sections(|heading| heading == "Options of every command");
    let common = options_in_tables(&common);
    assert_eq!(common, options_in_help(&help));

    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands: Vec<_> = listed
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|command| !["", "help"].contains(command))
        .collect();
    assert!(commands.contains(&"restart"), "{help}");
    for command in commands {
        assert!(page.text.contains(&format!("`flowrun {command}")), "no {command}");
        let help = project.cli(&[command, "--help"]).ok().stdout;
        let sections = page.sections(|heading| heading.contains(&format!("`{command}`")));
        assert_eq!(options_in_tables(&sections), &options_in_help(&help) - &common, "{command}");
    }
}

#[test]
fn every_field_of_the_json_documents_is_in_the_reference() {
    let project = clone();
    project.cli(&["run", "processes/report.yaml", "--id", "r"]).exits(1);
    project.restart(&[]).exits(1);
    let documents = Value::from(vec![
        project.state(),
        project.cli(&["status", "--json"]).ok().json(),
        project.cli(&["incidents", "--json"]).ok().json(),
        project.restart(&["--dry-run", "--json"]).ok().json(),
    ]);
    let text = Page::named("docs/commands.md").sections(|heading| heading == "JSON")
        + &Page::named("docs/failures.md").sections(|heading| heading == "The error");
    assert_named(&text, gather(&documents, |value| value));
}
