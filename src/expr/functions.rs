//! The CEL environment: its own functions, and the five that flowrun adds.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use cel::{Context, Env, ExecutionError, Value};

use super::parse_json;
use super::value::{from_cel, to_cel};
use crate::record::limits;

pub const OWN: [&str; 5] = ["lines", "from_json", "to_json", "glob", "range"];

/// Put around whatever a macro goes through, since CEL takes the keys of a map in any order.
pub const IN_ORDER: &str = "@in_order";

/// Keeps nested macros over long lists from holding up the runner for minutes.
const MOST_ITERATIONS: u64 = 20_000_000;

pub static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    for extension in [cel::extensions::strings, cel::extensions::lists] {
        env.add_extension(extension).expect("CEL's extensions fit its own library");
    }
    super::operators::declare(&mut env).expect("the operators have names of their own");
    env.set_options(cel::RuntimeOptions::default().with_max_iterations(MOST_ITERATIONS));
    Arc::new(env)
});

thread_local! {
    pub static ROOT: Context<'static, 'static> = root().expect("flowrun's functions have names of their own");
}

fn root() -> Result<Context<'static, 'static>, cel::DeclarationError> {
    let mut context = Context::with_env(ENV.clone());
    context.add_function("lines", lines)?;
    context.add_function("from_json", from_json)?;
    context.add_function("to_json", to_json)?;
    context.add_function("glob", glob)?;
    context.add_function("range", range)?;
    context.add_function(IN_ORDER, in_order)?;
    Ok(context)
}

type Answer = Result<Value, ExecutionError>;

fn in_order(value: Value) -> Answer {
    let Value::Map(map) = &value else { return Ok(value) };
    let mut keys: Vec<_> = map.map.keys().collect();
    keys.sort();
    Ok(keys.into())
}

fn lines(text: Arc<String>) -> Answer {
    if text.lines().nth(limits::ITEMS.most).is_some() {
        return Err(too_many("lines"));
    }
    // A `stdout` has lost its last LF, but not the CR before that.
    let lines = text.split_terminator('\n').map(|line| line.strip_suffix('\r').unwrap_or(line));
    Ok(lines.collect::<Vec<_>>().into())
}

fn from_json(text: Arc<String>) -> Answer {
    let parsed = parse_json(&text).map_err(|error| {
        ExecutionError::function_error("from_json", format!("the text is not JSON: {error}"))
    })?;
    Ok(to_cel(&parsed))
}

fn to_json(value: Value) -> Answer {
    let json = from_cel(&value).map_err(|why| ExecutionError::function_error("to_json", why))?;
    Ok(json.to_string().into())
}

/// `dir` is passed by flowrun, not by the user. Matches are relative if the pattern is.
fn glob(pattern: Arc<String>, dir: Arc<String>) -> Answer {
    let found = super::glob::paths(&pattern, Path::new(&*dir))
        .map_err(|why| ExecutionError::function_error("glob", why))?;
    if found.len() > limits::ITEMS.most {
        return Err(too_many("glob"));
    }
    Ok(found.into())
}

fn range(count: i64) -> Answer {
    if count > limits::ITEMS.most as i64 {
        return Err(too_many("range"));
    }
    Ok((0..count).collect::<Vec<_>>().into())
}

pub fn is_past_limit(error: &ExecutionError) -> bool {
    matches!(error, ExecutionError::FunctionError { function, .. } if *error == too_many(function))
}

fn too_many(function: &str) -> ExecutionError {
    ExecutionError::function_error(function, format!("the list is past {}", limits::ITEMS))
}
