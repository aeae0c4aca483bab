//! The line of a file on which a server or an item stands.
//!
//! The parsers keep no positions, so this goes by the words of each line. It gives 1 where it finds none.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use mcpgate_gate::Reader;

/// How many lines are tried for each word, which keeps the cost of a long file in step with its length.
const LINES_PER_WORD: usize = 32;

fn words(text: &str) -> BTreeSet<&str> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.is_empty()).collect()
}

/// The keys of a line of JSON, TOML or YAML: what stands before a `:`, or last in a table's header.
fn keys(line: &str) -> Vec<&str> {
    let quoted = line.split('"').collect::<Vec<_>>();
    let pairs = quoted.windows(2).skip(1).step_by(2);
    let mut keys: Vec<_> = pairs
        .filter(|pair| pair[1].trim_start().starts_with([':', '=', ']']))
        .map(|pair| pair[0])
        .collect();
    let bare = line.trim().trim_start_matches(['-', ' ']);
    if let Some(header) = bare.strip_prefix('[') {
        keys.extend(
            header
                .split(']')
                .next()
                .and_then(|it| it.rsplit('.').next()),
        );
    } else if let Some((key, value)) = bare.split_once([':', '=']) {
        keys.push(if key == "name" { value } else { key }.trim());
    }
    keys
}

#[derive(Default)]
pub(super) struct Lines {
    first_with_key: HashMap<String, usize>,
    with_word: HashMap<String, Vec<usize>>,
}

impl Lines {
    pub(super) fn of_file(file: &Path) -> Self {
        let text = Reader::default().text(file).ok().flatten();
        let mut lines = Self::default();
        for (line, number) in text.unwrap_or_default().lines().zip(1..) {
            if line.trim_start().starts_with(['/', '#']) {
                continue;
            }
            for key in keys(line) {
                lines.first_with_key.entry(key.into()).or_insert(number);
            }
            for word in words(line) {
                lines.with_word.entry(word.into()).or_default().push(number);
            }
        }
        lines
    }

    /// The line that defines `name`.
    pub(super) fn of_key(&self, name: &str) -> usize {
        let line = self.first_with_key.get(name).copied();
        line.unwrap_or_else(|| self.most_like(name))
    }

    /// The first of the lines that have most of `text`, where a rare word counts for more.
    pub(super) fn most_like(&self, text: &str) -> usize {
        let mut scores = HashMap::<usize, usize>::new();
        for word in words(text) {
            let lines = self.with_word.get(word).map_or(&[][..], Vec::as_slice);
            for line in lines.iter().take(LINES_PER_WORD) {
                *scores.entry(*line).or_default() += LINES_PER_WORD + LINES_PER_WORD / lines.len();
            }
        }
        let best = scores
            .into_iter()
            .max_by_key(|(line, score)| (*score, std::cmp::Reverse(*line)));
        best.map_or(1, |(line, _)| line)
    }
}
