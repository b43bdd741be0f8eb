//! A clock that is set back holds nothing up.

use super::{detach, once};
use crate::support::{Project, until};

/// While the file `back` exists, the wall clock is an hour behind.
const SHIM: &str = r#"
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <time.h>
    #include <unistd.h>
    int clock_gettime(clockid_t clock, struct timespec *now) {
        int (*real)(clockid_t, struct timespec *) = dlsym(RTLD_NEXT, "clock_gettime");
        int result = real(clock, now);
        if (clock == CLOCK_REALTIME && access("back", F_OK) == 0) now->tv_sec -= 3600;
        return result;
    }
    "#;

fn with_clock(process: &str) -> Project {
    let project = Project::new(process).with("shim.c", SHIM);
    project.shell("cc -shared -fPIC -o shim.so shim.c -ldl").ok();
    let shim = project.path("shim.so").display().to_string();
    project.env("LD_PRELOAD", &shim)
}

#[test]
fn a_timeout_fires() {
    let project = with_clock("steps: [{id: a, run: touch back; sleep 100, timeout: 500ms}]");
    assert_eq!(project.run(&["--json"]).exits(1).json()["error"]["kind"], "timeout");
}

#[test]
fn a_detached_run_is_due() {
    let project = with_clock("steps: [{id: a, run: echo a >> log}]");
    detach(&project, "p.yaml", "r");
    project.touch("back");
    once(&project);
    assert_eq!(project.log(), "a");
}

#[test]
fn a_parked_sleep_ends() {
    let project = with_clock("steps: [{id: a, sleep: 300ms}, {id: b, run: echo b >> log}]");
    detach(&project, "p.yaml", "r");
    once(&project);
    project.touch("back");
    until("the sleep to end", || {
        once(&project);
        project.log() == "b"
    });
}
