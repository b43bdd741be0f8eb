//! Two passes through serde_yaml. The first finds the tree's shape; the second asks again for the
//! scalars that came as numbers or booleans, since only then does the parser give their text.

use std::fmt;

use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error, IgnoredAny, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};

use super::{Data, Entry, Mistakes, Yaml, hints};
use crate::record::limits;

/// The parser reads all of a file before it shows the first node, which takes much memory if there
/// are millions and much time if they nest by the thousand. These are the starts of the file that
/// are tried first, to refuse such a one while that is still cheap.
fn suspect_starts(source: &str) -> impl Iterator<Item = usize> {
    let mut depth = 0usize;
    let deep = source.bytes().position(|byte| {
        depth = match byte {
            b'[' | b'{' => depth + 1,
            b']' | b'}' => depth.saturating_sub(1),
            _ => depth,
        };
        depth > 2000
    });
    deep.into_iter().chain([2_200_000, 6_000_000]).filter(|length| *length < source.len())
}

pub fn read(source: &str, mistakes: &mut Mistakes) -> Result<Yaml, serde_yaml::Error> {
    for length in suspect_starts(source) {
        let start = Survey::new(&source[..source.floor_char_boundary(length)]).document();
        if let Some(error) = start.err().filter(|error| hints::limit_passed(error).is_some()) {
            return Err(error);
        }
    }
    let mut survey = Survey::new(source);
    let (position, mut tree) = survey.document()?;
    mistakes.append(&mut survey.tags);
    if survey.has_plain {
        let mut documents = serde_yaml::Deserializer::from_str(source);
        let document = documents.nth(position).expect("the first pass saw it");
        Fill(&mut tree, source).deserialize(document)?;
    }
    Ok(tree)
}

/// Where `text` is, if the parser lent it from the source.
fn offset(source: &str, text: &str) -> Option<usize> {
    let offset = text.as_ptr().addr().checked_sub(source.as_ptr().addr())?;
    (offset <= source.len()).then_some(offset)
}

struct Survey<'s> {
    source: &'s str,
    /// The last offset that is known.
    at: usize,
    nodes: usize,
    bytes: usize,
    has_plain: bool,
    tags: Mistakes,
}

impl<'s> Survey<'s> {
    fn new(source: &'s str) -> Self {
        Self { source, at: 0, nodes: 0, bytes: 0, has_plain: false, tags: Vec::new() }
    }

    /// The one document that is not empty, and its position among all.
    fn document(&mut self) -> Result<(usize, Yaml), serde_yaml::Error> {
        let mut found = None;
        for (position, document) in serde_yaml::Deserializer::from_str(self.source).enumerate() {
            let tree = (&mut *self).deserialize(document)?;
            match (&tree.data, &found) {
                (Data::Plain(_), _) => {}
                (_, None) => found = Some((position, tree)),
                (_, Some(_)) => self.tags.push((tree.at, hints::second_document())),
            }
        }
        let data = Data::Plain(String::new());
        self.has_plain &= found.is_some();
        Ok(found.unwrap_or((0, Yaml { at: 0, data, is_cut: false })))
    }

    fn count<E: Error>(&mut self, text: &str) -> Result<(), E> {
        self.at = offset(self.source, text).unwrap_or(self.at);
        self.nodes += 1;
        self.bytes += text.len();
        let passed = [(self.nodes, limits::NODES), (self.bytes, limits::EXPANDED)];
        match passed.iter().find(|(size, limit)| *size > limit.most) {
            Some((_, limit)) => Err(E::custom(limit)),
            None => Ok(()),
        }
    }

    fn node<E: Error>(&mut self, at: Option<usize>, data: Data) -> Result<Yaml, E> {
        self.count("")?;
        let at = at.unwrap_or(self.at);
        Ok(Yaml { at, data, is_cut: false })
    }

    fn plain<E: Error>(&mut self) -> Result<Yaml, E> {
        self.has_plain = true;
        self.node(None, Data::Plain(String::new()))
    }
}

impl<'de> DeserializeSeed<'de> for &mut Survey<'_> {
    type Value = Yaml;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Yaml, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! plain_scalars {
    ($($method:ident($($kind:ty)?)),*) => {$(
        fn $method<E: Error>(self $(, _: $kind)?) -> Result<Yaml, E> {
            self.plain()
        }
    )*};
}

impl<'de> Visitor<'de> for &mut Survey<'_> {
    type Value = Yaml;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("YAML")
    }

    plain_scalars! {
        visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128),
        visit_f64(f64), visit_unit(), visit_none()
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Yaml, E> {
        self.count(text)?;
        let data = Data::Text(text.into());
        let after = offset(self.source, text).and_then(|at| self.source.get(at + text.len()..));
        let is_cut =
            after.is_some_and(|after| after.trim_start_matches([' ', '\t']).starts_with('#'));
        Ok(Yaml { at: self.at, data, is_cut })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Yaml, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(&mut *self)? {
            items.push(item);
        }
        self.node(items.first().map(|item| item.at), Data::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Yaml, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, at)) = map.next_key_seed(Scalar(self.source))? {
            self.count(&key)?;
            self.at = at.unwrap_or(self.at);
            let at = self.at;
            let value = map.next_value_seed(&mut *self)?;
            entries.push(Entry { key, at, value });
        }
        entries.shrink_to_fit();
        self.node(entries.first().map(|entry| entry.at), Data::Map(entries))
    }

    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<Yaml, A::Error> {
        let (tag, value) = tagged.variant::<String>()?;
        let tag = format!("!{}", tag.trim_start_matches('!'));
        self.tags.push((self.at, hints::tag(&tag)));
        let mut yaml = value.newtype_variant_seed(self)?;
        // `!inputs.dry` is a negation. Check what was meant, and not the nothing that follows it.
        if let Some(rest) = yaml.text()
            && tag.contains(['.', '('])
        {
            yaml.data = Data::Text(format!("{tag} {rest}"));
        }
        Ok(yaml)
    }
}

/// A scalar's text as typed, and its offset.
struct Scalar<'s>(&'s str);

impl<'de> DeserializeSeed<'de> for Scalar<'_> {
    type Value = (String, Option<usize>);

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Scalar<'_> {
    type Value = (String, Option<usize>);

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a plain key")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok((text.into(), offset(self.0, text)))
    }
}

struct Fill<'t, 's>(&'t mut Yaml, &'s str);

impl<'de> DeserializeSeed<'de> for Fill<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match &mut self.0.data {
            Data::Text(_) => deserializer.deserialize_ignored_any(IgnoredAny).map(drop),
            Data::Plain(text) => {
                let at;
                (*text, at) = Scalar(self.1).deserialize(deserializer)?;
                self.0.at = at.filter(|_| !text.is_empty()).unwrap_or(self.0.at);
                Ok(())
            }
            Data::List(_) => deserializer.deserialize_seq(self),
            Data::Map(_) => deserializer.deserialize_map(self),
        }
    }
}

impl<'de> Visitor<'de> for Fill<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("what the first pass found")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        if let Data::List(items) = &mut self.0.data {
            for item in items {
                list.next_element_seed(Fill(item, self.1))?;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        if let Data::Map(entries) = &mut self.0.data {
            for entry in entries {
                map.next_key::<IgnoredAny>()?;
                map.next_value_seed(Fill(&mut entry.value, self.1))?;
            }
        }
        Ok(())
    }
}
