//! The terminal. Everything printed passes through here, and is escaped on the way.

use std::io::{self, IsTerminal, Write};

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};
use mcpgate_console::ShownLine;
use mcpgate_gate::{Line, Preview, State, Tone};
use mcpgate_text::{visible, visible_lines};
use serde_json::Value;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const WARNING: Style = AnsiColor::Yellow.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default();

pub(crate) fn style_of(state: State) -> Style {
    match state {
        State::Ready => GOOD,
        State::Disabled | State::Rejected => DIM,
        State::Invalid => BAD,
        _ => WARNING,
    }
}

/// The class that looks like `style` in the console's page.
fn class_of(style: Style) -> &'static str {
    match style {
        BOLD => "heading",
        DIM => "dim",
        GOOD => "good",
        WARNING => "warning",
        BAD => "bad",
        _ => "plain",
    }
}

/// A stream for people to read, in colour where it is a terminal.
pub(crate) struct Output {
    stream: Box<dyn Write>,
    is_terminal: bool,
    /// The lines so far, if they are for the console's page.
    recorded: Option<Vec<ShownLine>>,
}

impl Output {
    pub(crate) fn stdout() -> Self {
        Self {
            stream: Box::new(AutoStream::auto(io::stdout())),
            is_terminal: io::stdout().is_terminal(),
            recorded: None,
        }
    }

    pub(crate) fn stderr() -> Self {
        Self {
            stream: Box::new(AutoStream::auto(io::stderr())),
            is_terminal: io::stderr().is_terminal(),
            recorded: None,
        }
    }

    /// One that prints nothing, and keeps its lines for the console's page.
    pub(crate) fn recording() -> Self {
        Self {
            stream: Box::new(io::sink()),
            is_terminal: false,
            recorded: Some(Vec::new()),
        }
    }

    pub(crate) fn into_recorded(self) -> Vec<ShownLine> {
        self.recorded.unwrap_or_default()
    }

    /// Stdout, unless that is taken by JSON.
    pub(crate) fn beside_json(json: bool) -> Self {
        if json { Self::stderr() } else { Self::stdout() }
    }

    /// Parts of a line, each in its style.
    pub(crate) fn parts(&mut self, parts: &[(Style, &str)]) -> io::Result<()> {
        if let Some(recorded) = &mut self.recorded {
            recorded.push(ShownLine {
                tone: class_of(parts.first().map_or(PLAIN, |(style, _)| *style)),
                text: parts.iter().map(|(_, text)| visible(text)).collect(),
            });
        }
        let line: String = parts
            .iter()
            .map(|(style, text)| format!("{style}{}{style:#}", visible(text)))
            .collect();
        writeln!(self.stream, "{line}")
    }

    pub(crate) fn styled(&mut self, style: Style, text: impl AsRef<str>) -> io::Result<()> {
        self.parts(&[(style, text.as_ref())])
    }

    pub(crate) fn line(&mut self, text: impl AsRef<str>) -> io::Result<()> {
        self.styled(PLAIN, text)
    }

    /// Text of several lines, each indented so that none can pass for one of ours.
    pub(crate) fn block(&mut self, style: Style, text: &str) -> io::Result<()> {
        for line in text.lines() {
            self.styled(style, format!("    {line}"))?;
        }
        Ok(())
    }

    /// A finding, and under it what to do.
    pub(crate) fn finding(
        &mut self,
        style: Style,
        label: &str,
        detail: &str,
        remedy: Option<&str>,
    ) -> io::Result<()> {
        self.parts(&[(style, label), (PLAIN, " "), (PLAIN, detail)])?;
        if let Some(remedy) = remedy {
            self.styled(DIM, format!("  {remedy}"))?;
        }
        Ok(())
    }

    pub(crate) fn preview(&mut self, preview: &Preview) -> io::Result<()> {
        self.styled_lines(preview.lines())
    }

    pub(crate) fn styled_lines(&mut self, lines: &[Line]) -> io::Result<()> {
        for line in lines {
            let style = match line.tone {
                Tone::Heading => BOLD,
                Tone::Dim => DIM,
                Tone::Warning => WARNING,
                Tone::Added => GOOD,
                Tone::Removed => BAD,
                _ => PLAIN,
            };
            self.styled(style, &line.text)?;
        }
        Ok(())
    }

    /// Whether a person sees this stream and can answer.
    pub(crate) fn can_ask(&self) -> bool {
        self.is_terminal && io::stdin().is_terminal()
    }

    /// Asks, and gives the answer in lower case, or `None` at the end of input.
    pub(crate) fn ask(&mut self, question: &str) -> io::Result<Option<String>> {
        mcpgate_os::discard_typed_ahead();
        write!(self.stream, "{BOLD}{}{BOLD:#} ", visible(question))?;
        self.stream.flush()?;
        let mut answer = String::new();
        if io::stdin().read_line(&mut answer)? == 0 {
            return Ok(None);
        }
        Ok(Some(answer.trim().to_lowercase()))
    }

    /// Asks a question whose default is no.
    pub(crate) fn confirm(&mut self, question: &str) -> io::Result<bool> {
        let answer = self.ask(&format!("{question} [y/N]"))?;
        Ok(matches!(answer.as_deref(), Some("y" | "yes")))
    }
}

/// Prints text whose lines are its own, such as JSON or a tool's result, to stdout.
pub(crate) fn print(text: &str) -> io::Result<()> {
    writeln!(io::stdout().lock(), "{}", visible_lines(text))
}

pub(crate) fn json(value: &Value) -> io::Result<()> {
    print(&format!("{value:#}"))
}

pub(crate) fn warn(message: impl AsRef<str>) {
    _ = Output::stderr().parts(&[(WARNING, "mcpgate: "), (PLAIN, message.as_ref())]);
}

pub(crate) fn fail(message: &str) {
    _ = writeln!(
        AutoStream::auto(io::stderr()),
        "{BAD}mcpgate:{BAD:#} {}",
        visible_lines(message)
    );
}
