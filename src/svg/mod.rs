//! Reading SVG through usvg. What skc does not draw is an error that names it.

mod convert;
mod dropped;

use usvg::roxmltree::{Document, ParsingOptions};
use usvg::{ImageHrefResolver, Options, Resolvers, Tree};

use crate::{Drawing, Error, Result};

/// Reads an SVG file's bytes, gzipped or not. It never opens another file.
pub fn read(bytes: &[u8]) -> Result<Drawing> {
    let invalid = |error: &dyn std::fmt::Display| Error::Invalid(format!("not a readable SVG: {error}"));
    let text = crate::text::decode(bytes).map_err(|error| invalid(&error))?;
    let xml = Document::parse_with_options(&text, ParsingOptions { allow_dtd: true, ..Default::default() });
    let xml = xml.map_err(|error| invalid(&error))?;
    dropped::refuse(&xml)?;
    #[allow(clippy::field_reassign_with_default, reason = "another crate may turn on usvg's field for fonts")]
    let resolvers = {
        let mut resolvers = Resolvers::default();
        resolvers.image_href = ImageHrefResolver {
            resolve_data: Box::new(|_, _, _, _| None),
            resolve_string: Box::new(|_, _, _| None),
        };
        resolvers
    };
    let tree = Tree::from_xmltree(&xml, &Options::default(), &resolvers).map_err(|error| invalid(&error))?;
    convert::drawing(&tree)
}
