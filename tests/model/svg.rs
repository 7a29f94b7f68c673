//! The SVG reader draws what resvg draws, or names what it cannot.

use std::io::Write;

use skc::host::{Config, Image};
use skc::sim::Options;

use crate::common::{draw, error_from_resvg};

fn page(body: &str) -> String {
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 70" width="150" height="105">{body}</svg>"#
    )
}

fn picture(svg: &[u8]) -> skc::Result<Image> {
    draw(&skc::svg::read(svg)?, Some(300), Options::checked(), Config::default())
}

const STAR: &str = r#"d="M50 2 72 66 14 26 86 26 28 66""#;

#[test]
fn fills_strokes_opacity_and_transforms_agree_with_resvg() {
    let bodies = [
        format!(r#"<path {STAR} fill="teal"/>"#),
        format!(r#"<path {STAR} fill-rule="evenodd" fill-opacity=".5" transform="rotate(20 50 35) skewX(9)"/>"#),
        format!(r#"<path {STAR} fill="gold" stroke="navy" stroke-width="6" stroke-opacity=".6" stroke-linejoin="round"/>"#),
        format!(r#"<path {STAR} fill="gold" stroke="red" stroke-width="5" stroke-dasharray="9 4" paint-order="stroke"/>"#),
        r#"<g opacity=".5" transform="scale(2 1)"><circle cx="20" cy="30" r="25" fill="red" stroke="blue" stroke-width="9"/></g>"#.into(),
    ];
    let blank = picture(page("").as_bytes()).unwrap();
    for svg in bodies.map(|body| page(&body)) {
        let (mean, far_off) = error_from_resvg(svg.as_bytes(), &picture(svg.as_bytes()).unwrap());
        assert!(mean <= 0.5 && far_off <= 0.002, "{mean} {far_off}: {svg}");
        assert!(error_from_resvg(svg.as_bytes(), &blank).0 > 5.0);
    }
}

#[test]
fn what_is_not_drawn_is_an_error_that_names_it() {
    let square = r#"<rect width="9" height="9""#;
    let stops = r#"<stop stop-color="red"/><stop offset="1"/>"#;
    let cases = [
        (
            format!(r#"<linearGradient id="p">{stops}</linearGradient>{square} id="sky" fill="url(#p)"/>"#),
            r#""sky" uses a linear gradient"#,
        ),
        (
            format!(r#"<radialGradient id="p">{stops}</radialGradient>{square} stroke="url(#p)"/>"#),
            "a radial gradient",
        ),
        (
            format!(r#"<pattern id="p" width="1" height="1">{square}/></pattern>{square} fill="url(#p)"/>"#),
            "a pattern",
        ),
        (format!(r#"<clipPath id="c">{square}/></clipPath>{square} clip-path="url(#c)"/>"#), "a clip path"),
        (format!(r#"<mask id="m">{square} fill="white"/></mask>{square} mask="url(#m)"/>"#), "a mask"),
        (
            format!(
                r#"<filter id="f"><feGaussianBlur stdDeviation="1"/></filter>{square} filter="url(#f)"/>"#
            ),
            "a filter",
        ),
        (format!(r#"{square} style="mix-blend-mode:multiply"/>"#), "a blend mode"),
        (format!(r#"{square} shape-rendering="crispEdges"/>"#), "crisp edges"),
        ("\n\n<text y=\"9\"><tspan>Hello</tspan></text>".into(), "<text> on line 3 uses text"),
        (r#"<image href="photo.png" width="9" height="9"/>"#.into(), "image"),
        (r#"<path d="M0 0H1e7" stroke="red" stroke-dasharray="1"/>"#.into(), "a million dashes"),
        (r#"<foreignObject width="9" height="9"/>"#.into(), "foreign content"),
    ];
    for (body, expected) in cases {
        let error = picture(page(&body).as_bytes()).unwrap_err();
        assert!(
            matches!(error, skc::Error::Unsupported { .. }) && error.to_string().contains(expected),
            "{error}"
        );
    }
    picture(page(r#"<text> </text><g style="fill:red; display: none"><text>Hidden</text></g>"#).as_bytes())
        .unwrap();
}

#[test]
fn a_file_as_editors_save_it_gives_the_same_picture() {
    let clean = page(&format!("\n<title>Étoile</title>\n<path {STAR}/>\n"));
    let mut gzipped = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzipped.write_all(clean.as_bytes()).unwrap();
    let doctype = r#"<?xml version="1.0"?><!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN" "svg11.dtd">"#;
    let windows = format!("\u{feff}{doctype}\r\n{}", clean.replace('\n', "\r\n"));
    for saved in [gzipped.finish().unwrap(), windows.into_bytes()] {
        assert_eq!(picture(&saved).unwrap(), picture(clean.as_bytes()).unwrap());
    }
}
