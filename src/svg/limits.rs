//! Parsing XML, and refusing a small file that stands for a huge or deep one.

use std::collections::HashMap;

use simplecss::{AttributeOperator, PseudoClass, StyleSheet};
use usvg::roxmltree::{self, Document, Node, NodeId, ParsingOptions};

use super::unreadable;
use crate::text::MAX_BYTES;
use crate::{Error, Result};

/// Elements, and the texts and comments between them.
const MAX_NODES: u32 = 4_000_000;
/// What an element weighs beside its text.
const ELEMENT_BYTES: u64 = 128;
/// A short vertex of a path.
const VERTEX_BYTES: u64 = 8;
/// roxmltree's limit on the references that one reference may lead to.
const MAX_INNER_ENTITIES: u64 = 255;

pub(crate) fn parse(text: &str) -> Result<Document<'_>> {
    if entity_bytes(text) > MAX_BYTES {
        return Err(too_large("entities"));
    }
    let options = ParsingOptions { allow_dtd: true, nodes_limit: MAX_NODES, ..Default::default() };
    let xml = Document::parse_with_options(text, options).map_err(|error| explain(error.into()))?;
    let sheets = xml.descendants().filter(|node| node.has_tag_name("style")).flat_map(|node| node.children());
    let mut sheet = StyleSheet::new();
    sheets.filter_map(|node| node.text()).for_each(|text| sheet.parse_more(text));
    sheet.rules.retain(|rule| rule.declarations.iter().any(|it| link(it.name, it.value).is_some()));
    let ids = xml.descendants().rev().filter_map(|node| Some((node.attribute("id")?, node))).collect();
    Survey { ids, sheet, known: HashMap::new() }.measure(xml.root_element(), 0)?;
    Ok(xml)
}

pub(super) fn explain(error: usvg::Error) -> Error {
    match error {
        usvg::Error::ParsingFailed(roxmltree::Error::NodesLimitReached) => {
            unreadable("it is past the limit of a million elements, or of their nesting")
        }
        usvg::Error::ParsingFailed(error) => unreadable(error),
        _ => unreadable(error),
    }
}

fn too_large(cause: &str) -> Error {
    unreadable(format!("its {cause} expand it past the limit of {} MiB", MAX_BYTES >> 20))
}

/// The most that the entities can expand to.
fn entity_bytes(text: &str) -> u64 {
    let values = text.split("<!ENTITY").skip(1).filter_map(|rest| {
        let (quote, value) = rest[rest.find(['"', '\''])?..].split_at(1);
        value.split(quote).next()
    });
    let (longest, nests) = values
        .fold((0, false), |(longest, nests), value| (value.len().max(longest), nests || value.contains('&')));
    longest as u64 * text.matches('&').count() as u64 * if nests { MAX_INNER_ENTITIES } else { 1 }
}

/// The id that a property leads to, if that may hold elements.
fn link<'a>(property: &str, value: &'a str) -> Option<&'a str> {
    match property {
        "href" => value.trim().strip_prefix('#'),
        _ => value
            .split_once("url(")?
            .1
            .trim_start_matches([' ', '"', '\''])
            .strip_prefix('#')?
            .split([')', ' ', '"', '\''])
            .next(),
    }
}

/// An element with all that it holds and refers to.
#[derive(Clone, Copy, Default)]
struct Extent {
    bytes: u64,
    levels: u32,
}

struct Survey<'a, 'xml> {
    ids: HashMap<&'a str, Node<'a, 'xml>>,
    /// The rules that link to something.
    sheet: StyleSheet<'a>,
    /// Elements that have an id. One that is still being measured has no extent, which ends a cycle.
    known: HashMap<NodeId, Extent>,
}

impl<'a, 'xml> Survey<'a, 'xml> {
    fn measure(&mut self, node: Node<'a, 'xml>, depth: u32) -> Result<Extent> {
        let known = self.known.get(&node.id()).copied();
        if depth + known.unwrap_or_default().levels > usvg::DEFAULT_MAX_DEPTH {
            let line = node.document().text_pos_at(node.range().start).row;
            let most = usvg::DEFAULT_MAX_DEPTH;
            return Err(unreadable(format!(
                "elements and references nest past the limit of {most} on line {line}"
            )));
        }
        if let Some(known) = known {
            return Ok(known);
        }
        let has_id = node.has_attribute("id");
        self.known.extend(has_id.then(|| (node.id(), Extent::default())));

        let own = node.attributes().map(|attribute| attribute.value().len() as u64).sum::<u64>();
        let mut extent = Extent { bytes: ELEMENT_BYTES + own, levels: 0 };
        let add = |extent: &mut Extent, part: Extent, copies: u64| {
            extent.bytes = extent.bytes.saturating_add(part.bytes.saturating_mul(copies));
            extent.levels = extent.levels.max(part.levels + 1);
        };
        for child in node.children() {
            let text = Extent { bytes: child.text().map_or(0, str::len) as u64, levels: 0 };
            add(&mut extent, if child.is_element() { self.measure(child, depth + 1)? } else { text }, 1);
        }
        let vertices = extent.bytes / VERTEX_BYTES;
        for (property, target) in self.links(node) {
            let copies = match property {
                "marker" | "marker-mid" => vertices,
                _ => is_copied(target).into(),
            };
            add(&mut extent, self.measure(target, depth + 1)?, copies);
        }
        self.known.extend(has_id.then(|| (node.id(), extent)));
        // The root holds the file's own text, which has its limit already.
        let allowance = MAX_BYTES + node.document().input_text().len() as u64;
        if extent.bytes > allowance { Err(too_large("references")) } else { Ok(extent) }
    }

    fn links(&self, node: Node<'a, 'xml>) -> Vec<(&'a str, Node<'a, 'xml>)> {
        let style = node.attribute("style").filter(|style| style.contains("url(")).unwrap_or("");
        let rules = self.sheet.rules.iter().filter(|rule| rule.selector.matches(&Styled(node)));
        let styled = simplecss::DeclarationTokenizer::from(style)
            .chain(rules.flat_map(|rule| rule.declarations.clone()));
        let own = node.attributes().filter(|it| !matches!(it.name(), "style" | "d" | "points"));
        // A hyperlink draws nothing of its target.
        let own = own.filter(|it| it.name() != "href" || !node.has_tag_name("a"));
        let properties = own.map(|it| (it.name(), it.value())).chain(styled.map(|it| (it.name, it.value)));
        properties.filter_map(|(name, value)| Some((name, *self.ids.get(link(name, value)?)?))).collect()
    }
}

/// Whether usvg builds an element anew for each of its users.
fn is_copied(target: Node) -> bool {
    let is_relative = |units| target.attribute(units) == Some("objectBoundingBox");
    match target.tag_name().name() {
        "clipPath" => is_relative("clipPathUnits"),
        "mask" => target.attribute("maskUnits") != Some("userSpaceOnUse") || is_relative("maskContentUnits"),
        "linearGradient" | "radialGradient" | "pattern" | "filter" => false,
        _ => true,
    }
}

struct Styled<'a, 'xml>(Node<'a, 'xml>);

impl simplecss::Element for Styled<'_, '_> {
    fn parent_element(&self) -> Option<Self> {
        self.0.parent_element().map(Self)
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        self.0.prev_sibling_element().map(Self)
    }

    fn has_local_name(&self, name: &str) -> bool {
        self.0.tag_name().name() == name
    }

    fn attribute_matches(&self, name: &str, operator: AttributeOperator) -> bool {
        self.0.attribute(name).is_some_and(|value| operator.matches(value))
    }

    fn pseudo_class_matches(&self, class: PseudoClass) -> bool {
        class == PseudoClass::FirstChild && self.0.prev_sibling_element().is_none()
    }
}
