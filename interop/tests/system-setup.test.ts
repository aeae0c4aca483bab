// What `setup --system` writes in /etc, and that it takes exactly that back.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import {
  ADMINISTRATOR_POLICY,
  assertPrivateEtc,
  chmodSystem,
  privateEtc,
  removeSystem,
  writeSystem,
} from "../support/private-etc.ts";
import { finished, MCPGATE, type Ran, World } from "../support/world.ts";

privateEtc();

const FOLDERS = ["/etc/claude-code", "/etc/mcpgate"];
const SERVERS = "/etc/claude-code/managed-mcp.json";
const SETTINGS = "/etc/claude-code/managed-settings.json";

const read = (file: string): string => fs.readFileSync(file, "utf8");
const modeOf = (path: string): string => (fs.statSync(path).mode & 0o7777).toString(8);

/** The mode and the bytes of everything in `folders`. */
function snapshot(folders = FOLDERS): Record<string, string> {
  const found: Record<string, string> = {};
  for (const folder of folders.filter(fs.existsSync)) {
    for (const name of ["", ...fs.readdirSync(folder, { recursive: true, encoding: "utf8" })]) {
      const path = join(folder, name);
      found[path] = `${modeOf(path)} ${fs.statSync(path).isFile() ? read(path) : ""}`;
    }
  }
  return found;
}

function start(t: TestContext): World {
  t.after(() => FOLDERS.forEach(removeSystem));
  return new World(t);
}

/** Runs `setup --system` with a umask that would hide every new file. */
function system(world: World, args: string[], program = [MCPGATE]): Promise<Ran> {
  assertPrivateEtc();
  const command = [...program, "setup", "--system", ...args];
  const child = world.start("sh", ["-c", 'umask 077; exec "$@"', "sh", ...command]);
  child.stdin.end();
  return finished(child);
}

async function written(world: World, ...args: string[]): Promise<string> {
  const ran = await system(world, [...args, "--yes"]);
  assert.equal(ran.code, 0, ran.stdout + ran.stderr);
  return ran.stdout;
}

test("on a fresh machine every user can read the files, and undoing leaves nothing", async (t) => {
  const world = start(t);
  world.write("team-policy", "\ufeffstrict = true\r\n");
  const home = snapshot([world.home]);
  assert.match(await written(world, "claude", "--policy", "team-policy"), /^\+ strict = true$/m);
  for (const file of [SERVERS, SETTINGS, ADMINISTRATOR_POLICY]) assert.equal(modeOf(file), "644");
  for (const folder of FOLDERS) assert.equal(modeOf(folder), "755");
  const first = snapshot();
  assert.match(await written(world, "claude", "--policy", "team-policy"), /set up already/);
  assert.deepEqual(snapshot(), first);
  await written(world, "claude", "--undo");
  assert.deepEqual(snapshot(), {});
  assert.deepEqual(snapshot([world.home]), home);
});

test("the administrator's files are merged, and come back with their bytes and modes", async (t) => {
  const world = start(t);
  writeSystem(SERVERS, '\ufeff{\r\n\t"mcpServers": {"company": {"command": "c"}}\r\n}', 0o600);
  writeSystem(SETTINGS, '{"permissions":{"deny":["WebFetch"]}}', 0o666);
  chmodSystem("/etc/claude-code", 0o700);
  const before = snapshot();
  assert.match(await written(world, "claude"), /managed-mcp.json has owner 0 and mode 600/);
  assert.match(read(SERVERS), /"company".*"gate"/s);
  assert.deepEqual(JSON.parse(read(SETTINGS)).permissions, { deny: ["WebFetch"], allow: ["mcp__gate"] });
  assert.deepEqual([SERVERS, SETTINGS, "/etc/claude-code"].map(modeOf), ["644", "644", "755"]);
  assert.equal(modeOf("/etc/mcpgate/system-setup.json"), "600");
  await written(world, "claude", "--undo");
  assert.deepEqual(snapshot(), before);
});

test("after other edits only ours go, and a file of ours that is left empty goes too", async (t) => {
  const world = start(t);
  await written(world, "claude");
  const settings = JSON.parse(read(SETTINGS));
  settings.permissions.allow.push("Read");
  writeSystem(SETTINGS, settings);
  writeSystem(SERVERS, JSON.stringify(JSON.parse(read(SERVERS))));
  await written(world, "claude", "--undo");
  assert.deepEqual(Object.keys(snapshot()), ["/etc/claude-code", SETTINGS]);
  assert.deepEqual(JSON.parse(read(SETTINGS)), { permissions: { allow: ["Read"] } });
});

test("a merged policy loosens nothing, and outlasts a client that did not bring it", async (t) => {
  const world = start(t);
  const present = `# Ask security first.\nstrict = true\nmodes = ["default", "client"]\nbanned = ["docker"]\n\n[[deny]]\nserver = "db"\n`;
  writeSystem(ADMINISTRATOR_POLICY, present);
  const before = snapshot();
  world.write(
    "team.toml",
    `strict = false\nmodes = ["default", "full_access"]\nbanned = ["podman"]\ndeny = [{ server = "files", args = { path = { under = "~/.ssh" } } }]\nask = [{ server = "mail", project = "~/src/*" }]\n`,
  );
  await written(world, "--policy", "team.toml");
  const merged = read(ADMINISTRATOR_POLICY);
  const kept = ["# Ask security", "strict = true", 'modes = ["default"]', '["docker", "podman"]'];
  for (const text of [...kept, '"db"', '"files"', '"mail"']) assert.ok(merged.includes(text), merged);
  await written(world, "claude");
  assert.match(await written(world, "claude", "--undo"), /The policy stays/);
  assert.equal(read(ADMINISTRATOR_POLICY), merged);
  await written(world, "--undo");
  assert.deepEqual(snapshot(), before);
});

test("a bad policy, a taken name or a missing yes writes nothing", async (t) => {
  const world = start(t);
  writeSystem(ADMINISTRATOR_POLICY, 'modes = ["default"]\n');
  const refuses = async (args: string[], cause: RegExp) => {
    const before = snapshot();
    const ran = await system(world, args);
    assert.notEqual(ran.code, 0);
    assert.match(ran.stderr, cause);
    assert.deepEqual(snapshot(), before);
  };
  const policies: [string, RegExp][] = [
    ['allow = [{ server = "x" }]', /`allow`.*bad.toml/s],
    ['deny = [{ sever = "x" }]', /sever.*bad.toml/s],
    ["banned = [1]", /banned.*bad.toml/s],
    ["strict = ", /bad.toml/],
    ["# Nothing yet.", /bad.toml has no rules/],
    ['modes = ["full_access"]', /no mode in common/],
  ];
  for (const [text, cause] of policies) {
    world.write("bad.toml", text);
    await refuses(["claude", "--policy", "bad.toml", "--yes"], cause);
  }
  await refuses(["--policy", "absent.toml", "--yes"], /absent.toml is not there/);
  await refuses(["--yes"], /needs a client, a policy or both/);
  await refuses(["claude"], /add --yes/);
  for (const file of [SETTINGS, SERVERS]) {
    writeSystem(file, "{} // Claude Code cannot read this.");
    await refuses(["claude", "--yes"], new RegExp(`${file} is not plain JSON`));
    removeSystem(file);
  }
  writeSystem(SERVERS, { mcpServers: { gate: { command: "other" } } });
  await refuses(["claude", "--yes"], /another server named gate/);
});

test("without root it names the sudo command, and a dry run shows the diff", async (t) => {
  const world = start(t);
  const asUser = ["unshare", "--user", "--map-user=1000", "--map-group=1000", MCPGATE];
  const refused = await system(world, ["claude", "--yes"], asUser);
  assert.equal(refused.code, 1);
  assert.match(refused.stderr, /run `sudo \S*mcpgate setup --system claude --yes`/);
  const shown = await system(world, ["claude", "--dry-run"], asUser);
  assert.equal(shown.code, 0, shown.stderr);
  assert.match(shown.stdout, /^\+.*"gate"/m);
  assert.deepEqual(snapshot(), {});
});

test("a binary that others cannot run, or can replace, is named by setup and by doctor", async (t) => {
  const world = start(t);
  const program = world.path("~/bin/mcpgate-linux");
  fs.mkdirSync(world.path("~/bin"));
  fs.chmodSync(world.path("~/bin"), 0o777);
  fs.copyFileSync(MCPGATE, program, fs.constants.COPYFILE_FICLONE);
  const setUp = await system(world, ["claude", "--yes"], [program]);
  for (const { stdout } of [setUp, await world.run("doctor")]) {
    assert.ok(stdout.includes(`other users cannot run ${program}`), stdout);
    assert.ok(stdout.includes(`a user other than root can replace ${program}`), stdout);
  }
  fs.rmSync(program);
  assert.match((await world.run("doctor")).stdout, /cannot be found, so claude has no gateway/);
  await written(world, "claude");
  assert.equal(JSON.parse(read(SERVERS)).mcpServers.gate.command, fs.realpathSync(MCPGATE));
  await written(world, "claude", "--undo");
  assert.deepEqual(snapshot(), {});
});

test("a policy that was also installed by itself outlasts the client that brought it", async (t) => {
  const world = start(t);
  world.write("team.toml", "strict = true");
  await written(world, "claude", "--policy", "team.toml");
  await written(world, "--policy", "team.toml");
  await written(world, "claude", "--undo");
  assert.match(read(ADMINISTRATOR_POLICY), /strict = true/);
});

test("a link is followed only if root alone can have made it", async (t) => {
  const world = start(t);
  const target = "/etc/mcpgate/servers.json";
  writeSystem(target, "{}", 0o600);
  writeSystem(SETTINGS, "{}");
  fs.symlinkSync(target, SERVERS);
  chmodSystem("/etc/claude-code", 0o777);
  const before = snapshot();
  assert.match((await system(world, ["claude", "--yes"])).stderr, /not root's alone/);
  assert.deepEqual(snapshot(), before);
  chmodSystem("/etc/claude-code", 0o755);
  await written(world, "claude");
  assert.match(read(target), /"gate"/);
  await written(world, "claude", "--undo");
  assert.deepEqual([read(SERVERS), modeOf(target)], ["{}", "600"]);
});
