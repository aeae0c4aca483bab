// Each client alone, under `run` and behind its launcher: the model is sent the same, and each of the user's servers gets the same.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import type { IncomingHttpHeaders } from "node:http";
import { join } from "node:path";
import { describe, test } from "node:test";
import { type MarkerStart, Scene, type StartOptions } from "../support/clients.ts";
import type { HttpMarker } from "../support/http-marker.ts";
import { ideTurn, ideWrapper, setUpLauncher } from "../support/launcher.ts";
import type { Body, Step } from "../support/model.ts";
import { FIXTURES, FROM_ACTIVE_ITEM } from "../support/parity.ts";
import { bin, INTEROP, type Ran } from "../support/world.ts";

type Workspace = "inert" | "approved";

/** How the client is started. The last two are Claude Code's IDE extension, by itself and with our wrapper. */
type Way = StartOptions["under"] | "extension" | "wrapper";

/** One thing that is there only alone, or only under `run`. */
interface Difference {
  only: "alone" | "run";
  /** Its kind, a colon and its text. */
  fact: string;
}

/** A difference that the docs list, by the name that they give it. */
interface Documented {
  name: string;
  clients?: string[];
  workspace?: Workspace;
  only?: Difference["only"];
  fact: RegExp;
}

const DOCUMENTED: Documented[] = [
  { name: "The folder of your own servers", workspace: "inert", fact: /^folder: / },
  { name: "`MCPGATE_SERVER`", only: "run", fact: /^variable: MCPGATE_SERVER=1$/ },
  {
    name: "Transport headers",
    fact: /^header: (user-agent|accept|accept-\w+|sec-fetch-mode|connection|mcp-protocol-version)=/,
  },
  { name: "The stand-in home", clients: ["gemini"], fact: /^text: .*\/home\/\.gemini\/tmp\// },
];

/** What also differs between two sessions of a client alone. */
const VARYING_KEYS = ["id", "metadata", "client_metadata", "prompt_cache_key"];
const VARYING_VALUES = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{32}\b|\d+(?=\.sock)/g;

/** Every line of every string in a request, and every other value with its key. */
function lines(value: Body, key = ""): string[] {
  if (VARYING_KEYS.includes(key)) return [];
  if (typeof value === "string") return value.split("\n").filter((line) => line.trim() !== "");
  if (typeof value !== "object" || value === null) return [`${key} is ${value}`];
  return Object.entries(value).flatMap(([innerKey, inner]) => lines(inner, innerKey));
}

/** Each tool of a request with all of its definition. */
function tools({ cache_control: _onWhicheverCameLast, ...tool }: Body): string[] {
  if (tool.functionDeclarations) return tool.functionDeclarations.flatMap(tools);
  if (tool.type !== "namespace") return [`${tool.name ?? tool.type} ${JSON.stringify(tool)}`];
  const members = tool.tools.flatMap(tools).map((member: string) => `${tool.name}__${member}`);
  return [`${tool.name}__ ${tool.description}`, ...members];
}

function modelFacts({ tools: offered, ...rest }: Body): string[] {
  return [
    ...offered.flatMap(tools).map((tool: string) => `tool: ${tool}`),
    ...lines(rest).map((line) => `text: ${line}`),
  ];
}

function serverFacts(start: MarkerStart, headers: IncomingHttpHeaders): string[] {
  const { "content-length": _length, ...lasting } = headers;
  return [
    `arguments: ${JSON.stringify(start.args)}`,
    `folder: ${start.cwd}`,
    ...Object.entries(start.env).map(([name, value]) => `variable: ${name}=${value}`),
    ...Object.entries(lasting).map(([name, value]) => `header: ${name}=${value}`),
  ];
}

/** `env` without what any shell sets, and without the launchers' folder on PATH. */
function beforeTheShell({ world }: Scene, env: MarkerStart["env"]): MarkerStart["env"] {
  const { PWD: _folder, SHLVL: _level, _: _program, ...rest } = env;
  return { ...rest, PATH: rest.PATH.replace(`${world.path("~/.local/share/mcpgate/bin")}:`, "") };
}

function turn(scene: Scene, under: Way, steps: Step[]): Promise<Ran> {
  const { args } = FIXTURES[scene.name];
  if (under !== "extension" && under !== "wrapper") return scene.turn({ under, args }, ...steps);
  scene.model.begin(steps);
  const wrapper = under === "wrapper" ? [ideWrapper(scene.world)] : [];
  return ideTurn(scene.world, [...wrapper, bin("claude")], args);
}

/** Runs one turn that calls both of the user's servers, and gives all that the model and the servers got. */
async function observe(scene: Scene, web: HttpMarker, under: Way): Promise<Set<string>> {
  const ran = await turn(scene, under, [
    scene.direct("own", "mark", under),
    scene.direct("web", "mark", under),
  ]);
  for (const label of ["own", "web"]) {
    assert.match(scene.marks(label), new RegExp(`called ${under}`), `${scene.model.results}\n${ran.stderr}`);
  }
  const start = scene.starts("own").at(-1) ?? assert.fail("own never started");
  if (under === "launcher" || under === "wrapper") start.env = beforeTheShell(scene, start.env);
  const headers = web.headers.findLast((sent) => sent["content-type"]) ?? {};
  const facts = [...modelFacts(scene.model.mainRequests()[0]), ...serverFacts(start, headers)];
  return new Set(facts.map((fact) => fact.replace(VARYING_VALUES, "ID")));
}

async function prepare(scene: Scene, workspace: Workspace): Promise<HttpMarker> {
  const { world } = scene;
  const fixture = FIXTURES[scene.name];
  const web = await scene.httpMarker("web");
  world.env.SSH_AUTH_SOCK = world.path("~/agent.socket");
  world.env.KUBECONFIG = world.path("~/kube.yaml");
  world.env.SERVICE_TOKEN = "dummy";
  const local = { ...scene.fullMarker("own", "--db-path", "dev.db", "two words"), env: { REGION: "north" } };
  scene.own({
    own: { ...local, ...fixture.entryKeys, ...fixture.localKeys },
    web: {
      ...fixture.remoteEntry(web.url, { "X-Team": "shop", Authorization: "Bearer dummy" }),
      ...fixture.entryKeys,
    },
  });
  world.policy('mode = "full_access"');
  const files = { ...fixture.inertFiles, ...(workspace === "approved" && fixture.activeFiles) };
  for (const [file, content] of Object.entries(files)) world.write(file, content);
  if (workspace === "approved") await world.ok("approve", "--workspace", "--yes", "--client", scene.name);
  return web;
}

function isDocumented(difference: Difference, client: string, workspace: Workspace): boolean {
  return DOCUMENTED.some(
    (entry) =>
      (entry.clients ?? [client]).includes(client) &&
      (entry.workspace ?? workspace) === workspace &&
      (entry.only ?? difference.only) === difference.only &&
      entry.fact.test(difference.fact),
  );
}

function undocumented(alone: Set<string>, gated: Set<string>, client: string, workspace: Workspace): string {
  const differences: Difference[] = [
    ...[...alone.difference(gated)].map((fact) => ({ only: "alone" as const, fact })),
    ...[...gated.difference(alone)].map((fact) => ({ only: "run" as const, fact })),
  ];
  return differences
    .filter((difference) => !isDocumented(difference, client, workspace))
    .map(({ only, fact }) => `only ${only}: ${fact}`)
    .join("\n");
}

for (const [client, fixture] of Object.entries(FIXTURES)) {
  describe(client, () => {
    for (const workspace of ["inert", "approved"] as const) {
      test(`in an ${workspace} workspace, run and the launcher differ from the client alone only as documented`, async (t) => {
        const scene = await Scene.start(t, client);
        const web = await prepare(scene, workspace);
        // This goes first, so that nothing that an earlier session left behind can help it.
        const underRun = await observe(scene, web, "run");
        await setUpLauncher(scene.world, client);
        const byLauncher = await observe(scene, web, "launcher");
        const alone = await observe(scene, web, "alone");

        const expected = [...fixture.inertTexts, "REGION=north", "KUBECONFIG=", "x-team=shop"];
        if (workspace === "approved") expected.push(FROM_ACTIVE_ITEM);
        for (const text of expected) {
          assert.ok(
            [...alone].some((fact) => fact.includes(text)),
            `the control lacks ${text}`,
          );
        }
        assert.equal(undocumented(alone, underRun, client, workspace), "");
        assert.equal(undocumented(alone, byLauncher, client, workspace), "");
      });
    }
  });
}

for (const workspace of ["inert", "approved"] as const) {
  test(`in an ${workspace} workspace, the IDE's wrapper differs from its extension alone only as documented`, async (t) => {
    const scene = await Scene.start(t, "claude");
    const web = await prepare(scene, workspace);
    await setUpLauncher(scene.world, "claude");
    const wrapped = await observe(scene, web, "wrapper");
    const alone = await observe(scene, web, "extension");
    assert.equal(undocumented(alone, wrapped, "claude", workspace), "");
  });
}

test("the docs list each difference that these tests allow", () => {
  const docs = readFileSync(join(INTEROP, "../docs/clients/README.md"), "utf8");
  for (const { name } of DOCUMENTED) assert.ok(docs.includes(`| ${name} |`), name);
});
