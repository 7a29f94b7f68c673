//! Small files that stand for too much. Each is refused by name, within 2 GB.

use std::io::Write;

use flate2::write::GzEncoder;

use crate::common::Folder;

const RECT: &str = r#"<rect width="9" height="9"/>"#;
const CAP: &str = "ulimit -v 2000000";

fn page(body: &str) -> String {
    format!(r#"<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20">{body}</svg>"#)
}

/// So many of a text, in which `{this}` counts from 0 and `{next}` from 1.
fn chain(links: u32, link: &str) -> String {
    (0..links)
        .map(|at| link.replace("{this}", &at.to_string()).replace("{next}", &(at + 1).to_string()))
        .collect()
}

#[track_caller]
fn render(svg: impl AsRef<[u8]>, status: i32, text: &str) {
    Folder::new()
        .with("a.svg", svg)
        .sh(&format!("{CAP}; skc render a.svg -o a.png --threads 1"))
        .expect(status, text);
}

#[test]
fn references_may_not_multiply_a_drawing_without_end() {
    let uses = chain(6, &format!(r#"<g id="a{{this}}">{}</g>"#, r##"<use href="#a{next}"/>"##.repeat(10)));
    let path = format!(r#"<path id="a6" d="M0 0{}"/>"#, "L1 9L9 1".repeat(1000));
    let marked = format!(r#"<path d="M0 0{}" style="marker-mid: url(#a{{next}})"/>"#, "L1 1L0 1".repeat(10));
    let markers = chain(9, &format!(r#"<marker id="a{{this}}">{marked}</marker>"#));
    let masked = r#"<rect width="9" height="9" fill="white" mask="url(#a{next})"/>"#.repeat(10);
    for body in [uses + &path, markers, chain(9, &format!(r#"<mask id="a{{this}}">{masked}</mask>"#))] {
        render(page(&body), 2, "its references expand it past the limit");
    }
}

#[test]
fn nesting_is_limited_through_elements_attributes_and_style_sheets() {
    let clips = |links, more| chain(links, &format!(r#"<clipPath id="a{{this}}" {more}>{RECT}</clipPath>"#));
    let (linked, user) =
        (r#"clip-path="url(#a{next})""#, r#"<rect width="9" height="9" clip-path="url(#a0)"/>"#);
    let sheet = format!("<style>{}</style>", chain(2000, "#a{this} { clip-path: url(#a{next}) }"));
    for body in ["<g>".repeat(5000) + &"</g>".repeat(5000), clips(50_000, linked), sheet + &clips(2000, "")] {
        render(page(&(body + user)), 2, "nest past the limit of 1024");
    }
    render(page(&(clips(100, linked) + user)), 0, "20 by 20");
}

#[test]
fn entities_may_stand_for_styles_but_not_for_gigabytes() {
    let with = |value: &str, body: &str| format!(r#"<!DOCTYPE svg [<!ENTITY e "{value}">]>{}"#, page(body));
    render(with("fill:red", &r#"<rect style="&e;" width="9" height="9"/>"#.repeat(1000)), 0, "20 by 20");
    render(with(&"a".repeat(100_000), &"&e;".repeat(100_000)), 2, "its entities expand it past the limit");
}

#[test]
fn elements_and_dashes_are_counted() {
    render(page(&"<g/>".repeat(5_000_000)), 2, "a million elements");
    let dashed = r#"<path d="M0 0H400000" stroke="red" stroke-dasharray=".5"/>"#;
    render(page(&dashed.repeat(100)), 2, "dashes beyond the four million");
}

#[test]
fn a_text_is_limited_before_and_after_decompression() {
    let mut member = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    member.write_all(&vec![b' '; 1 << 20]).unwrap();
    let folder = Folder::new().with("a.gz", member.finish().unwrap().repeat(600));
    for line in ["render a.gz -o a.png", "render /dev/zero -o a.png", "run a.gz", "run /dev/zero"] {
        folder.sh(&format!("{CAP}; skc {line}")).expect(2, "longer than the limit of 512 MiB");
    }
}

#[test]
fn running_out_of_memory_is_an_error() {
    let folder = Folder::new();
    for line in ["render -o a.png", "crosscheck --device model"] {
        folder.sh(&format!("ulimit -v 500000; TMPDIR=. skc {line} --width 16000")).expect(2, "out of memory");
    }
    assert_eq!(folder.names(), [""; 0]);
}

/// To open the pipe would block, until the timeout gives another status.
#[test]
fn an_svg_opens_no_file_that_it_names() {
    let body = r#"<style>@import url(pipe); @font-face { font-family: x; src: url(pipe) }</style>
        <image width="9" height="9" href="pipe"/><use href="pipe#a"/><filter id="f"><feImage href="pipe"/></filter>
        <text font-family="x" y="9" filter="url(#f)" fill="url(pipe#a)">a</text>"#;
    let folder = Folder::new()
        .with("a.svg", format!(r#"<?xml-stylesheet href="pipe"?><!DOCTYPE svg SYSTEM "pipe">{}"#, page(body)))
        .with("b.svg", format!(r#"<!DOCTYPE svg [<!ENTITY e SYSTEM "pipe">]>{}"#, page("&e;")));
    folder
        .sh("mkfifo pipe; timeout 100 skc render a.svg -o a.png --skip-unsupported")
        .expect(0, "linked image");
    folder.sh("timeout 100 skc render b.svg -o b.png").expect(2, "unknown entity");
}
