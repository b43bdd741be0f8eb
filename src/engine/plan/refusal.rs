//! Why a restart must not go ahead unasked.

use crate::record::Key;

#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    Unrestartable(Key),
    /// A handler that does not say what it undoes has run, over finished work that starts at
    /// `from`.
    MaybeUndone {
        handler: Key,
        from: Vec<Key>,
    },
    /// `by` is the edit or input that changes what the finished step does.
    Changed {
        step: Key,
        by: String,
    },
    Removed(Key),
    /// The walk found that the loop's new list replaces items that are done.
    Relisted(Key),
    NewBefore {
        step: Key,
        finished: Key,
    },
    NewInside {
        step: Key,
        finished: Key,
    },
}

impl Refusal {
    pub fn step(&self) -> &Key {
        match self {
            Self::Unrestartable(step)
            | Self::Removed(step)
            | Self::Relisted(step)
            | Self::NewInside { step, .. } => step,
            Self::MaybeUndone { handler: step, .. }
            | Self::Changed { step, .. }
            | Self::NewBefore { step, .. } => step,
        }
    }

    /// The steps that `--from` must name for this to be no matter.
    pub fn redo(&self) -> &[Key] {
        match self {
            Self::MaybeUndone { from, .. } => from,
            Self::Changed { step, .. }
            | Self::NewBefore { step, .. }
            | Self::Relisted(step)
            | Self::NewInside { step, .. } => std::slice::from_ref(step),
            Self::Unrestartable(_) | Self::Removed(_) => &[],
        }
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let step = self.step().path();
        match self {
            Self::Unrestartable(_) => {
                write!(f, "{step} has started, and is not safe to repeat (`restartable: false`)")
            }
            Self::MaybeUndone { .. } => write!(
                f,
                "{step} has run and has no `undoes`, so it may have undone finished steps"
            ),
            Self::Changed { by, .. } if step.is_empty() => {
                write!(f, "the process has finished, and {by}")
            }
            Self::Changed { by, .. } => write!(f, "{step} has finished, and {by}"),
            Self::Relisted(_) => write!(
                f,
                "the new list of {step} replaces finished items, so their work may be repeated"
            ),
            Self::Removed(_) => {
                write!(f, "{step} has done work, and the file no longer has that step")
            }
            Self::NewInside { finished, .. } if *finished == Key::root() => {
                write!(f, "{step} is new, and the process's steps have finished")
            }
            Self::NewInside { finished, .. } => {
                write!(f, "{step} is new, and stands in {}, which has finished", finished.path())
            }
            Self::NewBefore { finished, .. } => {
                write!(f, "{step} is new, and comes before {}, which has finished", finished.path())
            }
        }
    }
}
