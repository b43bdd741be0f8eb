//! Generated mixtures of text, escapes and expressions.

use fastrand::Rng;
use serde_json::{Map, json};

use super::{awkward_text, outputs};
use crate::support::{Project, each};

/// A template, and the text that it must give when the input `v` is `value`.
fn template(rng: &mut Rng, value: &str) -> (String, String) {
    (0..rng.usize(1..6))
        .map(|_| match rng.u8(..5) {
            0 => ("${{ inputs.v }}".to_owned(), value.to_owned()),
            1 => ("${{inputs.v\n}}".to_owned(), value.to_owned()),
            2 => ("$${{".to_owned(), "${{".to_owned()),
            3 => {
                // A JSON string is a CEL string too.
                let text = awkward_text(rng);
                (format!("${{{{ {} }}}}", json!(text)), text)
            }
            _ => {
                // The dots keep a `$` or a brace from joining its neighbours.
                let text = format!(".{}.", awkward_text(rng).replace("${{", ""));
                (text.clone(), text)
            }
        })
        .unzip()
}

#[test]
fn a_template_gives_its_text_and_values_in_order() {
    each(0..16, |seed| {
        let rng = &mut Rng::with_seed(seed);
        let value = awkward_text(rng) + "${{ 1 }}";
        let (mut templates, mut expected) = (Map::new(), Map::new());
        for index in 0..40 {
            let (source, text) = template(rng, &value);
            templates.insert(format!("t{index}"), source.into());
            expected.insert(format!("t{index}"), text.into());
        }
        let process = json!({
            "inputs": {"v": {}},
            "steps": [{"id": "a", "set": templates}],
            "outputs": {"all": "${{ steps.a.outputs }}"},
        });
        let project = Project::new(&process.to_string());
        let found = outputs(&project, &["--set", &format!("v={value}")]);
        for (name, text) in &expected {
            assert_eq!(&found["all"][name], text, "from {}", templates[name]);
        }
    });
}

#[test]
fn a_garbled_expression_is_an_error_and_never_a_crash() {
    let tokens: Vec<_> =
        "${{ }} { } ( ) [ ] ' \" \\ . , - ? : é 1 steps inputs a r' ''' //".split(' ').collect();
    each(0..64, |seed| {
        let rng = &mut Rng::with_seed(seed);
        let soup: String =
            (0..rng.usize(1..8)).map(|_| tokens[rng.usize(..tokens.len())]).collect();
        let step = json!({"id": "a", "set": {"it": format!("${{{{ {soup} }}}}")}});
        let run = Project::new(&json!({"steps": [step]}).to_string()).run(&[]);
        assert!(run.code <= 2, "{soup}: {run:?}");
        assert!(!run.stderr.contains("panicked"), "{soup}: {run:?}");
    });
}
