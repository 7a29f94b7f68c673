//! Traces of format 1, which every release must open whole. They are never recorded again.

use std::fs::File;

use skc::traces::{Cursor, Record};

use crate::common::golden;

/// Its records, and a sum over every word that a launch left in its buffers.
fn digest(name: &str) -> (u32, u32) {
    let mut cursor = Cursor::new(File::open(golden(name)).unwrap()).unwrap();
    let (mut records, mut sum) = (0, 0u32);
    while let Some(record) = cursor.advance().unwrap() {
        records += 1;
        if let Record::Launch(launch) = record {
            let words = launch.buffers().flat_map(|(_, buffer)| cursor.memory().get(buffer));
            sum = words.fold(sum, |sum, &word| sum.wrapping_mul(31).wrapping_add(word));
        }
    }
    assert!(cursor.is_complete());
    (records, sum)
}

#[test]
fn every_record_means_what_it_did() {
    assert_eq!(
        ["format-1/drawing.skct", "format-1/family.skct"].map(digest),
        [(123, 3_510_175_043), (14, 4_160_753_445)]
    );
}

#[test]
fn a_drawing_is_listed_and_shown() {
    let trace = golden("format-1/drawing.skct");
    let listing = skc!("trace", "list", trace, "--json").expect(0, "").json();
    let launches = listing["launches"].as_array().unwrap();
    assert!(listing["complete"] == true && launches.len() == 20);
    assert!(launches[11]["kernel"] == "prefix" && launches[11]["words_changed"] == 160);
    assert!(launches[19]["blocks_freed"] == 7 && launches[19]["blocks_in_use"] == 0);
    for launch in 0..launches.len() {
        skc!("trace", "show", trace, format!("--launch={launch}")).expect(0, ", after:");
    }
}

#[test]
fn a_users_launch_with_children_replays_from_its_own_module() {
    let trace = golden("format-1/family.skct");
    skc!("trace", "show", trace, "--launch=0")
        .expect(0, "family_block_invoke over 4")
        .expect(0, "0x40200000");
    skc!("replay", trace, "--device=model", "--recorded-source").expect(0, "1 identical");
}
