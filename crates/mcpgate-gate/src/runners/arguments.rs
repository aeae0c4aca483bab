//! A runner's arguments, split into its own flags and the words from its operand on.

/// The flags of npm, pnpm, Yarn and Bun that take a value.
pub(super) const NODE_MANAGER_FLAGS: &str = "--cache --cafile --call --config --cwd --dir --env-file \
    --filter --globalconfig --https-proxy --include --loglevel --node-options --omit --package --prefix \
    --preload --proxy --registry --reporter --scope --script-shell --shell --tag --userconfig --workspace \
    --allow-build --before -C -F -c -p -w";

/// The flags of uv, pipx, Poetry and their like that take a value.
pub(super) const PYTHON_MANAGER_FLAGS: &str = "--build-constraints --cache-dir --color --config-file \
    --config-setting --constraint --constraints --default-index --directory --env-file --exclude-newer \
    --extra --extra-index-url --find-links --from --group --index --index-strategy --index-url \
    --allow-insecure-host --keyring-provider --link-mode --no-group --only-group --overrides --package \
    --pip-args --prerelease --project --python --python-platform --python-preference --refresh-package \
    --reinstall-package --resolution --spec --upgrade-package --with --with-editable --with-requirements \
    -C -P -c -f -i -p -w";

#[derive(Default)]
pub(super) struct Arguments<'a> {
    /// Each flag with its value, which is empty if it takes none.
    flags: Vec<(&'a str, &'a str)>,
    /// The operand and all that follows it.
    pub(super) rest: &'a [String],
    value_flags: &'a str,
}

impl<'a> Arguments<'a> {
    /// `value_flags` are the flags that take the next word, with spaces between them.
    pub(super) fn read(words: &'a [String], value_flags: &'a str) -> Self {
        let mut arguments = Self {
            flags: Vec::new(),
            rest: words,
            value_flags,
        };
        arguments.read_flags();
        arguments
    }

    fn read_flags(&mut self) {
        while let Some(word) = self.operand().filter(|word| word.starts_with('-')) {
            self.rest.split_off_first();
            let takes_value = self.value_flags.split(' ').any(|flag| flag == word);
            // No script or package is called so, whereas the value of a flag that we do not know may be.
            let precedes_value = word.starts_with("--")
                && self.operand().is_some_and(|next| {
                    next.parse::<u64>().is_ok() || matches!(next, "true" | "false")
                });
            if let Some(flag_and_value) = word.split_once('=') {
                self.flags.push(flag_and_value);
            } else if takes_value || precedes_value {
                let value = self.rest.split_off_first().map_or("", String::as_str);
                self.flags.push((word, value));
            } else {
                self.flags.push((word, ""));
            }
        }
    }

    pub(super) fn operand(&self) -> Option<&'a str> {
        self.rest.first().map(String::as_str)
    }

    /// Takes the operand, and the flags after it.
    pub(super) fn take_operand(&mut self) -> Option<&'a str> {
        let operand = self.rest.split_off_first()?;
        self.read_flags();
        Some(operand)
    }

    /// Takes the operand if it is one of `names`, and says whether it was.
    pub(super) fn take_subcommand(&mut self, names: &[&str]) -> bool {
        self.operand().is_some_and(|word| names.contains(&word)) && self.take_operand().is_some()
    }

    /// Takes every operand, for a program that reads flags wherever they stand.
    pub(super) fn take_operands(&mut self) -> Vec<&'a str> {
        std::iter::from_fn(|| self.take_operand()).collect()
    }

    pub(super) fn values(&self, names: &[&str]) -> Vec<&'a str> {
        let named = self.flags.iter().filter(|(flag, _)| names.contains(flag));
        named.map(|(_, value)| *value).collect()
    }

    /// The value of the last flag with one of `names`.
    pub(super) fn value(&self, names: &[&str]) -> Option<&'a str> {
        self.values(names).pop()
    }
}

/// The words before `--`, and those after it.
pub(super) fn split_at_dashes(words: &[String]) -> (&[String], &[String]) {
    match words.iter().position(|word| word == "--") {
        Some(position) => (&words[..position], &words[position + 1..]),
        None => (words, &[]),
    }
}

/// `words` as shell text.
pub(super) fn quoted(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}

/// Whether the package manager `program` is known to take the word after `flag` as its value.
pub(crate) fn is_managers_value_flag(program: &str, flag: &str) -> bool {
    let flags = match program {
        "npm" | "npx" => NODE_MANAGER_FLAGS,
        "uv" | "uvx" | "pipx" => PYTHON_MANAGER_FLAGS,
        _ => "",
    };
    flags.split(' ').any(|known| known == flag)
}
