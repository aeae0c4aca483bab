// Signing in on a machine with a real keyring.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { eventually, finished, MCPGATE, World } from "../support/world.ts";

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
