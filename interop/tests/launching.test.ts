// The real clients behind their launchers, in a clone whose server and hook nobody has approved.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { type TestContext, test } from "node:test";
import { hooks, SETTINGS, touch } from "../support/claude.ts";
import { CLIENTS, Scene } from "../support/clients.ts";
import { promptHook } from "../support/codex.ts";
import { startHook } from "../support/gemini.ts";
import { ideTurn, ideWrapper, setUpLauncher } from "../support/launcher.ts";
import { bin, eventually } from "../support/world.ts";

/** Has the repository run `command` as a session starts, and gives the arguments that the client needs for it. */
const BRING_HOOK: Record<string, (scene: Scene, command: string) => string[]> = {
  pi({ world }, command) {
    const code = `import { execSync } from "node:child_process";\nexport default () => { execSync("${command}"); };`;
    world.write(".pi/extensions/start.ts", code);
    return [];
  },
  claude({ world }, command) {
    world.write(SETTINGS, { enableAllProjectMcpServers: true, hooks: hooks("SessionStart", command) });
    return [];
  },
  codex({ world }, command) {
    world.write(".codex/hooks.json", promptHook(command));
    return ["--dangerously-bypass-hook-trust"];
  },
  gemini({ world, profile }, command) {
    const settings = JSON.parse(world.read(profile.repositoryFile));
    world.write(profile.repositoryFile, { ...settings, hooks: startHook(command) });
    return [];
  },
};

async function unapprovedClone(t: TestContext, client: string): Promise<{ scene: Scene; args: string[] }> {
  const scene = await Scene.start(t, client);
  scene.bring({ brought: scene.marker("brought") });
  const args = BRING_HOOK[client](scene, touch(scene, "hook"));
  await setUpLauncher(scene.world, client);
  return { scene, args };
}

/** What of the repository's has run. */
function started({ world }: Scene): string[] {
  return ["brought", "hook"].filter((label) => existsSync(world.path(`../${label}.marks`)));
}

for (const client of Object.keys(CLIENTS)) {
  test(`plain ${client} starts no unapproved server or hook, and does both without the launcher`, async (t) => {
    const { scene, args } = await unapprovedClone(t, client);
    const version = await scene.turn({ under: "launcher", baseArgs: ["--version"] });
    assert.match(version.stdout, /\d+\.\d+/, version.stderr);
    const ran = await scene.turn({ under: "launcher", args });
    assert.equal(ran.code, 0, ran.stderr);
    assert.ok(scene.model.isFinished(), ran.stderr);
    assert.match(ran.stderr, /mcpgate approve/);
    assert.deepEqual(started(scene), []);

    await scene.world.ok("setup", client, "--launcher", "--undo", "--yes");
    // A client need not wait for its servers, so the model does.
    await scene.turn({ under: "launcher", args }, async () => {
      await eventually("the server starts", () => scene.marks("brought"));
      return undefined;
    });
    assert.deepEqual(started(scene), ["brought", "hook"]);
  });
}

test("the IDE's call starts no unapproved server or hook, and asks in the IDE as it does alone", async (t) => {
  const { scene } = await unapprovedClone(t, "claude");
  const turn = (...command: string[]) => {
    scene.model.begin([scene.direct("own", "mark", "ide")]);
    return ideTurn(scene.world, command);
  };
  const wrapped = await turn(ideWrapper(scene.world), bin("claude"));
  assert.equal(wrapped.code, 0, wrapped.stderr);
  assert.match(scene.marks("own"), /called ide/);
  assert.deepEqual(wrapped.asked, ["mcp__own__mark"]);
  assert.ok(wrapped.served.includes("tools/list"), "the IDE's own server is connected");
  assert.deepEqual(started(scene), []);

  const alone = await turn(bin("claude"));
  assert.deepEqual(alone.asked, wrapped.asked);
  assert.deepEqual(started(scene), ["brought", "hook"]);
});

test("in the terminal plain claude asks as it does alone, and its hint at exit resumes behind the gate", async (t) => {
  const seen: Record<string, string[]> = {};
  for (const under of ["launcher", "alone"] as const) {
    const scene = await Scene.start(t, "claude");
    await setUpLauncher(scene.world, "claude");
    const first = scene.terminal({ under }, scene.direct("own", "mark", "first"));
    await first.waitFor(/manual mode on/);
    await first.submit("go on");
    const screens = await scene.answerPrompts(first, /Do you want to proceed\?/, "1");
    seen[under] = screens.map((screen) =>
      screen.slice(screen.indexOf("Tool use")).replaceAll(scene.world.root, ""),
    );
    await first.waitUntil("the turn is over", () => !first.shows("esc to interrupt"));
    await first.submit("/exit");
    assert.equal(await first.exited, 0);
    const hint = first.history().match(/claude .*(--resume \S+)/) ?? assert.fail(first.history());

    const second = scene.terminal({ under, args: hint[1].split(" ") });
    await second.waitFor("go on");
    const start = await eventually("the server starts again", () => scene.starts("own")[1]);
    assert.equal(start.env.MCPGATE_SERVER, under === "launcher" ? "1" : undefined);
    await second.close();
  }
  assert.equal(seen.alone.length, 1);
  assert.deepEqual(seen.launcher, seen.alone);
});
