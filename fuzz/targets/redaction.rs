//! A view is bounded, has no control character, and means what the arguments mean unless it says otherwise.
#![no_main]

use mcpgate_broker::{CallView, MAX_VIEW_BYTES, Room, View};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let fitted = CallView::of(text).fit(Room {
        columns: 60,
        rows: 12,
    });
    assert!(fitted.lines.len() <= 12);
    for line in fitted.lines.iter().map(ToString::to_string) {
        assert!(line.chars().count() <= 60 && !line.contains(char::is_control));
    }

    let whole = CallView::whole(text, 60);
    assert!(!whole.redacted && !whole.cut);
    for line in whole.lines.iter().map(ToString::to_string) {
        assert!(line.chars().count() <= 60 && !line.contains(char::is_control));
    }

    let view = View::of(text);
    assert!(view.text.len() <= MAX_VIEW_BYTES);
    assert!(!view.text.contains(|c: char| c.is_control() && c != '\n'));
    if !view.redacted
        && !view.cut
        && let Ok(arguments) = serde_json::from_str::<Value>(text)
    {
        let shown = serde_json::from_str::<Value>(&view.text).ok();
        assert_eq!(shown, Some(arguments));
    }
});
