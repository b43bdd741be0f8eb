//! `cargo install`, from what a user would get. Run it with `cargo test -- --ignored install`.

use std::path::Path;
use std::process::Command;

use crate::support::{Project, Runner};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

#[track_caller]
fn succeeds(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

/// Both installs share one target folder, so that the dependencies are built once.
fn cargo() -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(CHECKOUT).env("CARGO_TARGET_DIR", target());
    command
}

fn target() -> std::path::PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("install")
}

#[track_caller]
fn installs_and_runs(source: &[&str]) {
    let project = Project::empty();
    succeeds(
        cargo().args(["install", "--locked", "--debug", "--root"]).arg(project.dir()).args(source),
    );
    let binary = project.path("bin/flowrun");
    let flowrun = |args: &[&str]| {
        Runner::spawn(project.program(binary.to_str().unwrap()).args(args)).wait().ok()
    };
    flowrun(&["init"]);
    assert_eq!(flowrun(&["run", "process.yaml"]).stdout, "Hello, world!\n");
}

#[test]
#[ignore = "builds the crate twice"]
fn it_installs_from_a_packaged_crate_and_from_git_and_runs_outside_the_checkout() {
    succeeds(cargo().args(["package", "--locked", "--allow-dirty", "--no-verify"]));
    let name = format!("flowrun-{}", env!("CARGO_PKG_VERSION"));
    let unpacked = Project::empty();
    succeeds(
        unpacked.program("tar").arg("-xmf").arg(target().join(format!("package/{name}.crate"))),
    );
    installs_and_runs(&["--path", unpacked.path(&name).to_str().unwrap()]);
    installs_and_runs(&["--git", &format!("file://{CHECKOUT}"), "flowrun"]);
}
