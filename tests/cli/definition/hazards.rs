//! Where the shell would evaluate text, a value is refused, unless it is an int.

use serde_json::json;

use super::refused;
use crate::support::{Project, each};

const PAYLOAD: &str = "a[$(touch ran)]";

/// `TEXT` and `INT` stand for the inputs of those types.
fn script(script: &str) -> Project {
    let run = script.replace("TEXT", "${{ inputs.text }}").replace("INT", "${{ inputs.int }}");
    let inputs = json!({"text": {"default": PAYLOAD}, "int": {"type": "int", "default": 2}});
    let step = json!({"id": "a", "env": {"V": "${{ inputs.text }}"}, "run": run});
    Project::new(&json!({"inputs": inputs, "steps": [step]}).to_string())
}

#[test]
fn text_is_refused_wherever_the_shell_would_evaluate_or_split_it() {
    let scripts = [
        r#"trap "echo TEXT" EXIT"#,
        r"trap 'echo '\''TEXT'\' EXIT",
        "trap 'echo $((TEXT))' EXIT",
        "echo hi >& TEXT",
        r#"echo hi 1>&"TEXT.log""#,
        "function f { [[ TEXT -gt 3 ]]; }; f",
        "f() { if ! [[ 3 -lt TEXT ]]; then :; fi; }",
        "coproc c { let x=TEXT; }",
        "A=1 let x=TEXT",
        r"2>/dev/null command \let x=TEXT",
        "builtin let >&2 x=TEXT",
        "RANDOM=TEXT",
        "export OPTIND=TEXT",
        "for SECONDS in TEXT; do :; done",
        "declare -i n; n=TEXT",
        "declare -i n; read n <<< TEXT",
        "declare -n name=TEXT",
        "declare -a x=TEXT",
        "x=(); declare x=TEXT",
        "declare TEXT=1",
        "f() { local TEXT; }",
        "export TEXT",
        "list[ TEXT ]=1",
        "test -v TEXT",
        "[ ! -v TEXT ]",
        "[ TEXT TEXT ]",
        "[[ -v TEXT ]]",
        "printf -v TEXT %s x",
        "printf TEXT x",
        "read -r TEXT < /dev/null",
        "mapfile -C TEXT x < <(echo a)",
        "unset TEXT",
        "wait TEXT",
        "compgen -W TEXT",
        "echo ${name/old/TEXT}",
        "list=(${name:=TEXT})",
    ];
    each(scripts, |text| _ = refused(&script(text)).says("cannot be kept as data"));
}

#[test]
fn text_stays_data_in_the_builtins_that_take_it_as_such() {
    let scripts = [
        r#"export x=TEXT; echo "$x""#,
        r#"f() { local -r "x=TEXT"; echo "$x"; }; f"#,
        r#"declare -a x=(TEXT); echo "${x[0]}""#,
        r#"read -r -p TEXT x <<< TEXT; echo "$x""#,
        r#"mapfile -t x < <(echo TEXT); echo "${x[0]}""#,
        r#"printf -v x %s TEXT; echo "$x""#,
        r#"export $(echo x=1 || echo TEXT); [ TEXT = TEXT ]; [[ -n TEXT ]]; echo TEXT"#,
        r#"name=old; x=${name/old/TEXT}; echo "$x""#,
        r#"name=old; echo "${name/old/TEXT}""#,
        r#": ${x:=TEXT}; i=1; echo "$x" > $((i + 1)); cat 2"#,
    ];
    each(scripts, |text| assert_eq!(script(text).run(&[]).ok().stdout, format!("{PAYLOAD}\n")));
}

#[test]
fn text_in_the_format_of_printf_comes_out_as_it_is() {
    let found = script(r#"printf "TEXT: %s\n" x"#).run(&["--set", r"text=-v 100%s \n"]).ok();
    assert_eq!(found.stdout, "-v 100%s \\n: x\n");
}

#[test]
fn an_int_may_stand_in_all_of_those_places() {
    let scripts = [
        "echo $((INT + 1))",
        "echo $(( ${{ int('2') }} + ${{ size([attempt]) }} ))",
        "for ((i = 0; i <= INT; i++)); do :; done; echo $i",
        "[[ INT -gt 1 ]] && echo 3",
        "list=(1 2 3); echo ${list[INT]}",
        "digits=123; echo ${digits:INT}",
        "declare -i n=INT+1; echo $n",
        "(echo 3 >&INT) 2>&1",
        r#"trap "echo $((INT + 1))" EXIT"#,
    ];
    each(scripts, |text| assert_eq!(script(text).run(&[]).ok().stdout, "3\n"));
}

#[test]
fn an_item_of_a_list_of_ints_is_an_int() {
    let project = Project::new(
        "
        steps:
          - id: a
            for_each: ${{ range(2) }}
            run: echo $((${{ item }} * 2))
        ",
    );
    assert_eq!(project.run(&[]).ok().stdout, "0\n2\n");
}

#[test]
fn a_command_in_a_variable_that_the_script_evaluates_fails_the_step() {
    let scripts = [
        "echo $((V + 1))",
        "[[ $V -gt 1 ]]",
        "n=$V; let n++",
        "n=TEXT; echo $((n))",
        "echo ${!V}",
        "next() { echo $(($1 + 1)); }; next TEXT",
        "n=$(echo TEXT); echo $((n))",
    ];
    each(scripts, |text| {
        let project = script(text);
        project.run(&[]).exits(1).says("int(");
        assert!(!project.path("ran").exists(), "the value was executed");
        project.restart(&["--set", "text=2"]).ok();
    });
}

#[test]
fn values_work_under_a_bash_or_sh_of_ones_own() {
    let shells = [
        json!(["bash", "-euo", "pipefail", "-c"]),
        json!(["/usr/bin/env", "bash", "-ec"]),
        json!(["sh", "-c"]),
    ];
    each(shells, |shell| {
        let run = "printf '[%s]' ${{ 'a *' }} $((${{ 1 }} + 1))";
        let process = json!({"defaults": {"shell": shell}, "steps": [{"id": "a", "run": run}]});
        assert_eq!(Project::new(&process.to_string()).run(&[]).ok().stdout, "[a *][2]");
    });
}

#[test]
fn text_that_holds_no_command_or_is_only_measured_passes() {
    let rows = [
        ("echo $((${#V} * 0))", PAYLOAD),
        ("declare -A seen; seen[$V]=0; echo ${seen[$V]}", "Fix a[$i]"),
        (r#"echo $(($(grep -c x <<< "$V" || :)))"#, r#"["$(date)"]"#),
        ("read -n TEXT x <<< 01; echo $x", "1"),
        ("compgen -G TEXT > /dev/null || echo 0", PAYLOAD),
    ];
    each(rows, |(text, value)| {
        assert_eq!(script(text).run(&["--set", &format!("text={value}")]).ok().stdout, "0\n");
    });
}
