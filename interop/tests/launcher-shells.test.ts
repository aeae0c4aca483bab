// After `setup --launcher`, real bash, zsh and fish find the launcher before a decoy client.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { type TestContext, test } from "node:test";
import { finished, MCPGATE, World } from "../support/world.ts";

const FOLDER = "~/.local/share/mcpgate/bin";
const PREPEND = 'export PATH="$HOME/.local/bin:$PATH"\n';
const FISH_PREPEND = "fish_add_path --path --move ~/.local/bin\n";
const FIND = 'echo "found=$(command -v claude)"';
const STARTS = ["-l", "-i", "-li"];

function withDecoy(t: TestContext): World {
  const world = new World(t);
  world.env.PATH = "/usr/bin:/bin";
  world.env.TERM = "dumb";
  world.write("~/.local/bin/claude", '#!/bin/sh\necho "decoy $*"\n');
  fs.chmodSync(world.path("~/.local/bin/claude"), 0o755);
  // Without this folder, an interactive fish reads every manual page in the background.
  fs.mkdirSync(world.path("~/.local/share/fish/generated_completions"), { recursive: true });
  return world;
}

const setUp = (world: World, ...flags: string[]) =>
  world.ok("setup", "claude", "--launcher", "--yes", ...flags);

/** Runs a shell in a session of its own, so that an interactive one cannot take the terminal of the tests. */
async function shell(world: World, args: string[], input = ""): Promise<string> {
  const child = world.start("setsid", ["--wait", ...args]);
  if (input) child.stdin.write(input);
  child.stdin.end();
  const { stdout, stderr } = await finished(child);
  assert.doesNotMatch(stderr, /path\.sh|mcpgate\.fish|_mcpgate_path/);
  return stdout;
}

async function assertFinds(world: World, folder: string, args: string[], input = ""): Promise<void> {
  const found = /found=(.*)/.exec(await shell(world, args, input))?.[1];
  assert.equal(found, world.path(`${folder}/claude`), args.join(" "));
}

const layouts: {
  name: string;
  shell: string;
  files: Record<string, string>;
  env?: Record<string, string>;
}[] = [
  {
    name: "Debian's files",
    shell: "bash",
    files: {
      "~/.profile": `. ~/.bashrc\n${PREPEND}`,
      "~/.bashrc": `case $- in *i*) ;; *) return ;; esac\n${PREPEND}`,
    },
  },
  {
    name: "a .bash_profile",
    shell: "bash",
    files: { "~/.bash_profile": PREPEND, "~/.bashrc": `set -u\n${PREPEND}` },
  },
  { name: "its files in the home", shell: "zsh", files: { "~/.zprofile": PREPEND, "~/.zshrc": PREPEND } },
  {
    name: "a ZDOTDIR that only .zshenv knows",
    shell: "zsh",
    files: { "~/.zshenv": "echo hello\nZDOTDIR=~/z\n", "~/z/.zlogin": PREPEND, "~/z/.zshrc": PREPEND },
  },
  { name: "an exported ZDOTDIR", shell: "zsh", files: { "~/z/.zshenv": PREPEND }, env: { ZDOTDIR: "~/z" } },
  { name: "its files in the home", shell: "fish", files: { "~/.config/fish/config.fish": FISH_PREPEND } },
  {
    name: "XDG_CONFIG_HOME and fish_user_paths",
    shell: "fish",
    files: { "~/x/fish/config.fish": "fish_add_path ~/.local/bin\n" },
    env: { XDG_CONFIG_HOME: "~/x" },
  },
];

for (const layout of layouts) {
  test(`${layout.shell} with ${layout.name} finds the launcher first, until it is undone`, async (t) => {
    const world = withDecoy(t);
    for (const [file, text] of Object.entries(layout.files)) world.write(file, text);
    for (const [name, folder] of Object.entries(layout.env ?? {})) world.env[name] = world.path(folder);
    await setUp(world);
    for (const flags of STARTS) await assertFinds(world, FOLDER, [layout.shell, flags, "-c", FIND]);

    const script = `claude --version; printenv PATH; '${MCPGATE}' doctor`;
    const said = await shell(world, [layout.shell, "-li", "-c", script]);
    assert.match(said, /decoy --version/);
    assert.match(said, /this shell goes through the launcher/);
    const path = /^\/.*:.*$/m.exec(said)?.[0].split(":") ?? [];
    assert.equal(path.lastIndexOf(world.path(FOLDER)), 0, said);
    assert.ok(!path.includes(""), said);

    await setUp(world, "--undo");
    for (const flags of STARTS) await assertFinds(world, "~/.local/bin", [layout.shell, flags, "-c", FIND]);
  });
}

test("a folder that a later line or a typed command puts first does not stay there", async (t) => {
  const world = withDecoy(t);
  await setUp(world);
  for (const name of ["bash", "zsh"]) {
    world.write(`~/.${name}rc`, world.read(`~/.${name}rc`) + PREPEND);
    await assertFinds(world, FOLDER, [name, "-i"], `${FIND}\n`);
    await assertFinds(world, FOLDER, [name, "-i"], `claude --version\n${PREPEND}${FIND}\n`);
    assert.match(await shell(world, [name, "-i"], `(exit 7)\necho "status=$?"\n`), /status=7/);
  }
  await assertFinds(world, FOLDER, ["fish", "-c", FISH_PREPEND + FIND]);
});

test("sh reads the line in .profile, and the user's own prompt command still runs in bash", async (t) => {
  const world = withDecoy(t);
  world.write("~/.profile", PREPEND);
  world.write("~/.bashrc", "PROMPT_COMMAND='echo mine;'\n");
  await setUp(world);
  await assertFinds(world, FOLDER, ["sh", "-l", "-c", FIND]);
  assert.match(await shell(world, ["bash", "-i"], "true\n"), /mine/);
});
