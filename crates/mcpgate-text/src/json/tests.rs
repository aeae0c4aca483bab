//! The one-pass scanner against serde_json and `check`: both must accept the same texts, and split them alike.

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::Value;

use super::{Keys, MAX_DEPTH, Message, Object, arguments::find_fault, check, quoted, scan, text};

/// The members with their values as written, and the assurance.
fn shown(object: &Object<'_>) -> String {
    format!("{object:?}")
}

fn assert_read_alike(json: &str) {
    let is_unambiguous = find_fault(json).is_ok();
    assert_eq!(scan::is_unambiguous_object(json), is_unambiguous, "{json}");

    let object = serde_json::from_str::<Object<'_>>(json).ok();
    let shallow = object.filter(|_| check(json, Keys::Any).is_ok());
    let scanned = scan::object(json).map(Object::of_members);
    assert_eq!(
        scanned.as_ref().map(shown),
        shallow.as_ref().map(shown),
        "{json}"
    );

    let parts = |message: Message<'_>| {
        (
            format!("{:?}", message.envelope()),
            shown(&message.into_params()),
        )
    };
    for rule in [Keys::Unique, Keys::Any] {
        let expected = Message::parse(json).ok().and_then(|mut message| {
            message.check(rule).ok()?;
            (!message.envelope().has_unsplit_params).then_some(message)
        });
        assert_eq!(
            Message::scan(json, rule).map(parts),
            expected.map(parts),
            "{json}"
        );
    }
}

/// Tries `value` alone, and in each place that the scanner reads in its own way.
fn assert_read_alike_anywhere(value: &str) {
    assert_eq!(
        text(value).map(String::from),
        serde_json::from_str(value).ok()
    );
    assert_read_alike(value);
    assert_read_alike(&format!(r#"{{"a":{value}}}"#));
    assert_read_alike(&format!(r#"{{"params":{value},"id":1}}"#));
    assert_read_alike(&format!(
        r#"{{"params":{{"a":[{value},{{"b":{value}}}]}}}}"#
    ));
}

const KEYS: &[&str] = &[
    "",
    "a",
    r"\u0061",
    "b",
    "abc",
    "axc",
    "id",
    r"\u0069d",
    "result",
    "params",
    r"p\u0061rams",
    "é",
    r"\u00E9",
    "/",
    r"\/",
    "😀",
    r"\ud83d\ude00",
    r"\ud83d",
    r"\ude00",
    r#"\""#,
    r"\\",
];
const BLANKS: &[&str] = &["", "", "", "", "", "", " ", "\t ", "\n", "\r"];
const SCALARS: &[&str] = &[
    "null",
    "true",
    "false",
    "0",
    "-0",
    "10",
    "-1.50",
    "1e999",
    "0.0E-0",
    "2e+1",
    "123456789012345678901234567890",
    r#""""#,
    r#""a""#,
    r#""\ud800""#,
    r#""\b\f\n\r\t\/\\\"""#,
    r#""{\"a\":[,]}é""#,
];
const DAMAGE: &[&str] = &[
    "", "\"", "\\", "{", "}", "[", "]", ",", ":", "0", "1", "e", ".", "-", "+", "u", " ", "\n",
    "\0", "\u{c}", "\u{1f}", "\u{7f}", "\u{a0}", "\u{feff}",
];

fn documents() -> impl Strategy<Value = String> {
    let pick = prop::sample::select::<&str>;
    let long_string = (0..200_usize, 0..90_usize).prop_map(|(before, after)| {
        quoted(&format!("{}\n{}", "x".repeat(before), "é".repeat(after)))
    });
    let leaf = prop_oneof![9 => pick(SCALARS).prop_map(String::from), 1 => long_string];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        let item = (pick(BLANKS), inner, pick(BLANKS))
            .prop_map(|(before, value, after)| format!("{before}{value}{after}"));
        let member = (pick(BLANKS), pick(KEYS), pick(BLANKS), item.clone())
            .prop_map(|(before, key, after, value)| format!(r#"{before}"{key}"{after}:{value}"#));
        prop_oneof![
            2 => prop::collection::vec(member, 0..5).prop_map(|all| format!("{{{}}}", all.join(","))),
            1 => prop::collection::vec(item, 0..4).prop_map(super::list),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn whole_and_damaged_documents_are_read_alike(
        document in documents(),
        at in any::<Index>(),
        removed in 0..2_usize,
        damage in prop::sample::select(DAMAGE),
    ) {
        assert_read_alike_anywhere(&document);
        let start = document.floor_char_boundary(at.index(document.len() + 1));
        let end = document.ceil_char_boundary(start + removed);
        assert_read_alike_anywhere(&[&document[..start], damage, &document[end..]].concat());
        assert_read_alike(&document[..start]);
    }
}

#[test]
fn every_pair_of_keys_is_read_alike() {
    for first in KEYS {
        for second in KEYS {
            assert_read_alike_anywhere(&format!(
                r#"{{"{first}":{{"{second}":1}},"{second}":null}}"#
            ));
        }
    }
}

#[test]
fn every_short_number_is_read_alike() {
    let mut numbers = vec![String::new()];
    for _ in 0..5 {
        let longer = |start| "-+01.e".chars().map(move |next| format!("{start}{next}"));
        numbers = numbers.into_iter().flat_map(longer).collect();
        for number in &numbers {
            assert_read_alike(&format!(r#"{{"a":{number}}}"#));
        }
    }
}

#[test]
fn every_character_is_read_alike_at_each_place_in_a_step_or_block() {
    for character in (0..=u8::MAX).map(char::from) {
        for escape in [format!(r"\{character}"), format!(r"\u00{character}0")] {
            assert_read_alike_anywhere(&format!(r#""{escape}""#));
        }
        assert_read_alike_anywhere(&format!("{character}{{}}{character}"));
        for before in (0..33).chain([143, 144, 160, 176, 207, 208, 271, 272, 290, 299, 300]) {
            let inside = format!(
                "{}{character}{}",
                "x".repeat(before),
                "x".repeat(300 - before)
            );
            assert_read_alike(&format!(r#"{{"a":"{inside}"}}"#));
            assert_eq!(quoted(&inside), Value::from(inside).to_string());
        }
    }
}

#[test]
fn a_special_character_is_found_at_each_place_in_a_text_of_each_length() {
    for length in 0..230 {
        let plain = "x".repeat(length);
        assert_eq!(quoted(&plain), format!(r#""{plain}""#));
        for at in 0..length {
            let inside = format!("{}\n{}", &plain[..at], &plain[at + 1..]);
            assert_eq!(quoted(&inside), Value::from(inside.as_str()).to_string());
            assert_eq!(text(&format!(r#""{inside}""#)), None);
        }
    }
}

#[test]
fn nesting_around_the_limit_is_read_alike() {
    for depth in (MAX_DEPTH - 6..MAX_DEPTH + 2).chain([20_000]) {
        for (open, close) in [("[", "]"), (r#"{"a":"#, "}")] {
            for core in ["1", "[]", "{}"] {
                assert_read_alike_anywhere(
                    &[&open.repeat(depth), core, &close.repeat(depth)].concat(),
                );
            }
        }
    }
}

#[test]
fn a_duplicate_is_found_among_very_many_keys() {
    let members: String = (0..50_000)
        .map(|number| format!(r#""k{number}":0,"#))
        .collect();
    assert!(scan::is_unambiguous_object(&format!(
        r#"{{{members}"k":0}}"#
    )));
    assert!(!scan::is_unambiguous_object(&format!(
        r#"{{{members}"\u006b7":0}}"#
    )));
}
