//! What this process has extracted from the clients' settings, so that each version of such a file is read once.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use mcpgate_os::Stamp;

use crate::{
    members::{Member, chosen_text},
    syntax::is_about_mcp,
    text_file,
};

/// A file, and the key under which it has a block for each project.
type Origin = (PathBuf, Option<&'static str>);

static KNOWN: Mutex<BTreeMap<Origin, (Stamp, String)>> = Mutex::new(BTreeMap::new());

/// As little of a file as holds all that it says about servers.
pub(crate) enum Extract {
    /// A JSON object with only those members.
    Members(String),
    /// The whole text, since it is not plain JSON.
    Text(String),
}

fn known() -> MutexGuard<'static, BTreeMap<Origin, (Stamp, String)>> {
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn choose(keys: &[String], blocks_key: Option<&str>) -> Member {
    match keys {
        [key] if Some(key.as_str()) == blocks_key => Member::Enter,
        [_, _project] => Member::Enter,
        [.., key] if is_about_mcp(key) => Member::Keep,
        _ => Member::Skip,
    }
}

/// The extract of the regular file at `path`.
pub(crate) fn of_file(path: &Path, blocks_key: Option<&'static str>) -> io::Result<Extract> {
    let file = mcpgate_os::open_regular(path)?;
    let stamp = Stamp::from(&file.metadata()?);
    let origin = (path.to_owned(), blocks_key);
    if let Some((known_stamp, members)) = known().get(&origin)
        && *known_stamp == stamp
    {
        return Ok(Extract::Members(members.clone()));
    }
    // This is asked before reading: only then must every edit that the read misses change the stamp.
    let was_settled = !stamp.is_unsettled();
    let text = text_file::read(&file)?;
    let Some(members) = chosen_text(&text, &|keys| choose(keys, blocks_key)) else {
        return Ok(Extract::Text(text));
    };
    if was_settled && Stamp::from(&file.metadata()?) == stamp {
        known().insert(origin, (stamp, members.clone()));
    }
    Ok(Extract::Members(members))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::select, test_runner::RngSeed};
    use serde_json::{Map, Value};

    use crate::{BOM, Member, Reader, parse_settings};

    const KEYS: &[&str] = &[
        "projects",
        "/a",
        "/b",
        "mcpServers",
        "disabledMcpjsonServers",
        "other",
    ];
    const LEAVES: &[&str] = &[
        "null",
        "true",
        "-1",
        "1.5",
        "1e999",
        r#""\ud83d""#,
        r#""}\"""#,
        "[{}, 1]",
    ];

    fn object_of(value: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
        prop::collection::btree_map(select(KEYS), value, 0..6).prop_map(|members| {
            let members: Vec<_> = members
                .iter()
                .map(|(key, value)| format!("\"{key}\": {value}"))
                .collect();
            format!("{{{}}}", members.join(",\r\n"))
        })
    }

    fn settings() -> impl Strategy<Value = String> {
        let leaf = select(LEAVES).prop_map(String::from);
        object_of(leaf.prop_recursive(3, 200, 4, object_of))
    }

    /// The members that the test chooses, each where there is one.
    fn chosen(content: Map<String, Value>) -> [Option<Value>; 3] {
        let content = Value::from(content);
        POINTERS.map(|pointer| content.pointer(pointer).cloned())
    }

    const POINTERS: [&str; 3] = [
        "/mcpServers",
        "/projects/~1a/mcpServers",
        "/projects/~1a/disabledMcpjsonServers",
    ];

    fn choose(keys: &[String]) -> Member {
        match keys.join(" ").as_str() {
            "projects" | "projects /a" => Member::Enter,
            "mcpServers" | "projects /a mcpServers" | "projects /a disabledMcpjsonServers" => {
                Member::Keep
            }
            _ => Member::Skip,
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn the_extract_says_what_the_parser_of_the_whole_file_says(
            settings in settings(),
            before in select(&["", "", BOM, "// a comment\n"][..]),
            after in select(&["", "", "\n", "}"][..]),
        ) {
            let folder = tempfile::tempdir().unwrap();
            let file = folder.path().join("settings.json");
            let text = format!("{before}{settings}{after}");
            std::fs::write(&file, &text).unwrap();
            let extracted = Reader::default().server_settings(&file, Some("projects"), choose);
            match (extracted, parse_settings(&file, &text)) {
                (Ok(extracted), Ok(whole)) => prop_assert_eq!(chosen(extracted), chosen(whole)),
                (Err(extracted), whole) => prop_assert_eq!(extracted.to_string(), whole.unwrap_err().to_string()),
                // Only a number that is out of range may go unnoticed, in a member that was not chosen.
                (Ok(_), Err(_)) => prop_assert!(text.contains("1e999")),
            }
        }
    }
}
