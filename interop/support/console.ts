// A running console with a page open in headless Chromium, and a gateway whose client has no dialog.

import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { type Browser, chromium, type Frame, type Locator, type Page } from "playwright-core";
import { connect, gateway, newClient } from "./sdk.ts";
import { eventually, MCPGATE, type World } from "./world.ts";

export function chromiumPath(): string {
  const found = (process.env.PATH ?? "")
    .split(":")
    .flatMap((folder) => ["chromium", "chromium-browser"].map((name) => join(folder, name)))
    .find(existsSync);
  if (!found) throw new Error("these tests need chromium on PATH");
  return found;
}

export function launchBrowser(args: string[] = []): Promise<Browser> {
  return chromium.launch({ executablePath: chromiumPath(), args });
}

export async function startConsole(world: World): Promise<string> {
  const [url] = await once(
    createInterface({ input: world.start(MCPGATE, ["console", "--no-open"]).stdout }),
    "line",
  );
  return url;
}

export async function openConsole(world: World, browser: Browser) {
  const url = await startConsole(world);
  const context = await browser.newContext({ viewport: { width: 1180, height: 720 } });
  world.defer(() => context.close());
  const page = await context.newPage();
  await page.goto(url);
  await page.getByText("● Connected").waitFor();
  const client = await connect(world, newClient(), gateway(world));
  return { url, page, client };
}

export const view = (page: Page, name: string): Promise<void> =>
  page.locator("nav").getByRole("button", { name }).click();

/** The card of the call whose argument is `note`, also after it has ended. */
export const cardOf = (page: Page, note: string): Locator =>
  page.locator("#waiting-list > *", { hasText: `"${note}"` });

export const buttonOf = (card: Locator, name: string): Locator =>
  card.getByRole("button", { name, exact: true });

/** Holds back the page's answers, as a slow machine would, until the function that it gives is called. */
export async function holdAnswers(page: Page): Promise<() => void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  await page.route("**/api/reply", (route) => promise.then(() => route.continue()));
  return resolve;
}

/** Answers the request at the top, and waits for the gateway to say how it ended. */
export async function answer(page: Page, label: "Allow" | "Deny"): Promise<void> {
  const card = await page.locator(".request").first().elementHandle();
  const button = page.locator(".request").first().getByRole("button", { name: label });
  // No card moves once the pointer is on the list.
  await page.locator(".request h2").first().hover();
  await button.click();
  await page.waitForFunction((card) => card?.ariaBusy !== "true", card);
  await page.mouse.move(0, 0);
}

/** The inner frame of the App that is shown. */
export const appFrame = (page: Page): Promise<Frame> =>
  eventually("an App's frame", () => page.frames().find((frame) => frame.url() === "about:srcdoc"));

/** Saves what the page shows, in light and dark, if SCREENSHOTS names a folder. The temporary path gets a name. */
export async function screenshot(page: Page, name: string): Promise<void> {
  for (const colorScheme of process.env.SCREENSHOTS ? (["dark", "light"] as const) : []) {
    await page.emulateMedia({ colorScheme });
    await page.waitForTimeout(700);
    await page.evaluate(() => {
      const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
      while (texts.nextNode())
        texts.currentNode.nodeValue =
          texts.currentNode.nodeValue?.replace(/\/\S*mcpgate-\w+\/(home)?/g, (_, home) =>
            home ? "~" : "~/src/",
          ) ?? "";
    });
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${colorScheme}.png` });
  }
}
