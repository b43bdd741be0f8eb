//! A step means the same however flowrun was started, and flowrun behaves as its caller expects.

use std::os::unix::process::CommandExt;

use nix::sys::signal::Signal;

use crate::support::{FLOWRUN, Project, Runner, each, gated, until};

#[test]
fn a_login_over_ssh_does_not_make_scripts_read_bashrc() {
    let runs = [
        "run: echo $TARGET",
        "run: [bash, -c, echo $TARGET]",
        "run: echo $TARGET, shell: [bash, -c]",
    ];
    each(runs, |run| {
        let project = Project::new(&format!("env: {{TARGET: staging}}\nsteps: [{{id: a, {run}}}]"));
        let home = project.dir().display().to_string();
        let project = project.with(".bashrc", "export TARGET=production").env("HOME", &home);
        let found = project.env("SHLVL", "0").env("SSH_CLIENT", "127.0.0.1 1 22").run(&[]).ok();
        assert_eq!(found.stdout, "staging\n");
    });
}

#[test]
fn a_tilde_in_the_path_finds_the_same_program_with_and_without_the_shell() {
    let project = Project::new(
        "steps: [{id: a, run: hostname}, {id: b, run: hostname; true}, {id: c, run: [hostname]}]",
    );
    project.write("bin/hostname", "#!/bin/sh\necho own");
    let found =
        project.shell("chmod +x bin/*; HOME=$PWD PATH=\"~/bin:$PATH\" flowrun run p.yaml").ok();
    assert_eq!(found.stdout, "own\nown\nown\n");
}

#[test]
fn ctrl_c_ends_a_shell_loop_around_flowrun() {
    let project = gated(
        "steps: [{id: a, run: echo a >> log; sh await never}]\nfinally: [{id: f, run: echo tidy >> log}]",
    );
    let script =
        format!("echo $$ > group; for stage in test prod; do '{FLOWRUN}' run p.yaml; done");
    let shell = Runner::spawn(project.program("bash").args(["-c", &script]).process_group(0));
    project.until_logged("a");
    project.shell("kill -INT -- -$(cat group)").ok();
    shell.wait().exits(130);
    assert_eq!(project.log(), "a tidy");
}

/// Runs a line of bash in namespaces of its own.
fn unshared(project: &Project, options: &str, line: &str) -> Runner {
    let mut command = project.program("unshare");
    command.args(options.split(' ')).args(["bash", "-c", line]).env("flowrun", FLOWRUN);
    Runner::spawn(&mut command)
}

#[test]
#[ignore = "needs root, for a mount namespace"]
fn scripts_run_where_there_is_only_sh() {
    let project = Project::new(
        r#"
        steps:
          - id: a
            secret: true
            run: echo key=hidden >> "$FLOWRUN_OUTPUT"
          - id: b
            run: |
              echo "${BASH_VERSION-sh}" ${{ 'a  b' }} $((${{ 1 }} + 1)) | cat
              false
              echo went on
        "#,
    );
    let hide = r#"for bash in $(type -ap bash); do mount --bind /dev/null "$bash"; done"#;
    let found = unshared(&project, "--mount", &format!("{hide}; exec $flowrun run p.yaml")).wait();
    assert_eq!(found.exits(1).stdout, "sh a  b 2\n");
}

#[test]
#[ignore = "needs root, for a PID namespace"]
fn as_process_1_it_reaps_orphans_and_passes_signals_on() {
    each(["--pid --kill-child --mount-proc", "--pid --kill-child"], |options| {
        let project = Project::new(
            "
            steps:
              - {id: a, run: sleep 0.1 > /dev/null 2>&1 & echo $! > pid}
              - {id: b, run: while kill -0 $(cat pid); do sleep 0.02; done}
              - {id: c, run: trap '' TERM; kill 1; sleep 100}
            finally: [{id: f, run: echo tidy >> log}]
            ",
        );
        unshared(&project, options, "exec $flowrun run p.yaml --grace 50ms").wait().exits(143);
        assert_eq!(project.log(), "tidy");
    });
}

#[test]
#[ignore = "needs root, for a mount namespace"]
fn without_proc_it_refuses_to_run_steps() {
    let project = gated("steps: [{id: a, run: echo a >> log; sh await go}]");
    let runner = project.start(&[]);
    project.until_logged("a");
    runner.stop(Signal::SIGKILL);
    let without = |command| {
        unshared(&project, "--mount", &format!("mount -t tmpfs none /proc; $flowrun {command}"))
            .wait()
    };
    for command in ["run p.yaml", "restart r", "restart r --detach", "scheduler --once"] {
        without(command).exits(2).says("/proc");
    }
    without("status r").ok();
    project.touch("go");
    until("the restart to succeed", || project.restart(&[]).code == 0);
    assert_eq!(project.log(), "a a");
}
