//! Where moments fall on a timeline. A long stretch in which nothing ran is squeezed, or a night's
//! wait for an operator would leave nothing of the work around it.

use crate::record::Time;

/// In microseconds. A shorter lull is never squeezed.
const LONG: i64 = 5_000_000;
/// The percentage of the width that one squeezed lull takes, and that all of them take at most.
const LULL: f64 = 8.0;
const LULLS: f64 = 40.0;

pub type Span = (Time, Time);

pub struct Scale {
    /// Moments with their percentages, both rising. Between two of them time is even.
    marks: Vec<(Time, f64)>,
    pub whole: Span,
    pub lulls: Vec<Span>,
}

fn length((from, to): &Span) -> i64 {
    to.0 - from.0
}

impl Scale {
    /// `busy` lies within `whole`.
    pub fn new(whole: Span, mut busy: Vec<Span>) -> Self {
        busy.sort();
        let (mut lulls, mut reached) = (Vec::new(), whole.0);
        for (from, to) in busy.into_iter().chain([(whole.1, whole.1)]) {
            lulls.extend((from > reached).then_some((reached, from)));
            reached = reached.max(to);
        }
        let rest = |lulls: &[Span]| length(&whole) - lulls.iter().map(length).sum::<i64>();
        let worked = rest(&lulls);
        lulls.retain(|lull| worked > 0 && length(lull) > worked.max(LONG));
        let each = LULL.min(LULLS / lulls.len() as f64);
        let rate = (100.0 - each * lulls.len() as f64) / rest(&lulls).max(1) as f64;
        let mut marks = vec![(whole.0, 0.0)];
        for &(from, to) in &lulls {
            let (last, share) = marks[marks.len() - 1];
            let share = share + length(&(last, from)) as f64 * rate;
            marks.extend([(from, share), (to, share + each)]);
        }
        marks.push((whole.1, 100.0));
        Self { marks, whole, lulls }
    }

    fn at(&self, time: Time) -> f64 {
        let next = self.marks.partition_point(|mark| mark.0 < time).clamp(1, self.marks.len() - 1);
        let ((from, low), (to, high)) = (self.marks[next - 1], self.marks[next]);
        let share = length(&(from, time)) as f64 / length(&(from, to)).max(1) as f64;
        low + (high - low) * share.clamp(0.0, 1.0)
    }

    /// Its left edge and width in percent, wide enough to be seen.
    pub fn place(&self, (from, to): Span) -> (f64, f64) {
        let width = (self.at(to) - self.at(from)).max(0.6);
        (self.at(from).min(100.0 - width), width)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(from: i64, to: i64) -> Span {
        (Time(from * 1_000_000), Time(to * 1_000_000))
    }

    #[test]
    fn a_long_lull_is_squeezed_and_a_short_one_is_not() {
        for (second, place) in
            [(seconds(30, 40), (75.0, 25.0)), (seconds(9990, 10_000), (54.0, 46.0))]
        {
            let (left, width) =
                Scale::new((Time(0), second.1), vec![second, seconds(0, 10)]).place(second);
            assert_eq!((left.round(), width.round()), place);
        }
    }

    #[test]
    fn an_instant_is_visible_and_inside() {
        for whole in [seconds(5, 5), seconds(0, 5)] {
            let (left, width) = Scale::new(whole, Vec::new()).place(seconds(5, 5));
            assert!(left >= 0.0 && width > 0.0 && left + width <= 100.0);
        }
    }
}
