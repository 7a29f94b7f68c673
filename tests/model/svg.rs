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

#[track_caller]
fn assert_like_resvg(bodies: impl IntoIterator<Item = String>) {
    let blank = picture(page("").as_bytes()).unwrap();
    for svg in bodies.into_iter().map(|body| page(&body)) {
        let (mean, far_off) = error_from_resvg(svg.as_bytes(), &picture(svg.as_bytes()).unwrap());
        assert!(mean <= 0.5 && far_off <= 0.002, "{mean} {far_off}: {svg}");
        assert!(error_from_resvg(svg.as_bytes(), &blank).0 > 5.0);
    }
}

#[test]
fn fills_strokes_opacity_and_transforms_agree_with_resvg() {
    assert_like_resvg([
        format!(r#"<path {STAR} fill="teal"/>"#),
        format!(r#"<path {STAR} fill-rule="evenodd" fill-opacity=".5" transform="rotate(20 50 35) skewX(9)"/>"#),
        format!(r#"<path {STAR} fill="gold" stroke="navy" stroke-width="6" stroke-opacity=".6" stroke-linejoin="round"/>"#),
        format!(r#"<path {STAR} fill="gold" stroke="red" stroke-width="5" stroke-dasharray="9 4" paint-order="stroke"/>"#),
        r#"<g opacity=".5" transform="scale(2 1)"><circle cx="20" cy="30" r="25" fill="red" stroke="blue" stroke-width="9"/></g>"#.into(),
        // Only the miter's tip is on the page.
        r#"<path d="M-99 20-9 35-99 50" fill="none" stroke="red" stroke-width="25" stroke-miterlimit="9"/>"#.into(),
        format!(r#"<marker id="m" markerWidth="9" markerHeight="9"><circle r="10" fill="red"/><circle r="5"/></marker><path {STAR} fill="tan" marker-mid="url(#m)"/>"#),
    ]);
}

/// A page that uses every command that SVG needs.
const SAMPLER: &str = include_str!("../common/sampler.svg");

#[test]
fn gradients_clips_masks_and_blend_modes_agree_with_resvg() {
    let image =
        draw(&skc::svg::read(SAMPLER.as_bytes()).unwrap(), Some(900), Options::checked(), Config::default())
            .unwrap();
    let (mean, far_off) = error_from_resvg(SAMPLER.as_bytes(), &image);
    assert!(mean <= 0.6 && far_off <= 0.001, "{mean} {far_off}");
}

#[test]
fn a_rectangular_clip_is_right_however_it_meets_the_pixels() {
    let both =
        format!(r#"<rect width="100" height="70" fill="red"/><path {STAR} stroke="blue" stroke-width="9"/>"#);
    let clipped = |rect: &str, content: &str| {
        format!(r#"<clipPath id="c"><rect {rect}/></clipPath><g clip-path="url(#c)">{content}</g>"#)
    };
    let rects = [
        r#"x="20" y="10" width="50" height="40""#,
        r#"x="20.25" y="10.5" width="50" height="40""#,
        r#"x="-9" y="-9" width="200" height="200""#,
        r#"x="20" y="10" width="50" height="40" transform="rotate(9)""#,
    ];
    assert_like_resvg(
        rects.into_iter().flat_map(|rect| [clipped(rect, &both), clipped(rect, &format!("<path {STAR}/>"))]),
    );

    // The red is hidden, and must not show along the clip's border.
    let hidden = clipped(
        rects[1],
        r#"<rect width="100" height="70" fill="red"/><rect width="100" height="70" fill="blue"/>"#,
    );
    assert!(picture(page(&hidden).as_bytes()).unwrap().pixels().iter().all(|pixel| pixel[0] == 0));
}

#[test]
fn any_number_of_siblings_can_blend_and_a_chain_of_lone_groups_has_no_depth() {
    let bar = |at: u32| {
        format!(
            r##"<rect x="{}" width="40" height="70" fill="#010001" style="mix-blend-mode:plus-lighter"/>"##,
            at % 2 * 9
        )
    };
    let bars = picture(
        page(&format!(r#"<rect width="99" height="70"/>{}"#, String::from_iter((0..400).map(bar))))
            .as_bytes(),
    )
    .unwrap();
    assert_eq!([bars.pixel(3, 3), bars.pixel(60, 3)], [[200, 0, 200, 255], [255, 0, 255, 255]]);

    let nested = |depth, each: &str| {
        let svg = page(
            &[
                format!(r#"<g opacity=".999">{each}"#).repeat(depth),
                format!("<path {STAR}/>"),
                "</g>".repeat(depth),
            ]
            .concat(),
        );
        std::thread::Builder::new()
            .stack_size(8 << 20)
            .spawn(move || picture(svg.as_bytes()))
            .unwrap()
            .join()
            .unwrap()
    };
    assert_eq!(nested(500, "").unwrap().pixel(150, 100)[3], (255.0 * 0.999f64.powi(500)).round() as u8);
    let corner = r#"<rect width="2" height="2"/>"#;
    assert_eq!(nested(256, corner).unwrap().pixel(150, 100)[3], (255.0 * 0.999f64.powi(256)).round() as u8);
    assert!(nested(257, corner).unwrap_err().to_string().contains("at most 256 deep"));
}

#[test]
fn masks_that_multiply_beyond_the_limit_are_refused() {
    let mask = |level: u32| {
        let user = format!(r#"<rect width="99" height="70" fill="white" mask="url(#m{})"/>"#, level + 1);
        format!(r#"<mask id="m{level}" maskUnits="userSpaceOnUse">{}</mask>"#, user.repeat(10))
    };
    let svg = page(&format!(r#"{}<path {STAR} mask="url(#m0)"/>"#, String::from_iter((0..9).map(mask))));
    assert!(
        picture(svg.as_bytes()).unwrap_err().to_string().contains("masks and clip paths come to more than")
    );
}

#[test]
fn a_crisp_line_is_never_grey_doubled_or_lost() {
    for (y, width) in [(10.0, 1.0 / 3.0), (10.1, 1.0 / 3.0), (10.0, 0.05), (10.5, 0.05)] {
        let line = format!(
            r#"<path d="M0 {y}H100" stroke="black" stroke-width="{width}" shape-rendering="crispEdges"/>"#
        );
        let image = picture(page(&line).as_bytes()).unwrap();
        assert_eq!(
            Vec::from_iter((0..image.height()).map(|y| image.pixel(99, y)[3]).filter(|&alpha| alpha > 0)),
            [255],
            "{line}"
        );
    }
}

/// Which of the two happens depends on the machine's fonts.
#[test]
fn text_is_drawn_in_an_installed_font_or_refused_by_name() {
    let svg = page(
        r#"<text x="9" y="50" font-size="50" font-family="No Such Font, sans-serif" fill="red">Hi</text>"#,
    );
    let mut fonts = resvg::usvg::fontdb::Database::new();
    fonts.load_system_fonts();
    match picture(svg.as_bytes()) {
        Ok(image) => {
            assert!(image.pixels().iter().filter(|&&pixel| pixel == [255, 0, 0, 255]).count() > 1000)
        }
        Err(error) => assert!(
            fonts.is_empty()
                && error.to_string().contains("<text> on line 1 uses text with no installed font")
        ),
    }
}

#[test]
fn what_is_not_drawn_is_an_error_that_names_it_and_can_be_skipped() {
    let square = r#"<rect width="9" height="9""#;
    let blur = r#"<filter id="f"><feGaussianBlur stdDeviation="1"/></filter>"#;
    let cases = [
        (
            format!(
                "<pattern id=\"p\" width=\"1\" height=\"1\">{square}/></pattern>\n{square} fill=\"url(#p)\"/>"
            ),
            "the <rect> on line 2 uses a pattern",
            false,
        ),
        (
            format!(r#"{blur}{square} id="sky" filter="url(#f)"/>"#),
            r#"the <rect> "sky" on line 1 uses a filter"#,
            true,
        ),
        (
            format!("{blur}\n\n<g style=\"filter:url(#f)\">{square}/></g>"),
            "the <g> on line 3 uses a filter",
            true,
        ),
        (format!("{blur}{square} style=\"filter: url('#f')\"/>"), "the <rect> on line 1 uses a filter", true),
        (format!("\n{square} filter=\"blur(2)\"/>"), "the <rect> on line 2 uses a filter", true),
        (
            r#"<image href="photo.png" width="9" height="9"/>"#.repeat(3),
            "the <image> on line 1 (and 2 more) uses an embedded",
            false,
        ),
        (
            r#"<path d="M0 0H1e7" stroke="red" stroke-dasharray="1"/>"#.into(),
            "the <path> on line 1 uses more than a million dashes",
            false,
        ),
        (
            r#"<foreignObject width="9" height="9"/>"#.into(),
            "the <foreignObject> on line 1 uses foreign content",
            false,
        ),
    ];
    for (body, expected, keeps_square) in cases {
        let svg = page(&format!("{body}<path {STAR}/>"));
        let error = picture(svg.as_bytes()).unwrap_err();
        assert!(
            matches!(error, skc::Error::Unsupported { .. }) && error.to_string().contains(expected),
            "{error}"
        );
        let (rest, skipped) = skc::svg::read_skipping(svg.as_bytes()).unwrap();
        let plain =
            page(&format!("{}<path {STAR}/>", format!("{square}/>").repeat(usize::from(keeps_square))));
        assert_eq!(skipped.len(), 1);
        assert_eq!(
            draw(&rest, Some(300), Options::checked(), Config::default()).unwrap(),
            picture(plain.as_bytes()).unwrap()
        );
    }
    let unused =
        r#"<defs><image href="a.png"/></defs><g style="fill:red; display: none"><image href="a.png"/></g>"#;
    picture(page(&format!("{blur}{unused}")).as_bytes()).unwrap();
}

#[test]
fn the_command_skips_what_it_does_not_draw_only_when_asked() {
    let folder = tempfile::TempDir::new().unwrap();
    let (svg, png) = (folder.path().join("photo.svg"), folder.path().join("photo.png"));
    std::fs::write(&svg, page(&format!(r#"<image href="a.png" width="9" height="9"/><path {STAR}/>"#)))
        .unwrap();
    skc!("render", svg, "-o", png).expect(2, "--skip-unsupported draws the rest");
    assert!(!png.exists());
    skc!("render", svg, "-o", png, "--skip-unsupported").expect(0, "skipped: the <image> on line 1");
    assert!(png.exists());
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
