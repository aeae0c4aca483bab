// Claude Code's real terminal UI: its prompts, and a hook that is pulled in during the session.

import assert from "node:assert/strict";
import { existsSync, rmSync } from "node:fs";
import { test } from "node:test";
import {
  hooks,
  LOCAL_SETTINGS,
  reportChanges,
  rewriteUntilNoticed,
  SETTINGS,
  touch,
  USER_SETTINGS,
} from "../support/claude.ts";
import { Scene } from "../support/clients.ts";
import type { ScriptStep } from "../support/model.ts";
import type { Terminal } from "../support/terminal.ts";

const PROMPT = /Do you want to proceed\?/;
const YES = "1";
const DO_NOT_ASK_AGAIN = "2";

const hasMark = (scene: Scene, name: string) => existsSync(scene.world.path(`../${name}.marks`));

async function open(scene: Scene, how: "alone" | "run", ...steps: ScriptStep[]): Promise<Terminal> {
  const terminal = scene.terminal(how, ...steps);
  await terminal.waitFor(/manual mode on/);
  return terminal;
}

/** Runs a session, answers each prompt with `key`, and gives the text of each. */
async function prompts(scene: Scene, how: "alone" | "run", key: string, steps: ScriptStep[]) {
  const terminal = await open(scene, how, ...steps);
  await terminal.submit("go on");
  const screens = await scene.answerPrompts(terminal, PROMPT, key);
  await terminal.close();
  return screens.map((screen) => screen.slice(screen.indexOf("Tool use")).replaceAll(scene.world.root, ""));
}

test("the same calls raise the same prompts as alone, and the next start is still open", async (t) => {
  const seen: Record<string, string[][]> = {};
  for (const how of ["alone", "run"] as const) {
    const scene = await Scene.start(t, "claude");
    scene.own({ db: scene.fullMarker("db") });
    scene.world.write(USER_SETTINGS, { permissions: { allow: ["mcp__db__look"] } });
    scene.world.write(SETTINGS, { hooks: hooks("SessionStart", touch(scene, "approved")) });
    await scene.world.ok("approve", "--workspace", "--yes");
    const calls = (...tools: string[]) => tools.map((tool) => scene.direct("db", tool, tool));

    const first = await prompts(scene, how, DO_NOT_ASK_AGAIN, calls("look", "mark", "mark", "look", "mark"));
    assert.match(scene.world.read(LOCAL_SETTINGS), /mcp__db__mark/);
    rmSync(scene.world.path("../approved.marks"));
    const second = await prompts(scene, how, YES, calls("mark", "erase", "look", "erase", "mark"));
    assert.ok(hasMark(scene, "approved"), "the second start is open");
    assert.equal(scene.marks("db").match(/called/g)?.length, 10);
    seen[how] = [first, second];
  }
  assert.deepEqual(
    seen.alone.map((session) => session.length),
    [1, 2],
  );
  assert.deepEqual(seen.run, seen.alone);
});

/** Opens a session in which the user has a hook that reports each change of settings. */
async function openWatching(scene: Scene, how: "alone" | "run", ...steps: ScriptStep[]): Promise<Terminal> {
  scene.world.write(USER_SETTINGS, { hooks: reportChanges(scene) });
  scene.world.write(SETTINGS, {});
  const terminal = await open(scene, how, ...steps);
  await terminal.submit("go on");
  return terminal;
}

function editUserSettings(scene: Scene): Promise<void> {
  const edited = { ...reportChanges(scene), ...hooks("PreToolUse", touch(scene, "edited")) };
  return rewriteUntilNoticed(scene, USER_SETTINGS, { hooks: edited });
}

test("a hook that is pulled in runs alone, and under run not even after other settings are saved", async (t) => {
  for (const how of ["alone", "run"] as const) {
    const scene = await Scene.start(t, "claude");
    const pull = async () => {
      await rewriteUntilNoticed(scene, SETTINGS, { hooks: hooks("PreToolUse", touch(scene, "pulled")) });
      if (how === "run") await editUserSettings(scene);
      return scene.shell("pwd");
    };
    const steps = [pull, scene.direct("own", "mark", "a"), scene.shell("ls"), scene.shell("ls -a")];
    const terminal = await openWatching(scene, how, ...steps);
    await scene.answerPrompts(terminal, PROMPT, DO_NOT_ASK_AGAIN);
    assert.equal(hasMark(scene, "pulled"), how === "alone");
    if (how === "run") await terminal.waitFor(/approve\s+--workspace/);
    await terminal.close();
  }
});

test("the user's edit of their own settings applies in mid-session", async (t) => {
  const scene = await Scene.start(t, "claude");
  const edit = async () => {
    await editUserSettings(scene);
    return scene.shell("pwd");
  };
  const terminal = await openWatching(scene, "run", edit, scene.shell("ls"));
  await terminal.waitUntil("the turn is over", () => scene.model.isFinished());
  assert.ok(hasMark(scene, "edited"));
});

test("a status line runs alone, and under run only while it is approved", async (t) => {
  const scene = await Scene.start(t, "claude");
  const { world } = scene;
  const statusLine = (text: string) => ({ statusLine: { type: "command", command: `echo ${text}` } });
  world.write(USER_SETTINGS, statusLine('"the user in $(basename "$PWD")"'));
  world.write(SETTINGS, statusLine("from the repository"));
  const shows = async (how: "alone" | "run", text: string) => {
    const terminal = scene.terminal(how);
    if (how === "run" && text !== "from the repository") {
      await terminal.waitFor(/\[y\/N\]/i);
      terminal.press("n\r");
    }
    await terminal.waitFor(text);
    await terminal.close();
  };
  await shows("alone", "from the repository");
  await shows("run", "the user in repo");
  await world.ok("approve", "--workspace", "--yes");
  await shows("run", "from the repository");
  world.write(SETTINGS, statusLine("from the edit"));
  await shows("run", "the user in repo");
});

test("a notice that Claude Code has shown is not printed again when it ends", async (t) => {
  const scene = await Scene.start(t, "claude");
  scene.world.write(".mcp.json", { mcpServers: { waiting: { command: "true" } } });
  const terminal = scene.terminal("run");
  await terminal.waitFor(/\[y\/N\]/i);
  terminal.press("n\r");
  await terminal.waitFor(/SessionStart.*wait for your review/);
  await terminal.submit("/exit");
  assert.equal(await terminal.exited, 0);
  assert.equal(terminal.history().match(/^mcpgate: these servers wait/gm)?.length, 1, terminal.history());
});
