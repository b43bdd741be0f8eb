//! `init`, `graph`, `schema`, `completions` and `--help`.

use serde_json::Value;

use super::assert_has;
use crate::support::Project;

/// The commands that `--help` lists.
fn commands() -> Vec<String> {
    let help = Project::empty().cli(&["--help"]).ok().stdout;
    let list = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|row| !row.is_empty());
    let names = list.filter_map(|row| row.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !["", "help"].contains(name)).map(String::from).collect()
}

fn schema() -> Value {
    Project::empty().cli(&["schema"]).ok().json()
}

#[test]
fn init_writes_a_process_that_runs_by_the_command_it_suggests() {
    for words in [&["init"][..], &["init", "my first.yaml"]] {
        let project = Project::empty();
        let said = project.cli(words).ok().stderr;
        assert_eq!(project.shell(said.lines().last().unwrap()).ok().stdout, "Hello, world!\n");
    }
}

#[test]
fn init_overwrites_nothing() {
    let project = Project::empty().with("process.yaml", "mine");
    project.cli(&["init"]).exits(2).says("already exists");
    assert_eq!(project.read("process.yaml"), "mine");
}

#[test]
fn graph_draws_the_order_with_blocks_calls_and_handlers() {
    let project = Project::new(
        r#"
        steps:
          - {id: fetch, run: echo fetch >> log}
          - {id: lint, needs: [], if: '"a" != "b"', run: "true"}
          - id: ship
            parallel: [{id: eu, call: c.yaml}, {id: us, wait_for: go}]
            catch: [{id: undo, run: "true"}]
          - {id: end, needs: [fetch], run: "true"}
        "#,
    )
    .with("c.yaml", "steps: [{id: a, run: 'true'}]");
    let expected = r#"flowchart TD
  s1_fetch["fetch"]
  s2_lint["lint (if #34;a#34; #33;#61; #34;b#34;)"]
  subgraph s3_ship ["ship"]
    s4_eu[["eu (call c.yaml)"]]
    s5_us["us (wait_for go)"]
  end
  subgraph s6_catch ["catch"]
    s7_undo["undo"]
  end
  s3_ship -.-> s6_catch
  s8_end["end"]
  s1_fetch --> s3_ship
  s2_lint --> s3_ship
  s1_fetch --> s8_end
"#;
    assert_eq!(project.cli(&["graph", "p.yaml"]).ok().stdout, expected);
    assert_eq!(project.log(), "");
}

#[test]
fn every_key_in_the_schema_has_a_description_for_editors() {
    fn described(schema: &Value) -> usize {
        let keys = schema["properties"].as_object().into_iter().flatten();
        let own = keys.inspect(|(name, key)| assert!(key["description"].is_string(), "{name}"));
        let fields = schema.as_object().into_iter().flat_map(|fields| fields.values());
        let inner = fields.chain(schema.as_array().into_iter().flatten());
        own.count() + inner.map(described).sum::<usize>()
    }
    assert!(described(&schema()) > 50);
}

#[test]
fn completions_for_each_shell_know_every_command() {
    let commands = commands();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = Project::empty().cli(&["completions", shell]).ok().stdout;
        assert_has(&script, &commands.iter().map(String::as_str).collect::<Vec<_>>());
    }
    Project::empty().cli(&["completions", "cmd"]).exits(2).says("bash");
}

#[test]
fn bash_completes_a_flag() {
    let line = "source <(flowrun completions bash); COMP_WORDS=(flowrun restart --dr); COMP_CWORD=2
                _flowrun flowrun --dr restart; echo ${COMPREPLY[@]}";
    assert_eq!(Project::empty().shell(line).ok().stdout, "--dry-run\n");
}

#[test]
fn every_commands_help_has_an_example() {
    let commands = commands();
    assert!(commands.len() >= 14, "{commands:?}");
    for command in commands {
        Project::empty().cli(&[&command, "--help"]).ok().prints("Example");
    }
}
