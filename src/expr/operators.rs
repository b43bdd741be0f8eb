//! The operators in which flowrun departs from CEL.
//!
//! CEL calls values of different types unequal, so `'0' != 0` would hold without a word. Here that
//! is an error. And CEL refuses `10 * 1.2`, though JSON gives no say in whether a price is an int.

use cel::common::ast::operators::{ADD, DIVIDE, EQUALS, IN, MULTIPLY, NOT_EQUALS, SUBSTRACT};
use cel::common::functions::Function;
use cel::common::types::{CelBool, CelDouble, CelInt, CelList, CelMap, CelUInt, DYN_TYPE, Kind};
use cel::common::value::{CowVal, Val};
use cel::{DeclarationError, Env, ExecutionError};

use super::value::Unreadable;

/// Put before an operator's name, it names the function that takes the operator's place.
pub const PREFIX: char = '@';

const REPLACED: [(&str, Function); 7] = [
    (EQUALS, |args| equal(&*args[0], &*args[1]).map(flag)),
    (NOT_EQUALS, |args| equal(&*args[0], &*args[1]).map(|is_equal| flag(!is_equal))),
    (IN, |args| contains(&*args[1], &*args[0]).map(flag)),
    (ADD, |args| calculate("add", args, |a, b| Some(a.as_adder()?.add(b).map(CowVal::into_owned)))),
    (SUBSTRACT, |args| {
        calculate("subtract", args, |a, b| Some(a.as_subtractor()?.sub(b).map(CowVal::into_owned)))
    }),
    (MULTIPLY, |args| {
        calculate("multiply", args, |a, b| Some(a.as_multiplier()?.mul(b).map(CowVal::into_owned)))
    }),
    (DIVIDE, |args| {
        calculate("divide", args, |a, b| Some(a.as_divider()?.div(b).map(CowVal::into_owned)))
    }),
];

pub const CONVERT: &str =
    "convert with int(), double() or string(); what a program outputs is text";

pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    REPLACED.into_iter().try_for_each(|(operator, function)| {
        let name = format!("{PREFIX}{operator}");
        env.add_overload(&name, &name, vec![DYN_TYPE, DYN_TYPE], function)
    })
}

/// The function to call in place of this operator.
pub fn replacement(operator: &str) -> Option<String> {
    REPLACED.iter().any(|(own, _)| *own == operator).then(|| format!("{PREFIX}{operator}"))
}

fn flag<'b, 'v>(holds: bool) -> CowVal<'b, 'v> {
    CowVal::owned(CelBool::from(holds))
}

fn error(message: String) -> ExecutionError {
    ExecutionError::function_error(&PREFIX.to_string(), message)
}

/// What a single value is, in words.
fn scalar(value: &dyn Val) -> Option<&'static str> {
    match value.get_type().kind() {
        Kind::String => Some("text"),
        Kind::Boolean => Some("a boolean"),
        Kind::Int | Kind::UInt | Kind::Double => Some("a number"),
        _ => None,
    }
}

fn equal(left: &dyn Val, right: &dyn Val) -> Result<bool, ExecutionError> {
    check_comparable(left, right).map(|()| left.equals(right))
}

fn check_comparable(left: &dyn Val, right: &dyn Val) -> Result<(), ExecutionError> {
    if Unreadable::is(left) || Unreadable::is(right) {
        return Err(error("cannot compare bytes that are not UTF-8".into()));
    }
    if let Some((left, right)) = scalar(left).zip(scalar(right))
        && left != right
    {
        return Err(error(format!("cannot compare {left} with {right}; {CONVERT}")));
    }
    if let (Some(left), Some(right)) =
        (left.downcast_ref::<CelList>(), right.downcast_ref::<CelList>())
    {
        let mut pairs = left.inner().iter().zip(right.inner());
        return pairs.try_for_each(|(left, right)| check_comparable(&**left, &**right));
    }
    if let (Some(left), Some(right)) =
        (left.downcast_ref::<CelMap>(), right.downcast_ref::<CelMap>())
    {
        let pairs = left.inner().iter().map(|(key, field)| (field, right.inner().get(key)));
        let mut pairs = pairs.filter_map(|(left, right)| Some((left, right?)));
        return pairs.try_for_each(|(left, right)| check_comparable(&**left, &**right));
    }
    Ok(())
}

/// A list or map may mix types, so it is enough that the value can be compared with one member.
fn contains(whole: &dyn Val, value: &dyn Val) -> Result<bool, ExecutionError> {
    let Some(container) = whole.as_container() else {
        let found = whole.get_type().name();
        return Err(error(format!("`in` takes a list or a map, not {found}; try a.contains(b)")));
    };
    if container.contains(value)? {
        return Ok(true);
    }
    let mut members = whole.as_iterable().expect("lists and maps can be gone through").iter();
    let mut clash = None;
    while let Some(member) = members.next() {
        match check_comparable(value, member) {
            Ok(()) if member.get_type().kind() == Kind::NullType => {}
            Ok(()) => return Ok(false),
            Err(error) => clash = Some(error),
        }
    }
    clash.map_or(Ok(false), Err)
}

type Calculated<'v> = Option<Result<Box<dyn Val + 'v>, ExecutionError>>;

/// Beside a float, an int becomes a float too.
fn calculate<'b, 'v>(
    verb: &str,
    mut args: Vec<CowVal<'b, 'v>>,
    apply: impl Fn(&(dyn Val + 'v), &(dyn Val + 'v)) -> Calculated<'v>,
) -> Result<CowVal<'b, 'v>, ExecutionError> {
    if args.iter().any(|arg| arg.downcast_ref::<CelDouble>().is_some()) {
        for arg in &mut args {
            let signed = arg.downcast_ref::<CelInt>().map(|whole| *whole.inner() as f64);
            let unsigned = arg.downcast_ref::<CelUInt>().map(|whole| *whole.inner() as f64);
            if let Some(float) = signed.or(unsigned) {
                *arg = CowVal::owned(CelDouble::from(float));
            }
        }
    }
    match apply(&*args[0], &*args[1]) {
        None | Some(Err(ExecutionError::UnsupportedBinaryOperator(..))) => {
            let [left, right] = [0, 1].map(|at| args[at].get_type().name());
            Err(error(format!("cannot {verb} {left} and {right}; {CONVERT}")))
        }
        Some(result) => result.map(CowVal::Owned),
    }
}
