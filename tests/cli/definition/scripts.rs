//! A value in a script is data, wherever it stands.
//!
//! Bash itself is the judge. It runs each script with a harmless word where the value goes, and
//! flowrun must print the same with the value in that word's place.

use fastrand::Rng;
use serde_json::json;

use super::{awkward_text, one_step, refused};
use crate::support::{Project, each};

const AWKWARD: &str = "a  'b' \"c\" \\ * $HOME $(touch ran) `touch ran`; touch ran #\nEND\n)}";

/// Checks a script in which `VALUE` marks the expression.
fn agrees_with_bash(script: &str, value: &str) {
    let run = script.replace("VALUE", "${{ inputs.v }}");
    let process = json!({"inputs": {"v": {}}, "steps": [{"id": "a", "run": run}]});
    let project = Project::new(&process.to_string());
    let expected = project.shell(script).ok().stdout.replace("VALUE", value);
    let found = project.run(&["--set", &format!("v={value}")]).ok().stdout;
    assert_eq!(found, expected, "\n{script}");
    assert!(!project.path("ran").exists(), "the value was executed");
}

#[test]
fn a_value_arrives_whole_in_every_context() {
    let scripts = [
        "printf '[%s]' VALUE",
        "/usr/bin/printf [%s] VALUE aVALUEb",
        r#"printf '[%s]' "VALUE" "a VALUE b" 'VALUE' 'a "VALUE" b' "it's VALUE""#,
        r#"printf '[%s]' "$(printf %s VALUE)" "$(printf %s "$(printf %s 'VALUE')")""#,
        r#"printf '[%s]' "`printf %s VALUE`" "`printf %s 'VALUE'`""#,
        r#"printf '[%s]' $'\'VALUE\t' \'VALUE\" '\'VALUE "\\"VALUE"#,
        r#"printf '[%s]' "${unset:-VALUE}" ${unset:-VALUE} ${unset:-'VALUE'}"#,
        r#"printf '[%s]' "${unset:-'VALUE'}""#,
        r#"x=VALUE; list=(VALUE 'VALUE'); printf '[%s]' "$x" "${list[@]}""#,
        "# It's a comment\nprintf '[%s]' VALUE # and 'VALUE\nprintf '[%s]' a#'VALUE' $#'VALUE'",
        "cat <<END\nVALUE it's \"VALUE\" 'VALUE'\n$(printf %s 'VALUE')\nEND\nprintf '[%s]' 'VALUE'",
        "cat <<-END\n\t'VALUE\n\tEND\nprintf '[%s]' 'VALUE'",
        "cat <<ONE; cat <<TWO; printf '[%s]' 'VALUE'\n'VALUE\nONE\nVALUE'\nTWO",
        "cat <<'END'\nit's $(plain\nEND\nprintf '[%s]' VALUE 'VALUE'",
        "cat <<< VALUE; cat <<< 'VALUE'\nprintf '[%s]' 'VALUE'",
        "echo $((1 << 2))\nprintf '[%s]' 'VALUE'",
        "cat <(printf '[%s]' 'VALUE')",
        r#"for x in VALUE VALUE; do printf '[%s]' "$x"; done"#,
        r#"printf '[%s]' "$(case a in a) printf %s 'VALUE';; esac) 'VALUE'""#,
        "case other in VALUE) echo matched;; *) echo differs;; esac",
        "if [[ other == VALUE ]]; then echo matched; else echo differs; fi",
        "show() { printf '[%s]' VALUE \"$@\"; }; set -u -- a b; IFS=a; show VALUE",
        "printf '[%s]' \\\n  VALUE",
        r#"trap 'printf "[%s]" VALUE "a VALUE"' EXIT"#,
        "/usr/bin/printf '[%s]' a[VALUE]=3; if true; then echo -d a[VALUE]=3; fi",
    ];
    each(scripts, |script| {
        for value in [AWKWARD, "", "*"] {
            agrees_with_bash(script, value);
        }
    });
}

/// Some of these choices in a row. `SUB` stands for a command substitution with a word of its own.
fn pieces(rng: &mut Rng, depth: u8, choices: &[&str]) -> String {
    (0..rng.usize(1..4))
        .map(|_| match choices[rng.usize(..choices.len())] {
            "SUB" if depth == 0 => "x".to_owned(),
            "SUB" => format!("$(printf '<%s>' {})", word(rng, depth - 1)),
            piece => piece.to_owned(),
        })
        .collect()
}

fn word(rng: &mut Rng, depth: u8) -> String {
    let bare = ["VALUE", "a#", r"\'", r#"\""#, r"\\", r"\ ", "${#}"];
    let single = ["VALUE", " ", "\"", "\\", "#", "$(", ")", "`", "<<A", "\n"];
    let double = ["VALUE", " ", "'", r#"\""#, r"\\", "#", ")", "<<A", "SUB"];
    let escaped = ["VALUE", r"\'", r"\\", r"\t", "\""];
    (0..rng.usize(1..4))
        .map(|_| match rng.u8(..4) {
            0 => pieces(rng, depth, &bare),
            1 => format!("'{}'", pieces(rng, depth, &single)),
            2 => format!("\"{}\"", pieces(rng, depth, &double)),
            _ => format!("$'{}'", pieces(rng, depth, &escaped)),
        })
        .collect()
}

fn command(rng: &mut Rng) -> String {
    let prose = ["VALUE", " ", "'", "\"", "#", "(", r"\$x ", "SUB"];
    let inert = ["'", "\"", "$(", "`", "<<A", "(("];
    match rng.u8(..7) {
        0 => format!("cat <<END\n{}\nEND", pieces(rng, 1, &prose)),
        1 => format!("cat <<'END'\n{}\nEND", pieces(rng, 0, &inert)),
        2 => format!("true # {}", pieces(rng, 0, &inert)),
        3 => format!("x={}; printf '[%s]' \"$x\"", word(rng, 2)),
        4 => format!("case a in a) printf '[%s]' {};; esac", word(rng, 2)),
        _ => format!("printf '[%s]' {} {}", word(rng, 2), word(rng, 2)),
    }
}

#[test]
fn generated_scripts_print_what_bash_prints() {
    each(0..48, |seed| {
        let rng = &mut Rng::with_seed(seed);
        let commands: Vec<_> = (0..12).map(|_| command(rng)).collect();
        agrees_with_bash(&commands.join("\n"), &awkward_text(rng));
    });
}

#[test]
fn where_a_value_cannot_stay_data_the_error_says_what_to_write() {
    let steps = [
        json!({"run": "cat <<'END'\n${{ run.id }}\nEND"}),
        json!({"run": "cat <<\"END\"\n${{ run.id }}\nEND"}),
        json!({"run": "cat <<\\END\n${{ run.id }}\nEND"}),
        json!({"run": "echo $(( ${{ run.id }} + 1 ))"}),
        json!({"run": "echo \"$(( (1 + 2) * ${{ run.id }} ))\""}),
        json!({"run": "(( ${{ run.id }} > 1 ))"}),
        json!({"run": "for ((i = 0; i < ${{ run.id }}; i++)); do :; done"}),
        json!({"run": "echo $[ ${{ run.id }} ]"}),
        json!({"run": "echo ${PATH:${{ run.id }}}"}),
        json!({"run": "echo ${list[${{ run.id }}]}"}),
        json!({"run": "print('${{ run.id }}')", "shell": ["python3", "-c"]}),
    ];
    each(steps, |step| {
        let is_arithmetic = !step["run"].to_string().contains("END") && step.get("shell").is_none();
        refused(&one_step(step)).says(if is_arithmetic { "`int(…)`" } else { "`env`" });
    });
}

#[test]
fn a_subscript_is_refused_wherever_bash_takes_the_word_for_an_assignment() {
    let starts = [
        "a",
        "x=1 a",
        ">f a",
        "2>f a",
        ">&2 a",
        "time -p a",
        "declare a",
        "function f { a",
        "a=(b ",
    ];
    each(starts, |start| {
        let step = json!({"run": format!("{start}[${{{{ run.id }}}}]=1")});
        refused(&one_step(step)).says("arithmetic");
    });
}

#[test]
fn a_range_in_braces_is_refused_in_favour_of_seq() {
    each(["{1..${{ 3 }}}", "{${{ 1 }}..3}"], |range| {
        refused(&one_step(json!({"run": format!("echo {range}")}))).says("`seq`");
    });
}

#[test]
fn a_list_that_is_all_of_a_script_is_a_program_and_its_arguments() {
    let project = one_step(json!({"run": "${{ ['printf', '[%s]'] + glob('*.csv') + [1] }}"}));
    project.touch("a b.csv");
    project.touch("c.csv");
    assert_eq!(project.run(&[]).ok().stdout, "[a b.csv][c.csv][1]");
}

#[test]
fn a_numeric_comparison_does_not_execute_a_value() {
    // Bash evaluates both sides of `-eq` inside `[[ ]]` as arithmetic, subscripts and all.
    let project = one_step(json!({"run": "[[ ${{ env.N }} -eq 1 ]]"})).env("N", "a[$(touch ran)]");
    assert_ne!(project.run(&[]).code, 0);
    assert!(!project.path("ran").exists(), "the value was executed");
}

#[test]
fn a_value_is_one_word_even_as_the_command() {
    let project = one_step(json!({"run": "${{ env.COMMAND }}"})).env("COMMAND", "touch ran");
    project.run(&[]).exits(1);
    assert!(!project.path("ran").exists(), "the value was split");
}

#[test]
fn a_list_is_one_argument_in_json() {
    let project = one_step(json!({"run": "printf '[%s]' ${{ ['a b', 1] }}"}));
    assert_eq!(project.run(&[]).ok().stdout, r#"[["a b",1]]"#);
}

#[test]
fn a_program_given_as_a_list_gets_its_arguments_untouched() {
    let project = one_step(json!({"run": ["printf", "[%s]", "${{ env.V }}", "$HOME *", ""]}));
    let found = project.env("V", AWKWARD).run(&[]).ok().stdout;
    assert_eq!(found, format!("[{AWKWARD}][$HOME *][]"));
}

#[test]
fn a_value_with_a_nul_fails_the_step_rather_than_being_cut() {
    let project = one_step(json!({"run": r#"echo ${{ "a\u0000b" }} >> log"#}));
    project.run(&[]).exits(1);
    assert_eq!(project.log(), "");
}
