//! `for_each` and `repeat`: items, rounds, their checkpoints, and loops within loops.

mod checkpoints;
mod concurrency;
mod edited_lists;
mod for_each;
mod lists;
mod nesting;
mod repeat;
