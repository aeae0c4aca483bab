// A full disk, a read-only home, a stale socket, and a machine with a real keyring.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { eventually, finished, INTEROP, MCPGATE, type Ran, World } from "../support/world.ts";

function cloned(t: TestContext): World {
  const world = new World(t);
  const server = { command: "node", args: [join(INTEROP, "support/marker.ts"), world.path("../marks")] };
  world.write(".mcp.json", { mcpServers: { kept: server, next: server } });
  return world;
}

/** Runs a script with a small file system of its own as the home, in which `kept` is approved. */
function onSmallDisk(world: World, script: string): Promise<Ran> {
  const prelude =
    'mount -t tmpfs -o size=256k none "$HOME" && "$M" approve kept --yes >/dev/null && exec 2>&1';
  const child = world.start("unshare", ["--mount", "sh", "-c", `${prelude}\n${script}`], { M: MCPGATE });
  child.stdin.end();
  return finished(child);
}

for (const [hardship, cause, begin, end] of [
  [
    "a full disk",
    "No space left",
    'rm "$HOME"/.local/state/mcpgate/audit*; cat /dev/zero >"$HOME/filler"',
    'rm "$HOME/filler"',
  ],
  ["a read-only home", "Read-only file system", 'mount -o remount,ro "$HOME"', 'mount -o remount,rw "$HOME"'],
]) {
  test(`${hardship} gets a clear message, loses no decision and stops no call`, async (t) => {
    const steps = [
      '"$M" approve next --yes',
      '"$M" reject kept',
      '"$M" call kept mark --mode full_access',
      `${end}; "$M" list`,
    ];
    const ran = await onSmallDisk(
      cloned(t),
      `${begin}\n${steps.map((step) => `echo ===; ${step}; echo "exit $?"`).join("\n")}`,
    );
    const [, approve, reject, call, list] = ran.stdout.split("===");
    for (const output of [approve, reject])
      assert.match(
        output,
        new RegExp(`cannot write .*${cause}.*\\n  nothing was changed.*\\nexit 1`),
        ran.stderr,
      );
    assert.match(call, new RegExp(`cannot write the audit log .*${cause}.*\\nmarked\\nexit 0`));
    assert.match(list, /kept .* ready\nnext .* pending-approval/);
  });
}

test("a stale socket is reported and removed, and does not pass for an approver", async (t) => {
  const world = cloned(t);
  await world.ok("approve", "--yes");
  const watcher = world.start(MCPGATE, ["watch", "--json"]);
  await once(watcher.stdout, "data");
  watcher.kill("SIGKILL");
  await once(watcher, "exit");
  assert.match((await world.run("call", "kept", "mark")).stderr, /removing the stale socket.*no-approver/s);
  assert.deepEqual(readdirSync(world.path("~/.local/state/mcpgate/approvers")), []);
});

test("where there is a keyring, the tokens are in it and in no file", async (t) => {
  const world = new World(t);
  const bus = world.start("dbus-daemon", [
    "--session",
    "--print-address",
    `--address=unix:path=${world.root}/bus`,
  ]);
  world.env.DBUS_SESSION_BUS_ADDRESS = `${(await once(bus.stdout, "data"))[0]}`.trim();
  world
    .start("gnome-keyring-daemon", ["--foreground", "--unlock", "--components=secrets"])
    .stdin.end("password");
  const names = [
    "--session",
    "--print-reply",
    "--dest=org.freedesktop.DBus",
    "/",
    "org.freedesktop.DBus.ListNames",
  ];
  await eventually("the keyring is up", async () =>
    (await finished(world.start("dbus-send", names))).stdout.includes("org.freedesktop.secrets"),
  );

  // The conformance suite lends its OAuth-protected server to this script.
  world.write(
    "../sign-in.sh",
    `set -e
    "$M" add s --url "$1" && "$M" login s && "$M" call s test-tool --mode full_access
    { "$M" doctor; grep -rl access_token "$HOME/.local/state" || true; "$M" logout s; "$M" get s; } >../report || true`,
  );
  const flags = ["client", "--command", "sh ../sign-in.sh", "--scenario", "auth/metadata-default"];
  const ran = await finished(
    world.start("conformance", flags, { M: MCPGATE, BROWSER: 'node -e "fetch(process.argv[1])"' }),
  );
  assert.equal(ran.code, 0, ran.stdout + ran.stderr);
  assert.match(
    world.read("../report"),
    /its tokens are in the OS keyring.*Forgot the tokens of s.*needs-auth/s,
  );
  assert.doesNotMatch(world.read("../report"), /record\.json/);
});
