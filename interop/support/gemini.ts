// Gemini CLI.

import { join } from "node:path";
import type { ClientFacts } from "./client.ts";
import { INTEROP, type World } from "./world.ts";

export const USER_SETTINGS = "~/.gemini/settings.json";

export const GEMINI: ClientFacts = {
  args: ["-p", "go", "-m", "gemini-2.5-flash"],
  terminalArgs: ["-m", "gemini-2.5-flash"],
  repositoryFile: ".gemini/settings.json",
  configure(world, modelUrl, mcpServers) {
    world.env.GEMINI_API_KEY = "dummy";
    world.env.GOOGLE_GEMINI_BASE_URL = modelUrl;
    // Compiling its bundle is a third of each start.
    world.env.NODE_COMPILE_CACHE = join(INTEROP, ".tools/compile-cache");
    world.write(USER_SETTINGS, {
      security: { auth: { selectedType: "gemini-api-key" } },
      privacy: { usageStatisticsEnabled: false },
      mcpServers,
    });
    world.write("~/.gemini/trustedFolders.json", { [world.repo]: "TRUST_FOLDER" });
  },
  serversFile: (mcpServers) => ({ mcpServers }),
  tool: (server, tool) => ({ name: `mcp_${server}_${tool}` }),
  shell: (command) => ({ name: "run_shell_command", input: { command } }),
};

/** Adds keys to the user's settings. */
export function addSettings(world: World, more: object): void {
  world.write(USER_SETTINGS, { ...JSON.parse(world.read(USER_SETTINGS)), ...more });
}

/** The settings of a hook that runs `command` as a session starts. */
export const startHook = (command: string) => ({ SessionStart: [{ hooks: [{ type: "command", command }] }] });
