//! Hiding the secrets in an entry, while its variables' names stay readable.

use mcpgate_config::{Entry, Expander};
use mcpgate_text::{hide_tokens, names_a_secret};
use serde_json::Value;

pub(crate) const MASK: &str = "*****";

/// `entry` with every literal variable and header, and all that looks like a secret, masked.
pub fn mask_entry(entry: &Entry) -> Entry {
    entry.iter().map(|(key, value)| (key.clone(), mask(key, value))).collect()
}

pub(crate) fn mask(key: &str, value: &Value) -> Value {
    let names_a_variable = key.to_ascii_lowercase().contains("env");
    match value {
        Value::Object(members) if matches!(key, "env" | "environment" | "headers" | "http_headers") => {
            members.iter().map(|(name, value)| (name.clone(), unless_reference(value))).collect()
        }
        Value::Object(members) => mask_entry(members).into(),
        Value::Array(items) => {
            let before = [&Value::Null].into_iter().chain(items);
            let is_secret_flag =
                |word: &str| word.starts_with('-') && !word.contains('=') && names_a_secret(word);
            let masked =
                before.zip(items).map(|(before, item)| match before.as_str().is_some_and(is_secret_flag) {
                    true => unless_reference(item),
                    false => mask("", item),
                });
            masked.collect()
        }
        Value::String(_) if key != "auth" && names_a_secret(key) && !names_a_variable => {
            unless_reference(value)
        }
        Value::String(text) => mask_text(text).into(),
        other => other.clone(),
    }
}

fn unless_reference(value: &Value) -> Value {
    match value.as_str().map(Expander::literal).as_deref().map(str::trim) {
        Some("" | "Bearer" | "Basic" | "token") => value.clone(),
        _ => MASK.into(),
    }
}

/// Masks `NAME=secret`, `Name: secret`, a URL's user and secret parameters, and known tokens.
fn mask_text(text: &str) -> String {
    let mut text = text.to_owned();
    if let Some(start) = text.find("://").map(|scheme| scheme + 3)
        && let Some(length) = text[start..].split('/').next().and_then(|authority| authority.rfind('@'))
        && !Expander::literal(&text[start..start + length]).trim_matches(':').is_empty()
    {
        text.replace_range(start..start + length, MASK);
    }
    let parts = text.split_inclusive(['?', '&']).map(|part| {
        let body = part.trim_end_matches(['?', '&']);
        let Some(at) = body.find('=').or(body.find(": ")) else { return part.to_owned() };
        let (name, value) = (&body[..at], &body[at + 1..]);
        match (names_a_secret(name) || name == "key") && unless_reference(&value.into()) == MASK {
            true => format!("{}{MASK}{}", &body[..=at], &part[body.len()..]),
            false => part.to_owned(),
        }
    });
    hide_tokens(&parts.collect::<String>(), MASK).into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn secrets_are_masked_wherever_they_stand_and_references_are_kept() {
        let entry = json!({
            "url": "https://me:s3cret@example.test/mcp?team=a&api_key=s3cret&token=${T}",
            "args": ["--token", "s3cret", "--password=s3cret", "Authorization: Bearer s3cret", "--port", "80"],
            "env": {"A": "s3cret", "B": "${B}", "C": "${C:-s3cret}"},
            "headers": {"Authorization": "Bearer ${T}"},
            "oauth": {"clientId": "id", "clientSecret": "s3cret"},
            "bearerTokenEnvVar": "T",
        });
        let masked = json!({
            "url": "https://*****@example.test/mcp?team=a&api_key=*****&token=${T}",
            "args": ["--token", "*****", "--password=*****", "Authorization:*****", "--port", "80"],
            "env": {"A": "*****", "B": "${B}", "C": "*****"},
            "headers": {"Authorization": "Bearer ${T}"},
            "oauth": {"clientId": "id", "clientSecret": "*****"},
            "bearerTokenEnvVar": "T",
        });
        assert_eq!(mask("", &entry), masked);
    }
}
