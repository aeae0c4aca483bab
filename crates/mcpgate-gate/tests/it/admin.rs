//! The administrator's `strict`, `approved` and `banned`, and when that file is believed.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    sync::Arc,
};

use mcpgate_gate::{
    AdminPolicy, ApprovedEntry, Context, DecideError, Gate, Level, NextStep, Server, State,
    Strictness,
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

const POLICY: &str = "etc/policy.toml";
const OWN: &str = "home/.config/mcp/mcp.json";
const REPOSITORYS: &str = "home/repo/.mcp.json";

struct Machine(tempfile::TempDir);

impl Machine {
    fn new() -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        machine.write("home/repo/.git/HEAD", "");
        machine.write(POLICY, "");
        machine.chmod("", 0o700);
        machine.chmod("etc", 0o755);
        machine.chmod(POLICY, 0o644);
        for program in ["docker", "npx", "python3", "server", "sh"] {
            machine.write(&format!("bin/{program}"), "");
            machine.chmod(&format!("bin/{program}"), 0o755);
        }
        machine
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn chmod(&self, name: &str, mode: u32) {
        fs::set_permissions(self.path(name), Permissions::from_mode(mode)).unwrap();
    }

    fn define(&self, file: &str, entry: &Value) {
        self.write(file, &json!({"mcpServers": {"a": entry}}).to_string());
    }

    fn context_in(&self, folder: &str) -> Context {
        let env = [("HOME", "home"), ("PATH", "bin")];
        let env = env.map(|(name, folder)| (name.into(), self.path(folder).into()));
        Context::new(env.into(), &self.path(folder))
            .unwrap()
            .with_admin_file(&self.path(POLICY))
            .with_strict_starter(Path::new("/mcpgate"))
    }

    fn gate(&self) -> Gate {
        Gate::new(self.context_in("home/repo"))
    }

    fn row(&self) -> Server {
        self.gate().state().rows("a").last().unwrap().clone()
    }

    fn approve(&self, strictness: Option<Strictness>) -> Result<(), DecideError> {
        let (state, row) = (self.gate().state(), self.row());
        let preview =
            strictness.map_or_else(|| state.preview(&row), |it| state.preview_as(&row, it));
        self.gate().approve(preview)
    }

    fn to_paste(&self) -> ApprovedEntry {
        self.gate().state().approved_entry(&self.row()).unwrap()
    }

    fn list(&self, item: &str) {
        self.write(POLICY, &format!("approved = [{item}]"));
    }
}

fn command(line: &str) -> Value {
    let words = shlex::split(line).unwrap();
    json!({"command": words[0], "args": words[1..]})
}

#[test]
fn a_running_gate_sees_each_change_of_mode_on_the_way_to_the_file() {
    let machine = Machine::new();
    machine.define(OWN, &command("server"));
    fs::create_dir(machine.path("real")).unwrap();
    machine.chmod("real", 0o755);
    fs::rename(machine.path(POLICY), machine.path("real/policy")).unwrap();
    symlink("../real/policy", machine.path(POLICY)).unwrap();
    let mut gate = machine.gate();
    for (name, bad, good) in [
        ("real/policy", 0o664, 0o644),
        ("etc", 0o757, 0o755),
        ("real", 0o775, 0o755),
    ] {
        let mut lasted = 0;
        while lasted < 40 {
            let is_kept = Arc::ptr_eq(&gate.watched_state(), &gate.watched_state());
            lasted = if is_kept { lasted + 1 } else { 0 };
        }
        assert!(gate.watched_state().admit("a").is_ok());
        machine.chmod(name, bad);
        let held = gate.watched_state().admit("a").err().unwrap().to_string();
        let remedy = format!("sudo chmod go-w {}`", machine.path(name).display());
        assert!(held.contains(&remedy), "{held}");
        machine.chmod(name, good);
    }
    fs::remove_file(machine.path("real/policy")).unwrap();
    assert!(gate.state().admit("a").is_err());
    fs::remove_file(machine.path(POLICY)).unwrap();
    machine.chmod("etc", 0o757);
    assert!(gate.state().admit("a").is_err());
    machine.chmod("etc", 0o755);
    assert!(gate.state().admit("a").is_ok());
}

#[test]
fn a_broken_file_starts_nothing_and_approves_nothing() {
    let machine = Machine::new();
    machine.define(REPOSITORYS, &command("server"));
    machine.approve(None).unwrap();
    for (text, cause) in [
        ("allow = []", "`allow` is no key"),
        ("strict = 1", "true or false"),
        ("banned = 'a'", "must be a list"),
        ("banned = ['docker run']", "names no command"),
        ("banned = [{ program = 'a' }]", "names no command"),
        ("banned = [{ host = '*' }]", "names no command"),
        ("approved = ['abc']", "64 hex digits"),
        (
            "approved = [{ digest = 'x', project = 'src' }]",
            "must start with",
        ),
        ("\nbanned = [", "policy.toml:2:"),
    ] {
        machine.write(POLICY, text);
        let held = machine.gate().state().admit("a").err().unwrap().to_string();
        assert!(held.contains(cause) && held.contains(POLICY), "{held}");
        assert!(matches!(
            machine.approve(None),
            Err(DecideError::AdminFile(_))
        ));
    }
    let clean = "strict = true\nbanned = ['b']\n";
    for text in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', " # é\r\n"),
        clean.trim().into(),
    ] {
        let policy = AdminPolicy::parse(Path::new(POLICY), &text).unwrap();
        assert!(policy.is_strict() && policy.banned_count() == 1);
    }
}

#[test]
fn a_ban_covers_every_spelling_and_nothing_else() {
    let machine = Machine::new();
    machine.write(
        POLICY,
        "banned = ['docker', { package = 'Bad_Pkg' }, '@evil/*', '*.corp.example', { host = '10.1.2.3' }]",
    );
    symlink("docker", machine.path("bin/alias")).unwrap();
    symlink("sh", machine.path("bin/shell")).unwrap();
    symlink("../../bin/alias", machine.path("home/repo/link")).unwrap();
    fs::hard_link(machine.path("bin/docker"), machine.path("bin/hard")).unwrap();
    let commands = [
        "docker run x",
        "/opt/docker",
        "alias",
        "./link",
        "hard",
        "env -i A=1 docker",
        "env -u A docker",
        "env -S 'docker run'",
        "timeout -k 1 5s nice -n 5 docker",
        "sudo -u me docker",
        "shell -c docker",
        "bash -lc 'cd /; A=1 exec \"doc\"ker run'",
        "sh -c 'echo $(docker ps)'",
        "sh -c 'D=docker; $D'",
        "sh -c 'exec \"$@\"' sh docker",
        "sh -c '$(which docker) ps'",
        "op run -- docker",
        "uv run alias",
        "npx -c 'docker ps'",
        "sh -c 'if true; then eval docker; fi'",
    ];
    let packages = [
        "npx -y bad-pkg",
        "npx bad-pkg@1.2.3",
        "npx --unknown x bad-pkg@latest",
        "npx -p a -p bad-pkg b",
        "npx --package=bad-pkg b",
        "npm exec --yes -- bad-pkg",
        "pnpm dlx bad-pkg",
        "yarn dlx bad-pkg",
        "bunx bad-pkg",
        "npx x@npm:bad-pkg@1",
        "deno run -A npm:bad-pkg/cli",
        "uvx BAD.pkg==1",
        "uvx 'bad__pkg[x]>=1'",
        "uvx --from 'bad-pkg @ git+ssh://h/r' b",
        "uvx --with a,bad-pkg b",
        "uv tool run bad-pkg",
        "pipx run --spec bad-pkg b",
        "python3 -u -m bad_pkg.main",
        "node /lib/node_modules/bad-pkg/index.js",
        "sh -c 'env npx -y @evil/a@1'",
    ];
    let hosts = [
        "server https://A.Corp.Example.:8443/x",
        "server --url=wss://u:p@a.b.corp.example",
        "server me@a.corp.example",
        "server --host a.corp.example:22",
        "server mongodb://ok.example:1,a.corp.example:2/db",
        "server http://0x0a010203/",
        "server 'http://[::ffff:10.1.2.3]:1/'",
        "server https://a.%63orp.example",
        "sh -c 'curl https://a.corp.example|cat'",
    ];
    let allowed = [
        "server docker",
        "npx -y good docker bad-pkg",
        "npx bad-pkg2",
        "npx @good/bad-pkg",
        "bad-pkg",
        "sh -c 'echo docker'",
        "env A=docker server docker",
        "npm run docker",
        "dockerd",
        "server https://corp.example https://acorp.example https://ok.example/a.corp.example",
    ];
    let mut cases = vec![
        (
            json!({"url": "HTTPS://a.CORP.example.:1/mcp"}),
            json!("host"),
        ),
        (
            json!({"url": "https://a.corp.example/${UNSET}"}),
            json!("host"),
        ),
        (
            json!({"url": "https://a.corp.example@ok.example"}),
            Value::Null,
        ),
        (
            json!({"command": "server", "env": {"API": "https://a.corp.example"}}),
            json!("host"),
        ),
        (
            json!({"command": "server", "env": {"KEY": "!docker ps"}}),
            json!("command"),
        ),
        (
            json!({"command": "sh", "args": ["-c", "$D"], "env": {"D": "docker"}}),
            json!("command"),
        ),
        (
            json!({"url": "https://ok.example", "headersHelper": "docker ps"}),
            json!("command"),
        ),
    ];
    let lists = [&commands[..], &packages, &hosts, &allowed];
    for (lines, kind) in lists
        .iter()
        .zip([Some("command"), Some("package"), Some("host"), None])
    {
        cases.extend(lines.iter().map(|line| (command(line), json!(kind))));
    }
    let mut wrong = Vec::new();
    for (entry, kind) in cases {
        machine.define(OWN, &entry);
        let row = machine.row().to_json();
        if row["banned"]["kind"] != kind || (row["state"] == "rejected") == kind.is_null() {
            wrong.push(format!("{entry}: {}", row["banned"]));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");

    machine.write(
        POLICY,
        &format!("banned = [{:?}]", machine.path("bin/docker")),
    );
    for (line, is_banned) in [("./link", true), ("docker", true), ("/opt/docker", false)] {
        machine.define(OWN, &command(line));
        assert_eq!(machine.row().ban().is_some(), is_banned, "{line}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_nesting_of_wrappers_hides_a_command(layers in prop::collection::vec(0..6_usize, 0..24), noise in "\\PC{0,12}") {
        let machine = Machine::new();
        machine.write(POLICY, "banned = ['docker']");
        let mut words = vec!["docker".to_owned(), noise];
        for layer in layers {
            let wrapper = ["sh -c", "env A=1", "nohup", "timeout 5", "nice -n 1", "uv run"][layer];
            if layer == 0 {
                words = vec![shlex::try_join(words.iter().map(String::as_str)).unwrap()];
            }
            words.splice(0..0, wrapper.split(' ').map(String::from));
        }
        machine.define(OWN, &json!({"command": words[0], "args": words[1..]}));
        prop_assert!(machine.row().ban().is_some());
    }
}

#[test]
fn a_ban_beats_every_approval_and_every_grant() {
    let machine = Machine::new();
    machine.define(REPOSITORYS, &command("server"));
    machine.approve(Some(Strictness::Confined)).unwrap();
    let (listed, identity) = (machine.to_paste().to_toml(), machine.row().identity());

    machine.write(POLICY, "banned = ['*.corp.example']");
    let row = machine.row();
    assert_eq!(
        row.identity() != identity,
        row.terms().unwrap().is_confined()
    );
    for (host, is_banned) in [
        ("A.corp.example.:22", true),
        ("*.b.corp.example", true),
        ("ok.example", false),
    ] {
        let mut terms = row.terms().unwrap().clone();
        terms.grants.net.insert(host.parse().unwrap());
        assert_eq!(machine.gate().set_terms(&row, terms).is_err(), is_banned);
    }

    machine.write(
        POLICY,
        &format!("approved = [{listed}]\nbanned = ['server']"),
    );
    let held = machine.gate().state().admit("a").err().unwrap().to_string();
    assert!(held.starts_with(&format!(
        "a is banned by {}",
        machine.path(POLICY).display()
    )));
    assert!(matches!(
        machine.approve(None),
        Err(DecideError::Banned(..))
    ));
    machine.write(POLICY, "");
    assert!(machine.gate().state().admit("a").is_ok());
}

#[test]
fn strict_tightens_each_new_approval_and_holds_an_unconfined_one() {
    assert_ne!(
        Level::available(),
        Level::No,
        "this test needs a machine that confines"
    );
    let machine = Machine::new();
    machine.define(REPOSITORYS, &command("server"));
    let earlier = machine.gate().state().preview(&machine.row());
    machine.approve(Some(Strictness::Unconfined)).unwrap();
    machine.write(POLICY, "strict = true");
    assert_eq!(machine.row().state(), State::ApprovalChanged);
    assert!(machine.row().detail().contains(POLICY));
    assert!(matches!(
        machine.gate().approve(earlier),
        Err(DecideError::StrictOnly(_))
    ));
    assert!(matches!(
        machine.approve(Some(Strictness::Unconfined)),
        Err(DecideError::StrictOnly(_))
    ));
    for strictness in [Some(Strictness::Strict), Some(Strictness::Loose), None] {
        machine.approve(strictness).unwrap();
        let row = machine.row();
        let mut terms = row.terms().unwrap().clone();
        assert!(terms.is_confined() && terms.pins_tools);
        terms.level = Level::No;
        assert!(machine.gate().set_terms(&row, terms).is_err());
        machine.gate().reset(None).unwrap();
    }
}

#[test]
fn under_strict_a_loose_approval_stays_where_it_was_given() {
    let machine = Machine::new();
    let git = machine.path("home/repo/.git/worktrees/tree");
    machine.write("home/tree/.git", &format!("gitdir: {}", git.display()));
    machine.write("home/repo/.git/worktrees/tree/commondir", "../..");
    machine.write(
        "home/repo/.git/worktrees/tree/gitdir",
        &machine.path("home/tree/.git").to_string_lossy(),
    );
    for file in [REPOSITORYS, "home/tree/.mcp.json"] {
        machine.define(file, &command("server"));
    }
    machine.approve(None).unwrap();
    let mut tree = Gate::new(
        machine
            .context_in("home/tree")
            .with_worktree_sharing(|_, _, _| true),
    );
    assert!(tree.state().admit("a").is_ok());
    machine.write(POLICY, "strict = true");
    assert!(tree.state().admit("a").is_err());
    assert_eq!(machine.row().state(), State::Ready);
}

#[test]
fn a_listed_package_runs_strictly_for_a_colleague_until_they_reject_it() {
    let (lead, colleague) = (Machine::new(), Machine::new());
    for machine in [&lead, &colleague] {
        machine.define(
            REPOSITORYS,
            &json!({"command": "npx", "args": ["-y", "good", "."], "env": {"A": "${HOME}"}}),
        );
    }
    colleague.write("home/repo/.npmrc", "registry=https://other.example");
    colleague.write("home/repo/package.json", r#"{"name": "app"}"#);
    colleague.define(OWN, &json!({"envFile": "/absent"}));
    assert_eq!(lead.to_paste(), colleague.to_paste());
    assert_eq!(lead.to_paste().project, None);
    colleague.list(&lead.to_paste().to_toml());
    let row = colleague.row();
    let terms = row.terms().unwrap();
    assert_eq!(
        (row.state(), terms.level),
        (State::Ready, Level::available())
    );
    assert!(terms.pins_tools && terms.lock.is_some() && row.approved_by().is_some());
    assert!(row.detail().contains("withheld"), "{}", row.detail());

    colleague.define(OWN, &command("server"));
    assert!(
        colleague
            .row()
            .detail()
            .contains("your own server of that name")
    );
    colleague.write(OWN, "{}");
    colleague.gate().reject(&row).unwrap();
    assert_eq!(colleague.row().state(), State::Rejected);
    colleague.write("home/.pi/piagent-mcp-approvals.json", "{");
    assert_eq!(colleague.row().state(), State::PendingApproval);
}

#[test]
fn a_bare_digest_does_not_count_where_the_projects_files_say_what_is_built() {
    let machine = Machine::new();
    for (line, state) in [
        ("docker compose run app", State::PendingApproval),
        ("docker-compose run app", State::PendingApproval),
        ("mvn exec:java", State::PendingApproval),
        ("docker run -i image", State::Ready),
        ("server --stdio", State::Ready),
    ] {
        machine.define(REPOSITORYS, &command(line));
        machine.list(&format!("'{}'", machine.to_paste().digest));
        assert_eq!(machine.row().state(), state, "{line}");
    }
}

#[test]
fn a_scan_names_the_ban_and_no_command_for_a_banned_server() {
    let machine = Machine::new();
    machine.define(REPOSITORYS, &command("server"));
    machine.write(POLICY, "banned = ['server']");
    let scan = mcpgate_gate::scan(&machine.context_in("home/repo")).unwrap();
    assert!(scan.findings[0].is_banned);
    let file = machine.path(POLICY);
    let why = format!(
        "it is banned by {}, which lists the command server",
        file.display()
    );
    assert_eq!(
        scan.findings[0].next_step,
        Some(NextStep::NotReviewable(why))
    );
}

#[test]
fn a_server_that_runs_project_code_counts_only_with_its_project() {
    for line in ["sh serve.sh", "python3 -m server", "npx -y tsx serve.sh"] {
        let (lead, colleague) = (Machine::new(), Machine::new());
        for machine in [&lead, &colleague] {
            machine.define(REPOSITORYS, &command(line));
            machine.write("home/repo/serve.sh", "true");
        }
        let entry = lead.to_paste();
        colleague.list(&format!("'{}'", entry.digest));
        assert!(
            colleague
                .row()
                .detail()
                .ends_with(&format!("counts only as {}", entry.to_toml())),
            "{line}"
        );
        for (project, state) in [
            ("~/other", State::PendingApproval),
            ("~/*/*", State::PendingApproval),
            ("~/re*", State::Ready),
        ] {
            colleague.list(&format!(
                "{{ digest = '{}', project = '{project}' }}",
                entry.digest
            ));
            assert_eq!(colleague.row().state(), state, "{line} in {project}");
        }
        colleague.list(&entry.to_toml());
        let mut gate = colleague.gate();
        assert!(gate.state().admit("a").is_ok());
        colleague.write("home/repo/serve.sh", "false");
        colleague.write("home/repo/server.py", "");
        assert!(gate.state().admit("a").is_err(), "{line}");
    }
}
