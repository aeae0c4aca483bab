// The real terminal UIs under `run`, started from a shell with job control.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Scene } from "../support/clients.ts";
import { KEY_PAUSE_MS, KEYS, Terminal } from "../support/terminal.ts";
import { MCPGATE } from "../support/world.ts";

const CTRL_Z = "\x1a";
const ERASE_LINE = "\x15";

/** `ready` is on the screen while the UI takes keys, and `notice` is how it shows what `run` has to say. */
const UIS = [
  { name: "pi", ready: /\(auto\)/, notice: /Warning: mcpgate: these servers wait/, presses: 1 },
  { name: "claude", ready: /\? for shortcuts/, notice: /says: mcpgate: these servers wait/, presses: 1 },
  { name: "codex", ready: /mock default/, notice: undefined, presses: 1 },
  { name: "gemini", ready: /no sandbox/, notice: /ℹ mcpgate: these servers wait/, presses: 2 },
];

for (const { name, ready, notice, presses } of UIS) {
  test(`${name} can be suspended and resumed under run, which repeats a notice only if the UI has not shown it`, async (t) => {
    const scene = await Scene.start(t, name);
    const { world, model } = scene;
    world.write(".mcp.json", JSON.stringify({ mcpServers: { brought: scene.marker("brought") } }));
    model.begin([]);
    const ui = new Terminal(world, "bash", ["--norc", "-i"], { env: { PS1: "shell> " } });
    await ui.waitFor("shell>");
    ui.press([MCPGATE, "run", name, "--", ...scene.profile.terminalArgs].join(" "), KEYS.enter);
    await ui.waitFor("Review them now?");
    ui.press("n", KEYS.enter);
    if (notice) await ui.waitFor(notice);
    await ui.waitFor(ready);
    await ui.submit("first");
    await ui.waitFor(/\bdone\b/);

    for (let press = 0; press < presses; press += 1) {
      await sleep(KEY_PAUSE_MS);
      ui.press(CTRL_Z);
    }
    await ui.waitFor(/Stopped[\s\S]*shell>/);
    await ui.submit("printf '\\033[H\\033[2J'; fg");
    await ui.waitUntil("the UI is back", () => ui.shows(ready) && !ui.shows("shell>"));
    // In Gemini CLI the first Ctrl-Z undoes the last edit, which puts text back on the line.
    ui.press(ERASE_LINE);
    await sleep(KEY_PAUSE_MS);
    await ui.submit("/quit");
    await ui.waitFor(/shell>$/);
    assert.equal(ui.shows(/^mcpgate: these servers wait for your review.*\nshell>$/m), !notice, ui.screen());
    assert.deepEqual(readdirSync(world.path("~/.local/state/mcpgate/run")), []);
  });
}
