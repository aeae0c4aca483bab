//! JSON with comments, and TOML, parsed into one kind of value.

use std::path::Path;

use jsonc_parser::{CollectOptions, ParseOptions, ast, common::Ranged};
use serde_json::{Map, Number, Value};

use crate::{
    error::{MAX_DEPTH, Position, ReadCause, ReadError},
    nesting::replace_deep_values,
    surrogates::replace_lone_surrogates,
};

/// What editors accept in a `.jsonc` file, and no more.
pub const OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// The byte order mark that some editors put at the start of a file.
pub const BOM: &str = "\u{feff}";

/// What is wrong at a byte offset.
struct Fault {
    offset: usize,
    cause: ReadCause,
}

impl Fault {
    fn at(offset: usize, cause: ReadCause) -> Self {
        Self { offset, cause }
    }
}

/// Where a duplicate key, a number out of range or deep nesting is a fault.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Strictness {
    Everywhere,
    /// At the top two levels, where edits are made, and under any key that is about servers.
    AroundServers,
}

impl Strictness {
    fn applies_at(self, depth: usize) -> bool {
        self == Self::Everywhere || depth <= 2
    }

    fn under(self, key: &str) -> Self {
        if self == Self::AroundServers && is_about_servers(key) {
            Self::Everywhere
        } else {
            self
        }
    }
}

/// Whether servers, or a switch for them, can stand under `key` in a client's settings.
pub fn is_about_servers(key: &str) -> bool {
    key == "servers" || key.starts_with("mcp") || key.ends_with("McpServers")
}

/// Whether `key` is about servers, or is any other of a client's settings for MCP.
pub fn is_about_mcp(key: &str) -> bool {
    is_about_servers(key) || key.contains("Mcp")
}

/// Parses `text` as the object that `file` holds, in the syntax that the file's name implies.
///
/// Half a character, such as `\ud83d`, becomes U+FFFD, as it does when a client passes it to a process.
pub fn parse(file: &Path, text: &str) -> Result<Map<String, Value>, ReadError> {
    parse_with(file, text, Strictness::Everywhere)
}

/// Like [`parse`], for a file of the user's in which a client keeps other things beside its servers.
///
/// Among those, the last of two equal keys counts, and a value that cannot be held becomes null.
pub fn parse_settings(file: &Path, text: &str) -> Result<Map<String, Value>, ReadError> {
    parse_with(file, text, Strictness::AroundServers)
}

fn parse_with(
    file: &Path,
    text: &str,
    strictness: Strictness,
) -> Result<Map<String, Value>, ReadError> {
    let text = text.strip_prefix(BOM).unwrap_or(text);
    let is_toml = file
        .extension()
        .is_some_and(|extension| extension == "toml");
    let parsed = if is_toml {
        parse_toml(text)
    } else {
        parse_jsonc(text, strictness)
    };
    let fault = match parsed {
        Ok(Value::Object(object)) => return Ok(object),
        Ok(_) => Fault::at(0, ReadCause::NotAnObject),
        Err(fault) => fault,
    };
    Err(ReadError {
        file: file.into(),
        position: Some(position_of(fault.offset, text)),
        cause: fault.cause,
    })
}

fn position_of(offset: usize, text: &str) -> Position {
    let before = &text[..text.floor_char_boundary(offset)];
    Position {
        line: before.matches('\n').count() + 1,
        column: before.chars().rev().take_while(|c| *c != '\n').count() + 1,
    }
}

fn parse_toml(text: &str) -> Result<Value, Fault> {
    let table: toml::Table = toml::from_str(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        Fault::at(offset, ReadCause::Syntax(error.message().into()))
    })?;
    serde_json::to_value(table).map_err(|error| Fault::at(0, ReadCause::Syntax(error.to_string())))
}

fn parse_jsonc(text: &str, strictness: Strictness) -> Result<Value, Fault> {
    // Each replacement is as long as what it replaces, so a fault's offset holds in the file too.
    let text = replace_lone_surrogates(text, |_| r"\ufffd".into());
    let text = replace_deep_values(&text, |value| format!("[{}]", " ".repeat(value.len() - 2)));
    let parsed = jsonc_parser::parse_to_ast(&text, &CollectOptions::default(), &OPTIONS).map_err(
        |error| {
            Fault::at(
                error.range().start,
                ReadCause::Syntax(error.kind().to_string()),
            )
        },
    )?;
    match parsed.value {
        Some(value) => convert(value, 1, strictness),
        None => Ok(Value::Object(Map::new())),
    }
}

fn convert(node: ast::Value<'_>, depth: usize, strictness: Strictness) -> Result<Value, Fault> {
    let offset = node.start();
    let cannot_hold = |cause| match strictness {
        Strictness::Everywhere => Err(Fault::at(offset, cause)),
        Strictness::AroundServers => Ok(Value::Null),
    };
    match node {
        ast::Value::Object(_) | ast::Value::Array(_) if depth > MAX_DEPTH => {
            cannot_hold(ReadCause::TooDeep)
        }
        ast::Value::Object(object) => {
            let mut members = Map::new();
            for property in object.properties {
                let key_offset = property.start();
                let key = property.name.into_string();
                if members.contains_key(&key) && strictness.applies_at(depth) {
                    return Err(Fault::at(key_offset, ReadCause::DuplicateKey(key)));
                }
                let value = convert(property.value, depth + 1, strictness.under(&key))?;
                members.insert(key, value);
            }
            Ok(Value::Object(members))
        }
        ast::Value::Array(array) => array
            .elements
            .into_iter()
            .map(|item| convert(item, depth + 1, strictness))
            .collect(),
        ast::Value::NumberLit(number) => match number.value.parse::<Number>() {
            Ok(number) => Ok(number.into()),
            Err(_) => cannot_hold(ReadCause::NumberOutOfRange),
        },
        ast::Value::StringLit(text) => Ok(text.value.into()),
        ast::Value::BooleanLit(flag) => Ok(flag.value.into()),
        ast::Value::NullKeyword(_) => Ok(Value::Null),
    }
}
