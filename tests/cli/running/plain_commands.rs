//! A plain command may start without a shell, but must mean what it means in one.

use std::os::unix::process::ExitStatusExt;

use serde_json::json;

use crate::support::{Project, Runner, each};

const TOOLS: &str = r#"
    mkdir -p sub/bin bin first; ln -s sub link
    printf '#!/bin/sh\necho tool "$@"\n' > bin/tool
    printf '#!/bin/sh\necho sub tool\n' > sub/bin/tool
    printf '#!/bin/sh\nkill -TERM $$\n' > bin/dies
    printf '#!/no/such/interpreter\n' > bin/orphan
    printf 'words=(no shebang); echo "${words[@]}" "$@"\n' > bin/bare
    chmod +x bin/* sub/bin/*
    echo 'echo unreachable' | tee bin/locked > first/tool
    echo 'export FROM_BASH_ENV=yes' > startup
"#;

/// Runs the command through flowrun and through bash, in this directory and with these variables.
fn means_the_same(command: &str, dir: &str, env: &[(&str, &str)]) {
    let variables: serde_json::Map<_, _> =
        (env.iter()).map(|(name, value)| (name.to_string(), json!(value))).collect();
    let step = json!({"id": "a", "run": command, "working_dir": dir, "env": variables});
    let project = Project::new(&json!({"steps": [step]}).to_string());
    project.shell(TOOLS).ok();

    let mut bash = project.program("/bin/bash");
    bash.args(["-e", "-o", "pipefail", "-c", command]);
    bash.current_dir(project.path(dir)).envs(env.to_vec());
    let expected = bash.output().unwrap();

    let found = project.run(&[]);
    assert_eq!(found.stdout, String::from_utf8_lossy(&expected.stdout));
    let exit_code = match found.code {
        0 => json!(0),
        _ => project.state()["error"]["exit_code"].take(),
    };
    assert_eq!(
        exit_code,
        json!(expected.status.code().or(expected.status.signal().map(|number| 128 + number))),
        "{found:?}"
    );
}

#[test]
fn words_builtins_and_failures_to_start_are_as_in_bash() {
    let commands = [
        "bin/tool a  b\tc",
        "  bin/tool --name=a,b:c@d%e+f é  \n",
        "bin/tool a\nbin/tool b",
        "bin/tool a # comment",
        "bin/tool a#b",
        "bin/tool ~ a=~ {a,b} sub/* su? [s]ub",
        r#"bin/tool 'a  b' "c  d" e\ \ f ''"#,
        "bin/tool a\u{a0}b\u{c}c\r",
        "bin/bare a",
        "bin/locked",
        "bin/orphan",
        "bin/missing",
        "bin/dies",
        "./sub",
        "no-such-program a",
        "A=b printenv A",
        "A=b",
        "echo --version",
        "true --help",
        "printf %q a,b",
        "test -v HOME",
        "kill -l 15",
        "exit 3",
        "cd sub",
        "type cd",
        "command -v cd",
        "umask",
        "ulimit -n",
        "exec bin/tool",
        "eval bin/tool",
        ". ./startup",
        "time bin/tool",
        "! bin/tool",
        ":",
        "if",
        "# comment",
        "printenv PWD",
        "grep -E ^Sig[IB] /proc/self/status",
    ];
    each(commands, |command| means_the_same(command, ".", &[]));
}

#[test]
fn the_comparison_holds_when_the_tests_run_under_nohup_in_the_background() {
    let project = Project::empty();
    let mut command = project.program("sh");
    command.args(["-c", r#"nohup "$@" & wait $!"#, "sh"]).arg(std::env::current_exe().unwrap());
    command.arg("words_builtins_and_failures_to_start_are_as_in_bash");
    Runner::spawn(&mut command).wait().ok().prints("1 passed");
}

#[test]
fn the_working_directory_and_variables_count_as_in_bash() {
    let rows: [(_, _, &[_]); _] = [
        ("bin/tool", "sub", &[]),
        ("printenv PWD", "sub", &[]),
        ("printenv PWD", "sub/..", &[]),
        ("tool", ".", &[("PATH", "bin:/usr/bin:/bin")]),
        ("tool", "sub", &[("PATH", "bin:/usr/bin:/bin")]),
        ("tool", "bin", &[("PATH", ":/usr/bin:/bin")]),
        ("tool", ".", &[("PATH", "first:bin:/usr/bin:/bin")]),
        ("bare", ".", &[("PATH", "bin:/usr/bin:/bin")]),
        ("locked", ".", &[("PATH", "bin:/usr/bin:/bin")]),
        ("ls", ".", &[("PATH", "bin")]),
        ("printenv FROM_BASH_ENV", ".", &[("BASH_ENV", "./startup")]),
        ("ls", ".", &[("BASH_FUNC_ls%%", "() { echo function; }")]),
    ];
    each(rows, |(command, dir, env)| {
        means_the_same(command, dir, env);
    });
}

#[test]
fn a_plain_command_starts_without_a_shell() {
    let project = Project::new("steps: [{id: a, run: touch made}]")
        .with("bin/bash", "#!/bin/sh\necho shell >> log\n");
    let line = "chmod +x bin/bash; PATH=$PWD/bin:$PATH flowrun run p.yaml";
    project.shell(line).ok();
    assert!(project.path("made").exists());
    assert_eq!(project.log(), "");
}

#[test]
fn a_program_installed_by_an_earlier_step_is_found() {
    let project = Project::new(
        r#"
        steps:
          - {id: before, run: basename a/usual}
          - id: install
            run: mkdir bin; printf '#!/bin/sh\necho own\n' > bin/basename; chmod +x bin/basename
          - {id: after, run: basename a/usual}
        "#,
    );
    let run = project.shell("PATH=$PWD/bin:$PATH flowrun run p.yaml").ok();
    assert_eq!(run.stdout, "usual\nown\n");
}
