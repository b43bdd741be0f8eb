//! `for_each` and `repeat`: items, rounds, their checkpoints, and loops within loops.

mod checkpoints;
mod concurrency;
mod for_each;
mod nesting;
mod repeat;
