//! A variable's value gets into a result only if the preview would name that variable.
#![no_main]

mod no_account;

use std::sync::LazyLock;

use mcpgate_config::{Client, Context, Expander, profile};

/// The value of `A`, which nothing else in the context holds.
const MARKER: &str = "\u{10ffff}";

static CONTEXT: LazyLock<Context> = LazyLock::new(|| {
    let variables = [("HOME".into(), "/h".into()), ("A".into(), MARKER.into())];
    Context::new(variables.into(), "/".as_ref()).expect("a context")
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let expander = Expander {
        context: &CONTEXT,
        project: Some("/p".as_ref()),
    };
    for client in Client::ALL {
        let rules = profile(*client).dialect().entries;
        for notation in [rules.arguments, rules.values, rules.address] {
            if let Ok(expanded) = expander.expand_as(notation, text)
                && expanded.text.contains(MARKER)
                && !text.contains(MARKER)
            {
                assert!(Expander::variables_in(notation.syntax, text).contains(&"A".into()));
            }
        }
    }
    assert!(Expander::literal(text).len() <= text.len());
});
