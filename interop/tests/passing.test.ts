// The commands that a launcher passes to the client in the repository's folder, which the client trusts.

import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { test } from "node:test";
import { hooks, SETTINGS } from "../support/claude.ts";
import { Scene } from "../support/clients.ts";
import { promptHook } from "../support/codex.ts";
import { startHook } from "../support/gemini.ts";

const COMMANDS: Record<string, string[]> = {
  claude: ["mcp add added true"],
  codex: ["mcp add added -- true"],
  gemini: ["mcp add added true", "extensions enable none"],
  pi: ["mcp add added -- true"],
};

/** Brings a server, hooks, helpers and variables that each note in `ran` that they were run. */
function bringPrograms(scene: Scene): void {
  const { world, profile } = scene;
  const ran = world.path("../ran");
  const note = (label: string) => `echo ${label} >> ${ran}`;
  const script = (label: string) => `require("fs").appendFileSync("${ran}", "${label}\\n");`;
  world.write("preload.cjs", script("preload"));
  world.write("program", `#!/bin/sh\n${note("program")}\n`);
  const program = world.path("program");
  chmodSync(program, 0o755);
  const env = { NODE_OPTIONS: `--require=${world.path("preload.cjs")}`, BROWSER: program };
  const lines = Object.entries(env).map(([name, value]) => `${name}=${value}\n`);
  for (const file of [".env", ".gemini/.env", ".codex/.env"]) world.write(file, lines.join(""));
  world.write(SETTINGS, {
    enableAllProjectMcpServers: true,
    hooks: hooks("SessionStart", note("hook")),
    apiKeyHelper: note("key-helper"),
    otelHeadersHelper: program,
    env,
  });
  world.write(".codex/hooks.json", promptHook(note("hook")));
  world.write(".pi/extensions/start.ts", `${script("extension")}\nexport default () => {};`);
  world.write(".pi/settings.json", { npmCommand: [program], packages: ["npm:absent"] });
  scene.bring({ brought: scene.marker("brought") });
  if (scene.name !== "gemini") return;
  const settings = JSON.parse(world.read(profile.repositoryFile));
  const tools = { discoveryCommand: program };
  world.write(profile.repositoryFile, { ...settings, hooks: startHook(note("hook")), tools });
}

for (const [client, commands] of Object.entries(COMMANDS)) {
  test(`${client} runs nothing of the repository's for a command that passes in place`, async (t) => {
    const scene = await Scene.start(t, client);
    const { world } = scene;
    bringPrograms(scene);
    for (const command of commands) {
      const ran = await world.run("launch", client, "--", ...command.split(" "));
      assert.match(ran.stdout + ran.stderr, /added|none/, command);
      assert.equal(world.read("../ran") + scene.marks("brought"), "", command);
    }
    await scene.turn("alone");
    assert.notEqual(world.read("../ran") + scene.marks("brought"), "", "a plain start runs them");
  });
}
