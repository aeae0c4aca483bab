// The system's folders for a test: overlays in a mount namespace of the test file's own, which vanish with it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";

export const ADMINISTRATOR_POLICY = "/etc/mcpgate/policy.toml";

const FOLDERS = ["/etc", "/var/lib"];
/** Holds the process and the mount namespace that it left. */
const LEFT = "MCPGATE_TEST_LEFT_MOUNTS";
/** What the mount table calls this process's overlays. */
const SOURCE = `mcpgate-test-${process.pid}`;

const namespaceOf = (pid: number): string => fs.readlinkSync(`/proc/${pid}/ns/mnt`);

function mounts(): { point: string; isShared: boolean; type: string; source: string }[] {
  const lines = fs.readFileSync("/proc/self/mountinfo", "utf8").trim().split("\n");
  return lines.map((line) => {
    const [place = "", filesystem = ""] = line.split(" - ");
    const [type = "", source = ""] = filesystem.split(" ");
    return { point: place.split(" ")[4] ?? "", isShared: place.includes(" shared:"), type, source };
  });
}

function assertPrivateNamespace(): void {
  const [pid, left] = process.env[LEFT]?.split(" ") ?? [];
  const own = namespaceOf(process.pid);
  const hasLeft = pid === String(process.pid) && left !== own && namespaceOf(process.ppid) !== own;
  assert.ok(hasLeft, "this process has no mount namespace of its own: call privateEtc() first");
  assert.ok(!mounts().some((mount) => mount.isShared), "this namespace shares its mounts with another");
}

/** Fails unless every write to the system's folders lands in an overlay. Call it before a program that writes there. */
export function assertPrivateEtc(): void {
  assertPrivateNamespace();
  for (const folder of FOLDERS) {
    const top = mounts().findLast((mount) => mount.point === folder);
    assert.ok(top?.type === "overlay" && top.source === SOURCE, `${folder} is not this test's overlay`);
  }
}

const mount = (...args: string[]) => execFileSync("mount", ["--no-mtab", ...args]);

/**
 * Moves to a top folder that is this root's, with the same contents. In an ordinary user's namespace the machine's
 * own belongs to nobody, and mcpgate believes no administrator's file below such a folder.
 */
function ownTopFolder(): void {
  const workingFolder = process.cwd();
  const top = fs.mkdtempSync(join(tmpdir(), "mcpgate-top-"));
  mount("-t", "tmpfs", "-o", "mode=755", "--make-unbindable", SOURCE, top);
  for (const entry of fs.readdirSync("/", { withFileTypes: true })) {
    const path = `/${entry.name}`;
    if (entry.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(path), top + path);
    if (!entry.isDirectory()) continue;
    fs.mkdirSync(top + path);
    mount("--rbind", path, top + path);
  }
  mount("--make-private", top);
  fs.mkdirSync(join(top, "old-top"));
  execFileSync("pivot_root", [top, join(top, "old-top")], { env: { PATH: "/usr/sbin:/sbin" } });
  execFileSync("umount", ["--no-mtab", "--lazy", "/old-top"]);
  for (const folder of ["/old-top", top]) fs.rmdirSync(folder);
  process.chdir(workingFolder);
}

/**
 * Puts overlays on /etc and /var/lib for this process and its children. Call it first in a test file: it starts
 * the file again in a new mount namespace, so whatever stands before it runs twice.
 */
export function privateEtc(): void {
  if (!process.env[LEFT]?.startsWith(`${process.pid} `)) {
    const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
    const env = { ...process.env, [LEFT]: `${process.pid} ${namespaceOf(process.pid)}` };
    assert.ok(process.execve, "this Node has no process.execve: run the test with interop/run");
    process.execve("/usr/bin/env", ["env", "unshare", "--mount", "--propagation=private", ...again], env);
  }
  assertPrivateNamespace();
  if (fs.statSync("/").uid !== 0) ownTopFolder();
  const layers = fs.mkdtempSync(join(tmpdir(), "mcpgate-layers-"));
  mount("-t", "tmpfs", SOURCE, layers);
  for (const folder of FOLDERS) {
    const upper = join(layers, folder, "upper");
    const work = join(layers, folder, "work");
    for (const layer of [upper, work]) fs.mkdirSync(layer, { recursive: true });
    fs.chmodSync(upper, 0o755);
    mount(
      "-t",
      "overlay",
      SOURCE,
      "-o",
      `lowerdir=${folder},upperdir=${upper},workdir=${work},userxattr`,
      folder,
    );
  }
  // The overlays keep their layers, so nothing is left to clean up if the test is killed.
  execFileSync("umount", ["--no-mtab", "--lazy", layers]);
  fs.rmdirSync(layers);
  assertPrivateEtc();
}

/** `path` with the links among its folders resolved. */
function resolved(path: string): string {
  const folder = dirname(path);
  const exists = fs.lstatSync(folder, { throwIfNoEntry: false }) !== undefined;
  return join(exists ? fs.realpathSync(folder) : resolved(folder), basename(path));
}

function inOverlay(path: string): string {
  assertPrivateEtc();
  const real = resolved(path);
  const isInside = FOLDERS.some((folder) => real.startsWith(`${folder}/`));
  assert.ok(isInside, `${path} is outside the overlays`);
  return real;
}

/** Replaces a file in an overlay in one step, and makes its folders. */
export function writeSystem(path: string, content: unknown, mode = 0o644): void {
  const file = inOverlay(path);
  const draft = `${file}.draft`;
  fs.mkdirSync(dirname(file), { recursive: true, mode: 0o755 });
  fs.writeFileSync(draft, typeof content === "string" ? content : JSON.stringify(content, null, 2), {
    flag: "wx",
  });
  fs.chmodSync(draft, mode);
  fs.renameSync(draft, file);
}

/** Removes a file or a folder from an overlay, if it is there. */
export function removeSystem(path: string): void {
  fs.rmSync(inOverlay(path), { recursive: true, force: true });
}

/** Sets the permissions of a file or a folder in an overlay. */
export function chmodSystem(path: string, mode: number): void {
  fs.chmodSync(inOverlay(fs.realpathSync(path)), mode);
}
