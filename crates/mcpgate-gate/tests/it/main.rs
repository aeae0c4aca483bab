//! Tests of the gate as a library.
#![expect(
    clippy::unwrap_used,
    reason = "the support code fails a test by panicking"
)]

mod admin;
mod cache;
mod command;
mod dialects;
mod digest;
mod local_rules;
mod workspace;

#[test]
fn an_admission_cannot_be_built_cloned_deserialised_or_used_twice() {
    trybuild::TestCases::new().compile_fail("tests/forgeries/*.rs");
}
