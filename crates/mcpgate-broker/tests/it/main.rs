//! Tests of the broker as a library.

mod administrator;
mod arguments;
mod call_view;
mod matchers;
mod model;
mod places;
mod policy;
mod redaction;
mod under;
mod view;

#[test]
fn a_permit_cannot_be_built_cloned_deserialised_or_used_twice() {
    trybuild::TestCases::new().compile_fail("tests/forgeries/*.rs");
}
