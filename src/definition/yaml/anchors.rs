//! Finds an anchor that is defined twice. The parser would give its aliases another anchor's value.

use std::collections::BTreeMap;

use crate::expr::Mistake;

/// Each costs a parse. A file with more such look-alikes in its scripts is taken at its word.
const MOST_PROBES: usize = 32;

pub fn redefined(source: &str) -> Vec<(usize, Mistake)> {
    let in_name = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    let mut places: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (at, _) in source.match_indices('&') {
        let name = source[at + 1..].split(|c| !in_name(c)).next().unwrap_or_default();
        if !name.is_empty() && source[..at].ends_with([' ', '\n', '[', '{', ',']) {
            places.entry(name).or_default().push(at);
        }
    }
    places.retain(|name, places| places.len() > 1 && source.contains(&format!("*{name}")));
    let candidates =
        places.iter().flat_map(|(name, places)| places.iter().map(move |at| (name, *at)));
    let anchors: Vec<_> =
        candidates.take(MOST_PROBES).filter(|(_, at)| is_anchor(source, *at)).collect();
    let again = anchors.windows(2).filter(|pair| pair[0].0 == pair[1].0).map(|pair| pair[1]);
    let mistake = |name| {
        Mistake::new(
            format!("the anchor `&{name}` is defined twice"),
            "give each a name of its own",
        )
    };
    again.map(|(name, at)| (at, mistake(name))).collect()
}

/// Only the parser can tell an anchor from the same characters in a script: an alias in its place,
/// to a name that no file has, is an error only where it is not text.
fn is_anchor(source: &str, at: usize) -> bool {
    let probe = [&source[..at], "*no-such-anchor "].concat();
    let parsed = serde_yaml::from_str::<serde::de::IgnoredAny>(&probe);
    parsed.is_err_and(|error| error.to_string().contains("unknown anchor"))
}
