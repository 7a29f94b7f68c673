//! Elements that usvg, built without fonts or images, would leave out with no sign.

use usvg::roxmltree::{Document, Node};

use crate::{Error, Result};

const SVG: &str = "http://www.w3.org/2000/svg";

pub(super) fn refuse(xml: &Document) -> Result<()> {
    match xml.descendants().find_map(|node| Some((node, feature_of(node)?)).filter(|_| !is_hidden(node))) {
        Some((node, feature)) => {
            let (name, line) = (node.tag_name().name(), xml.text_pos_at(node.range().start).row);
            Err(Error::Unsupported { feature, element: format!("the <{name}> on line {line}") })
        }
        None => Ok(()),
    }
}

fn feature_of(node: Node) -> Option<&'static str> {
    let has_letters = || {
        node.descendants().any(|node| {
            node.has_tag_name("tref")
                || node.is_text() && node.text().is_some_and(|text| !text.trim().is_empty())
        })
    };
    match node.tag_name().name() {
        _ if node.tag_name().namespace().is_some_and(|namespace| namespace != SVG) => None,
        "text" if has_letters() => Some("text"),
        "image" => Some("an embedded or linked image"),
        // In a switch it is one choice among several, and usvg takes another.
        "foreignObject" if !node.parent().is_some_and(|parent| parent.has_tag_name("switch")) => {
            Some("foreign content")
        }
        _ => None,
    }
}

fn is_hidden(node: Node) -> bool {
    let hides = |declaration: &str| declaration.split(':').map(str::trim).eq(["display", "none"]);
    node.ancestors().any(|node| {
        node.has_tag_name("metadata")
            || node.attribute("display") == Some("none")
            || node.attribute("style").is_some_and(|style| style.split(';').any(hides))
    })
}
