//! Naming what skc does not draw, and finding its element in the file.

use usvg::roxmltree::{Document, Node};

use crate::Error;

const SVG: &str = "http://www.w3.org/2000/svg";

/// Each feature that was left out, with the first element that uses it and the number of others.
pub(super) struct Omissions<'a> {
    xml: &'a Document<'a>,
    found: Vec<(&'static str, String, usize)>,
}

impl<'a> Omissions<'a> {
    /// Starts with what usvg leaves out with no sign.
    pub fn in_document(xml: &'a Document<'a>) -> Self {
        let mut omissions = Self { xml, found: Vec::new() };
        // In a switch it is one choice among several, and usvg takes another.
        let is_a_choice = |node: &Node| node.parent().is_some_and(|parent| parent.has_tag_name("switch"));
        for node in xml
            .descendants()
            .filter(|node| is_a(node, "foreignObject") && !is_a_choice(node) && !is_hidden(node))
        {
            omissions.note("foreign content", "", |other| *other == node);
        }
        // usvg takes a quoted reference to a filter for no filter.
        let is_quoted = |value: &str| value.starts_with("url('") || value.starts_with("url(\"");
        for node in
            xml.descendants().filter(|node| values_of(node, "filter").any(is_quoted) && !is_hidden(node))
        {
            omissions.note("a filter", "", |other| *other == node);
        }
        omissions
    }

    /// Notes a feature of the element with this id or, if it has none, of the first that `looks_like` it.
    pub fn note(&mut self, feature: &'static str, id: &str, looks_like: impl Fn(&Node) -> bool) {
        if let Some((.., others)) = self.found.iter_mut().find(|(known, ..)| *known == feature) {
            return *others += 1;
        }
        let by_id = self.xml.descendants().find(|node| !id.is_empty() && node.attribute("id") == Some(id));
        let element =
            by_id.or_else(|| self.xml.descendants().find(|node| looks_like(node) && !is_hidden(node)));
        let describe = |node: Node| {
            let id = node.attribute("id").map_or(String::new(), |id| format!(" {id:?}"));
            format!(
                "the <{}>{id} on line {}",
                node.tag_name().name(),
                self.xml.text_pos_at(node.range().start).row
            )
        };
        self.found.push((feature, element.map_or("an element".into(), describe), 0));
    }

    /// Notes a feature of an element with this tag.
    pub fn note_tag(&mut self, feature: &'static str, id: &str, tag: &str) {
        self.note(feature, id, |node| is_a(node, tag));
    }

    /// Notes a feature of an element that refers to a definition, or else has a property for it.
    pub fn note_user(&mut self, feature: &'static str, id: &str, definition: &str, property: &str) {
        let reference = format!("#{definition}");
        let refers =
            |text: &str| text.split(&reference).skip(1).any(|rest| rest.starts_with([')', '"', '\'', ' ']));
        let is_user = |node: &Node| node.attributes().any(|attribute| refers(attribute.value()));
        let is_first = self.found.iter().all(|(known, ..)| *known != feature);
        if is_first && self.xml.descendants().any(|node| is_user(&node)) {
            return self.note(feature, id, is_user);
        }
        self.note(feature, id, |node| {
            node.attribute("id") == Some(definition) || values_of(node, property).next().is_some()
        });
    }

    pub fn into_errors(self) -> Vec<Error> {
        let error = |(feature, first, others)| {
            let element = if others == 0 { first } else { format!("{first} (and {others} more)") };
            Error::Unsupported { feature, element }
        };
        self.found.into_iter().map(error).collect()
    }
}

fn is_a(node: &Node, tag: &str) -> bool {
    node.has_tag_name(tag) && node.tag_name().namespace().is_none_or(|namespace| namespace == SVG)
}

/// A property's values in an element's own attribute and style.
fn values_of<'a>(node: &Node<'a, '_>, property: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
    let declarations =
        node.attribute("style").unwrap_or("").split(';').filter_map(|part| part.split_once(':'));
    let styled = declarations.filter(move |(name, _)| name.trim() == property).map(|(_, value)| value);
    node.attribute(property).into_iter().chain(styled).map(str::trim)
}

fn is_hidden(node: &Node) -> bool {
    node.ancestors()
        .any(|node| node.has_tag_name("metadata") || values_of(&node, "display").any(|value| value == "none"))
}
