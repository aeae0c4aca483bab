//! What a gateway tells a console and `watch` about its Apps. The test stands in for the console.

use std::{
    fs,
    io::Write,
    os::unix::net::{UnixListener, UnixStream},
    path::PathBuf,
};

use serde_json::{Value, json};

use super::verdict;
use crate::support::{GLOBAL, LineReader, Session, World, eventually, refusal, text};

/// A console's end of its connection to one gateway.
struct Console {
    socket: PathBuf,
    stream: UnixStream,
    events: LineReader,
}

impl Console {
    /// Listens until the running gateway has connected.
    fn open(world: &World) -> Self {
        let folder = world.path("~/.local/state/mcpgate/consoles");
        let (draft, socket) = (world.path("~/draft"), folder.join("all.console-test.v1"));
        let listener = UnixListener::bind(&draft).unwrap();
        listener.set_nonblocking(true).unwrap();
        mcpgate_os::restrict_folder(&folder).unwrap();
        fs::rename(draft, &socket).unwrap();
        let mut accepted = None;
        eventually("the gateway connects", || {
            accepted = listener.accept().ok();
            accepted.is_some()
        });
        let (stream, _) = accepted.unwrap();
        stream.set_nonblocking(false).unwrap();
        let events = LineReader::of(stream.try_clone().unwrap());
        Self {
            socket,
            stream,
            events,
        }
    }

    /// The next event of this kind.
    #[track_caller]
    fn next(&self, kind: &str) -> Value {
        loop {
            let event: Value = serde_json::from_str(&self.events.line()).unwrap();
            if let Some(content) = event.get(kind) {
                return content.clone();
            }
        }
    }

    fn send(&self, app: &Value, command: Value) {
        writeln!(&self.stream, "{}", json!([app["id"], command])).unwrap();
    }

    fn request(&self, app: &Value, ticket: usize, method: &str, params: Value) {
        let request = json!({"ticket": ticket, "method": method, "params": params.to_string()});
        self.send(app, json!({"Request": request}));
    }

    fn call(&self, app: &Value, ticket: usize, tool: &str) {
        self.request(app, ticket, "tools/call", json!({"name": tool}));
    }

    /// The next reply, which must be an `Ok` or an `Err` as `kind` says.
    #[track_caller]
    fn reply(&self, kind: &str) -> Value {
        let event = self.next("Reply");
        serde_json::from_str(event["reply"][kind].as_str().unwrap()).unwrap()
    }

    /// Has the model open an App, and gives it as listed.
    #[track_caller]
    fn show(&self, session: &mut Session) -> Value {
        assert_eq!(text(&session.call("s_show", json!({}))), "{}");
        self.next("Live")
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.socket);
        _ = self.stream.shutdown(std::net::Shutdown::Both);
    }
}

/// Defines the server `s` in `file`. Its tool `show` opens an App.
fn define_server(world: &World, file: &str, log: &str) {
    let tool = |name, ui| json!({"name": name, "inputSchema": {}, "_meta": {"ui": ui}});
    let tools = [
        tool("show", json!({"resourceUri": "ui://app"})),
        tool("echo", json!({})),
        tool("hang", json!({})),
    ];
    world.write("~/canned/tools.list", json!({"tools": tools}));
    let canned = format!("canned={}", world.path("~/canned").display());
    world.servers(file, json!({"s": world.mock(log, &[&canned])}));
}

fn start(file: &str, policy: &str) -> (World, Session, Console) {
    let world = World::new();
    define_server(&world, file, "s");
    world.policy(&format!("mode = 'full_access'\n{policy}"));
    if file != GLOBAL {
        world.ok("approve s --yes --unconfined");
    }
    let session = world.serve("");
    let console = Console::open(&world);
    (world, session, console)
}

#[test]
fn the_console_is_told_why_an_app_ended() {
    const SHARED: &str = ".mcp.json";
    type Change = fn(&World);
    let cases: [(&str, Change, &str); 6] = [
        (SHARED, |world| _ = world.ok("reject s"), "rejected"),
        (SHARED, |world| _ = world.ok("reset s"), "revoked"),
        (SHARED, |world| define_server(world, SHARED, "t"), "changed"),
        (GLOBAL, |world| define_server(world, GLOBAL, "t"), "changed"),
        (GLOBAL, |world| _ = world.ok("disable s"), "revoked"),
        (GLOBAL, |world| world.servers(GLOBAL, json!({})), "revoked"),
    ];
    for (file, change, reason) in cases {
        let (world, mut session, console) = start(file, "");
        let app = console.show(&mut session);
        change(&world);
        session.tools();
        let expected = json!({"id": app["id"], "reason": reason});
        assert_eq!(console.next("Closed"), expected, "{file}");
    }
}

#[test]
fn the_oldest_app_is_evicted_and_one_that_is_closed_says_so() {
    let (_world, mut session, console) = start(GLOBAL, "");
    let apps: Vec<_> = (0..64).map(|_| console.show(&mut session)).collect();
    session.call("s_show", json!({}));
    console.send(&apps[1], json!("Close"));
    for (app, reason) in apps.iter().zip(["evicted", "closed"]) {
        let expected = json!({"id": app["id"], "reason": reason});
        assert_eq!(console.next("Closed"), expected);
    }
}

#[test]
fn a_later_console_learns_that_an_app_was_shown_and_which_call_was_cut_off() {
    let history = |app: Value| json!([app["shown"], app["cutOff"]]);
    let (world, mut session, console) = start(GLOBAL, "");
    let app = console.show(&mut session);
    assert_eq!(history(app.clone()), json!([false, []]));

    // The App withdraws this call itself, in the words of a console that knows of no cutting off.
    console.call(&app, 1, "hang");
    console.send(&app, json!({"Cancel": {"ticket": 1}}));
    console.request(&app, 2, "page", json!({}));
    assert_eq!(history(console.next("Live")), json!([true, []]));
    console.reply("Ok");

    console.call(&app, 3, "hang");
    console.call(&app, 4, "echo");
    console.reply("Ok");
    drop(console);
    let console = Console::open(&world);
    assert_eq!(history(console.next("Live")), json!([true, ["hang"]]));
    console.request(&app, 1, "page", json!({}));
    assert_eq!(history(console.next("Live")), json!([true, []]));
    console.reply("Ok");

    // The page goes while the reply is on its way.
    console.call(&app, 2, "echo");
    console.reply("Ok");
    console.send(&app, json!({"Cancel": {"ticket": 2, "is_cut_off": true}}));
    assert_eq!(history(console.next("Live")), json!([true, ["echo"]]));
}

#[test]
fn an_app_that_ends_first_names_the_call_that_this_cuts_off() {
    let (world, mut session, console) = start(GLOBAL, "");
    let app = console.show(&mut session);
    console.call(&app, 1, "hang");
    console.call(&app, 2, "echo");
    console.reply("Ok");
    world.ok("disable s");
    session.tools();
    assert_eq!(console.next("Live")["cutOff"], json!(["hang"]));
    assert_eq!(console.next("Closed")["reason"], "revoked");
}

#[test]
fn an_app_whose_result_is_too_large_is_listed_and_the_model_gets_the_result() {
    let (_world, mut session, console) = start(GLOBAL, "");
    let half = "x".repeat(8 << 20);
    let reply = session.call("s_show", json!({"half": half}));
    assert!(text(&reply).contains(&half));
    let app = console.next("Live");
    assert_eq!(app["tooLarge"], true);
    console.request(&app, 1, "page", json!({}));
    assert_eq!(console.reply("Err")["data"]["reason"], "too-large");
    assert_eq!(console.show(&mut session)["tooLarge"], false);
}

#[test]
fn flooding_apps_leave_room_for_the_model_and_each_request_names_its_app_and_expiry() {
    let seconds_left = |request: &Value| {
        let now = jiff::Timestamp::now().as_millisecond();
        (request["expiresAt"].as_i64().unwrap() - now) / 1000
    };
    let policy = "ask = [{ tool = 'echo' }]\ntimeout_seconds = 600";
    let (world, mut session, console) = start(GLOBAL, policy);
    let watch = world.watch("");
    for round in 0..5 {
        let app = console.show(&mut session);
        let named = json!({"id": app["id"], "tool": "show", "openedAt": app["openedAt"]});
        for ticket in 0..17 {
            console.call(&app, round * 17 + ticket, "echo");
        }
        let refused = json!({"result": console.reply("Ok")});
        assert_eq!(refusal(&refused), "too-many-pending");
        for _ in 0..16 {
            let request = watch.next();
            assert_eq!(request["app"], named);
            assert!((1..=55).contains(&seconds_left(&request)), "{request}");
        }
    }
    let id = session.begin("s_echo", json!({}));
    let request = watch.next();
    assert!(request.get("app").is_none() && seconds_left(&request) > 500);
    watch.send(verdict(&request, "allow"));
    assert_eq!((text(&session.reply(id)), world.calls("s")), ("{}", 6));
}

#[test]
fn watch_names_the_app_and_a_shorter_time_out_of_the_policy_holds() {
    let policy = "ask = [{ tool = 'echo' }]\ntimeout_seconds = 1";
    let (world, mut session, console) = start(GLOBAL, policy);
    let mut terminal = world.terminal("watch");
    terminal.exp_string("Ready").unwrap();
    console.call(&console.show(&mut session), 1, "echo");
    let caller = "from the App that show opened in tester";
    terminal.exp_string(caller).unwrap();
    let reply = json!({"result": console.reply("Ok")});
    assert_eq!((refusal(&reply), world.calls("s")), ("timeout", 1));
}
