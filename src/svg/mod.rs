//! Reading SVG through usvg. What skc does not draw is an error that names it, unless it is skipped.

mod convert;
mod fonts;
mod limits;
mod paint;
mod unsupported;

use usvg::{ImageHrefResolver, ImageKind, Options, Resolvers, Tree};

use crate::{Drawing, Error, Result};
pub(crate) use limits::parse;
use unsupported::Omissions;

/// Reads an SVG file's bytes, gzipped or not. It opens no other file, but for the system's fonts if
/// there is text.
pub fn read(bytes: &[u8]) -> Result<Drawing> {
    let (drawing, skipped) = read_skipping(bytes)?;
    skipped.into_iter().next().map_or(Ok(drawing), Err)
}

/// The same without what skc does not draw: an element loses its filter, its pattern, or all of
/// itself. Returns an [`Error::Unsupported`] for each feature that was skipped.
pub fn read_skipping(bytes: &[u8]) -> Result<(Drawing, Vec<Error>)> {
    let text = crate::text::decode(bytes).map_err(unreadable)?;
    let xml = parse(&text)?;

    let image_href = ImageHrefResolver {
        resolve_data: Box::new(|_, _, _, _| blank_image()),
        resolve_string: Box::new(|_, _, _| blank_image()),
    };
    let fonts = fonts::Fonts::default();
    let tree = Tree::from_xmltree(&xml, &Options::default(), &Resolvers { image_href, font: &fonts });
    let mut omissions = Omissions::in_document(&xml);
    let drawing = convert::drawing(&tree.map_err(limits::explain)?, &mut omissions);
    if fonts.were_missing() {
        omissions.note_tag("text with no installed font", "", "text");
    }
    Ok((drawing, omissions.into_errors()))
}

fn unreadable(reason: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("not a readable SVG: {reason}"))
}

/// Stands for every image, which usvg would otherwise leave out with no sign.
fn blank_image() -> Option<ImageKind> {
    let blank = r#"<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>"#;
    Tree::from_str(blank, &Options::default(), &Resolvers::default()).ok().map(ImageKind::SVG)
}
