//! The terms that the flags of `grant` lead to, and the step there in words.

use std::{io, path::PathBuf};

use anstyle::Style;
use mcpgate_gate::{
    Ability, Context, DecideError, GateState, Grant, Level, PathFault, Places, Server, Terms,
    Transport,
};
use mcpgate_text::visible;

use super::flags::Flags;
use crate::{
    error::{CommandError, CommandResult},
    output::{BAD, BOLD, DIM, Output, PLAIN, WARNING},
};

pub(crate) struct Change {
    pub(crate) terms: Terms,
    name: String,
    /// Each follows "NAME will".
    steps: Vec<(Style, String)>,
    notes: Vec<String>,
}

type PathGrant = fn(PathBuf) -> Grant;

fn named_paths(flags: &Flags) -> impl Iterator<Item = (PathGrant, &PathBuf)> {
    let lists: [(PathGrant, _); 3] = [
        (Grant::Write, &flags.write),
        (Grant::Read, &flags.read),
        (Grant::Socket, &flags.socket),
    ];
    lists
        .into_iter()
        .flat_map(|(kind, paths)| paths.iter().map(move |path| (kind, path)))
}

fn command(name: &str, flags: &str) -> String {
    Grant::command(name, &[flags.into()])
}

impl Change {
    pub(crate) fn of(
        flags: &Flags,
        server: &Server,
        terms: &Terms,
        context: &Context,
        state: &GateState,
    ) -> CommandResult<Self> {
        let mut change = Self {
            terms: terms.clone(),
            name: server.name().into(),
            steps: Vec::new(),
            notes: Vec::new(),
        };
        let runs_here = server.transport() == Some(Transport::Stdio);
        if (flags.unconfined || flags.names_access())
            && !runs_here
            && !server.has_repositorys_helper()
        {
            return Err(CommandError::Problem(format!(
                "{} is a remote server, so nothing of it is confined here\n  only --any-tools applies to it",
                visible(server.name())
            )));
        }
        if flags.unconfined {
            change.set_confined(flags.remove)?;
        }
        if flags.any_tools {
            change.set_tools_pinned(flags.remove, server)?;
        }
        if flags.names_access() && !flags.remove {
            change.check_is_confined()?;
        }
        let places = Places::new(context, state.checkout());
        for (kind, written) in named_paths(flags) {
            let path = places.absolute(written, context.cwd());
            change.apply_to_path(kind, path, flags.remove, &places)?;
        }
        for host in &flags.net {
            change.apply(Grant::Net(host.clone()), flags.remove, &places)?;
        }
        if flags.only_net {
            change.set_only_net(!flags.remove);
        }
        if change.terms.level == Level::Files && (flags.only_net || !flags.net.is_empty()) {
            let note = "At the level `files`, ports are limited and hosts are not.";
            change.notes.push(note.into());
        }
        let admin = state
            .admin()
            .map_err(|error| DecideError::from(error.clone()))?;
        admin.check_terms(server, &change.terms)?;
        Ok(change)
    }

    fn check_is_confined(&self) -> CommandResult {
        if self.terms.is_confined() {
            return Ok(());
        }
        Err(CommandError::Problem(format!(
            "{} is not confined, so that would have no effect\n  confine it with `{}`",
            visible(&self.name),
            command(&self.name, "--remove --unconfined")
        )))
    }

    fn set_confined(&mut self, is_confined: bool) -> CommandResult {
        if is_confined == self.terms.is_confined() {
            return Ok(());
        }
        if !is_confined {
            self.terms.level = Level::No;
            let step =
                "run unconfined, with full rights: it can read, write and run all that you can";
            self.steps.push((BAD, step.into()));
            return Ok(());
        }
        let level = Level::available();
        if level == Level::No {
            return Err(CommandError::Problem(format!(
                "this machine can confine nothing\n  {}",
                Level::remedy().unwrap_or("see `mcpgate doctor`")
            )));
        }
        self.terms.level = level;
        let step = format!("be confined ({})", level.as_str());
        self.steps.push((PLAIN, step));
        self.notes
            .extend(level.stays_open().into_iter().map(String::from));
        Ok(())
    }

    fn set_tools_pinned(&mut self, is_pinned: bool, server: &Server) -> CommandResult {
        if is_pinned == self.terms.pins_tools {
            return Ok(());
        }
        if !server.is_approved_strictly() {
            return Err(CommandError::Problem(format!(
                "{} has no strict approval, and only that pins tools\n  see `{}`",
                visible(&self.name),
                mcpgate_text::command_line("get", &self.name)
            )));
        }
        self.terms.pins_tools = is_pinned;
        self.steps.push(if is_pinned {
            (PLAIN, "have its tools pinned".into())
        } else {
            let step = "be able to change its tools and instructions without your review";
            (WARNING, step.into())
        });
        Ok(())
    }

    fn set_only_net(&mut self, only_net: bool) {
        let grants = &mut self.terms.grants;
        if grants.only_net == only_net {
            return;
        }
        grants.only_net = only_net;
        let hosts: Vec<_> = grants.net.iter().map(ToString::to_string).collect();
        self.steps.push(if !only_net {
            let step = "be able to connect to public addresses on ports 80 and 443";
            (WARNING, step.into())
        } else if hosts.is_empty() {
            (PLAIN, "connect to no host".into())
        } else {
            (PLAIN, format!("connect only to {}", hosts.join(", ")))
        });
    }

    fn apply_to_path(
        &mut self,
        kind: PathGrant,
        path: PathBuf,
        removes: bool,
        places: &Places,
    ) -> CommandResult {
        let grants = &self.terms.grants;
        if removes {
            let is_held = grants.each().contains(&kind(path.clone()));
            let real = path.canonicalize().ok().filter(|_| !is_held);
            return self.apply(kind(real.unwrap_or(path)), removes, places);
        }
        let path = match places.check(&path, grants) {
            Ok(()) => path,
            // The user means what is there now, wherever the link points later.
            Err(PathFault::SteeredLink(real))
                if real != path && places.check(&real, grants).is_ok() =>
            {
                real
            }
            Err(fault) => {
                return Err(CommandError::Problem(format!(
                    "{} cannot be granted: {}\n  name another path",
                    visible(&path.to_string_lossy()),
                    visible(&fault.to_string())
                )));
            }
        };
        if !path.exists() {
            self.notes.push(format!(
                "{} does not exist. It counts from the first start at which it does; to let it be created, grant its folder.",
                path.display()
            ));
        }
        self.apply(kind(path), removes, places)
    }

    fn apply(&mut self, grant: Grant, removes: bool, places: &Places) -> CommandResult {
        let grants = &mut self.terms.grants;
        if !removes {
            let ability = Ability::of(&grant, places);
            let is_grave = ability.risk.is_some_and(|risk| risk.is_grave());
            if grants.give(grant) {
                let style = if is_grave { BAD } else { WARNING };
                self.steps
                    .push((style, format!("be able to {}", ability.sentence())));
            }
            return Ok(());
        }
        if !grants.take_back(&grant) {
            return Err(CommandError::Problem(format!(
                "nothing was changed: {} has no grant `{}`\n  see its grants with `{}`",
                visible(&self.name),
                grant.flag(),
                mcpgate_text::command_line("grant", &self.name)
            )));
        }
        if grants.covers(&grant) {
            let note = format!("Another of its grants still lets it {grant}.");
            self.notes.push(note);
        }
        self.steps
            .push((PLAIN, format!("lose its grant to {grant}")));
        Ok(())
    }

    pub(crate) fn print(&self, before: &Terms, out: &mut Output) -> io::Result<()> {
        if self.terms == *before {
            return out.line(format!("{} is on these terms already.", self.name));
        }
        out.styled(BOLD, format!("{} will", self.name))?;
        for (style, step) in &self.steps {
            out.styled(*style, format!("  {step}"))?;
        }
        for note in &self.notes {
            out.styled(DIM, note)?;
        }
        Ok(())
    }
}
