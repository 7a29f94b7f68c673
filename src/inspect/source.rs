//! The source behind a site, even far from the checkout.

use skc_sim::Site;

/// The text of a site's file.
pub fn source_of(site: &Site) -> Option<String> {
    skc_kernels::port_source(site.file).map(String::from).or_else(|| site.read_source())
}

/// The text of its line.
pub fn line_of(site: &Site) -> Option<String> {
    Some(source_of(site)?.lines().nth(site.line.checked_sub(1)? as usize)?.trim().into())
}
