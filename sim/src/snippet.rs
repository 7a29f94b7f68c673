//! A finding as text, with its lines of source.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::{Actor, Finding, Site};

impl Site {
    /// The bytes of the name at this site.
    fn span_in(&self, source: &str) -> Option<std::ops::Range<usize>> {
        let line = source.split_inclusive('\n').nth((self.line as usize).checked_sub(1)?)?;
        let start = line.as_ptr().addr() - source.as_ptr().addr()
            + line.char_indices().nth(self.column.saturating_sub(1) as usize)?.0;
        Some(start..start + source[start..].find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(0))
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}, work-group {:?}, subgroup {}, lane {}",
            self.kernel, self.work_group, self.subgroup, self.lane
        )
    }
}

impl Finding {
    /// The whole report. `source_of` supplies the text of a site's file, where it can.
    pub fn render(&self, source_of: impl Fn(&Site) -> Option<String>) -> String {
        let own =
            (format!("{}, active mask {:#x}", self.at, self.mask), self.at.site, AnnotationKind::Primary);
        let others = self.related.iter().map(|other| {
            (format!("{}: {}", other.role, other.actor), other.actor.site, AnnotationKind::Context)
        });
        let parties: Vec<_> = [own]
            .into_iter()
            .chain(others)
            .map(|party| (party.1.as_ref().and_then(&source_of), party))
            .collect();

        let mut group = Group::with_title(Level::ERROR.primary_title(&self.message).id(self.kind.name()));
        for (source, (label, site, kind)) in &parties {
            let shown = site
                .zip(source.as_deref())
                .and_then(|(site, source)| Some((site, source, site.span_in(source)?)));
            group = match (shown, site) {
                (Some((site, source, span)), _) => group.element(
                    Snippet::source(source).path(site.file).annotation(kind.span(span).label(label)),
                ),
                (None, Some(site)) => group
                    .element(Origin::path(site.file).line(site.line as usize))
                    .element(Level::NOTE.message(label)),
                (None, None) => group.element(Level::NOTE.message(label)),
            };
        }
        let field =
            self.place.as_ref().and_then(|place| Some(format!("{place} is {}", place.field.as_ref()?)));
        let count = (self.count > 1).then(|| format!("it happened {} times here", self.count));
        let notes = field.into_iter().chain(count).map(|note| Level::NOTE.message(note));
        Renderer::plain().term_width(160).render(&[group.elements(notes)])
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.render(Site::read_source))
    }
}
