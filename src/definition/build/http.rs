//! The request of an `http` step.

use super::Builder;
use crate::definition::yaml::Yaml;
use crate::definition::{Body, Http, keys};
use crate::expr::{Piece, Template};

impl Builder<'_> {
    pub(super) fn http(&mut self, yaml: &Yaml) -> Option<Http> {
        let keys = self.keys(yaml, keys::HTTP)?;
        for key in keys::HTTP {
            let rival = key.excludes.iter().find(|rival| keys.has(rival));
            if let (Some(entry), Some(rival)) = (keys.entry(key.name), rival) {
                let message = format!("`{rival}` and `{}` cannot both be given", key.name);
                self.report(entry.at, message, "keep one");
            }
        }
        let status = |text: &str| {
            let status = text.parse().ok().filter(|status| (100..600).contains(status));
            status.ok_or_else(|| format!("`{text}` is not a status, from 100 to 599"))
        };
        let json = self.get(keys, "json", Self::dynamic).map(Body::Json);
        let form = self.get(keys, "form", Self::fields).map(Body::Form);
        Some(Http {
            method: self.get(keys, "method", Self::template),
            query: self.get(keys, "query", Self::fields).unwrap_or_default(),
            headers: self.get(keys, "headers", Self::texts).unwrap_or_default(),
            body: self.get(keys, "body", Self::template).map(Body::Text).or(json).or(form),
            ok_status: self.get(keys, "ok_status", |this, yaml| {
                this.list(yaml, |this, yaml| this.parsed(yaml, status))
            }),
            url: self.get(keys, "url", Self::url)?,
        })
    }

    fn url(&mut self, yaml: &Yaml) -> Option<Template> {
        let url = self.template(yaml)?;
        let may_be_web = url.0.first().is_some_and(|piece| match piece {
            Piece::Text(start) => start.to_lowercase().starts_with("http"),
            Piece::Value(_) => true,
        });
        if !may_be_web {
            self.report(yaml.at, "this is not a web address", "start it with https:// or http://");
        }
        Some(url)
    }
}
