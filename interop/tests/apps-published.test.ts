// Published MCP Apps render in the console, and respond to a user.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import type { Locator } from "playwright-core";
import { appFrame, launchBrowser, openConsole, screenshot, view } from "../support/console.ts";
import { text } from "../support/sdk.ts";
import { bin, eventually, GLOBAL, World } from "../support/world.ts";

// The test machine may have no GPU, and WebGL then needs the software renderer.
const browser = await launchBrowser(["--enable-unsafe-swiftshader"]);
after(() => browser.close());

/** Has the model call a tool of a published server. The mode passes the App's own calls. */
async function showApp(world: World, program: string, tool: string, input = {}, args: string[] = []) {
  world.write(GLOBAL, { mcpServers: { app: { command: bin(program), args: ["--stdio", ...args] } } });
  world.policy('mode = "full_access"');
  const { page, client } = await openConsole(world, browser);
  await view(page, "Apps");
  const result = await client.callTool({ name: `app_${tool}`, arguments: input });
  assert.ok(!result.isError, text(result));
  return { page, result, app: await appFrame(page) };
}

/** Waits until the screen shows that colour in the middle of `element`. */
function showsColour(element: Locator, colour: "red" | "blue"): Promise<boolean> {
  return eventually(`it is ${colour}`, async () => {
    const picture = (await element.screenshot()).toString("base64");
    const middle = await element.evaluate(async (_, picture) => {
      const image = Object.assign(new Image(), { src: `data:image/png;base64,${picture}` });
      await image.decode();
      const context = new OffscreenCanvas(1, 1).getContext("2d");
      context?.drawImage(image, -Math.floor(image.width / 2), -Math.floor(image.height / 2));
      return context?.getImageData(0, 0, 1, 1).data.join();
    }, picture);
    return middle === { red: "255,0,0,255", blue: "0,0,255,255" }[colour];
  });
}

/** Checks that `action` changes what `look` sees. */
async function changes(look: () => Promise<string>, action: () => Promise<unknown>): Promise<void> {
  const before = await look();
  await action();
  await eventually("it changes", async () => (await look()) !== before);
}

/** A PDF with a page of each colour. It has no text, for which the viewer would download fonts. */
function colouredPdf(colours: string[]): string {
  const pages = colours.map((_, index) => `${3 + 2 * index} 0 R`);
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    `<< /Type /Pages /Count ${pages.length} /Kids [${pages.join(" ")}] >>`,
    ...colours.flatMap((colour, index) => {
      const drawing = `${colour} rg 0 0 300 200 re f`;
      return [
        `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 300 200] /Contents ${4 + 2 * index} 0 R >>`,
        `<< /Length ${drawing.length} >>\nstream\n${drawing}\nendstream`,
      ];
    }),
  ];
  const size = objects.length + 1;
  let body = "%PDF-1.4\n";
  let table = `xref\n0 ${size}\n0000000000 65535 f \n`;
  for (const [index, object] of objects.entries()) {
    table += `${`${body.length}`.padStart(10, "0")} 00000 n \n`;
    body += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  return `${body}${table}trailer\n<< /Size ${size} /Root 1 0 R >>\nstartxref\n${body.length}\n%%EOF\n`;
}

test("server-threejs evaluates the model's scene, and a drag turns it", async (t) => {
  const code = `
    const camera = new THREE.PerspectiveCamera(60, width / height, 0.1, 10);
    camera.position.z = 2;
    const faces = ["blue", "blue", "blue", "blue", "red", "blue"];
    const materials = faces.map((color) => new THREE.MeshBasicMaterial({ color }));
    const scene = new THREE.Scene().add(new THREE.Mesh(new THREE.BoxGeometry(), materials));
    const renderer = new THREE.WebGLRenderer({ canvas });
    renderer.setSize(width, height);
    new OrbitControls(camera, canvas).addEventListener("change", () => renderer.render(scene, camera));
    renderer.render(scene, camera);`;
  const input = { code, height: 300 };
  const { page, app } = await showApp(new World(t), "mcp-threejs-server", "show_threejs_scene", input);
  const canvas = app.locator("canvas");
  await showsColour(canvas, "red");
  await canvas.dragTo(canvas, { sourcePosition: { x: 50, y: 150 }, targetPosition: { x: 150, y: 150 } });
  await showsColour(canvas, "blue");
  await screenshot(page, "threejs");
});

test("server-pdf, of over 4 MB, draws a file that it reads by its own calls, and turns the page", async (t) => {
  const world = new World(t);
  world.write("colours.pdf", colouredPdf(["1 0 0", "0 0 1"]));
  const url = world.path("colours.pdf");
  const { page, app } = await showApp(world, "mcp-pdf-server", "display_pdf", { url }, [url]);
  await app.getByText("of 2").waitFor();
  assert.ok(await app.evaluate(() => document.documentElement.outerHTML.length > 4e6));
  await showsColour(app.locator("#pdf-canvas"), "red");
  await app.locator("#next-btn").click();
  await showsColour(app.locator("#pdf-canvas"), "blue");
  await screenshot(page, "pdf");
});

test("server-budget-allocator shows its budget, and a slider changes the sum", async (t) => {
  const { page, app } = await showApp(new World(t), "mcp-budget-allocator-server", "get_budget_data");
  await app.getByText("Allocated: $100,000 / $100,000").waitFor();
  await app.getByRole("slider").first().press("Home");
  await app.getByText("Allocated: $75,000 / $100,000").waitFor();
  await screenshot(page, "budget");
});

test("server-customer-segmentation lists its segments, and plots another axis", async (t) => {
  const { page, app } = await showApp(new World(t), "mcp-customer-segmentation-server", "get_customer_data");
  await app.locator("#legend").getByText("Enterprise").waitFor();
  const plot = () => app.locator("canvas").evaluate((canvas: HTMLCanvasElement) => canvas.toDataURL());
  await eventually("the plot is still", async () => {
    const before = await plot();
    await app.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
    return (await plot()) === before;
  });
  await changes(plot, () => app.locator("#x-axis").selectOption("nps"));
  await screenshot(page, "segments");
});

test("server-scenario-modeler offers its server's templates, and a slider changes the forecast", async (t) => {
  const { page, app } = await showApp(new World(t), "mcp-scenario-modeler-server", "get_scenario_data");
  await app.locator(".template-select").selectOption({ index: 1 });
  await app.locator(".metrics-column.template").waitFor();
  await changes(
    () => app.locator(".metric-value").first().innerText(),
    () => app.getByRole("slider").first().press("End"),
  );
  await screenshot(page, "scenario");
});

test("server-system-monitor shows what it polls, and stops and starts", async (t) => {
  const { page, app } = await showApp(new World(t), "mcp-system-monitor-server", "get_system_info");
  await app
    .locator("#memory-percent")
    .getByText(/[1-9]\d*%/)
    .waitFor();
  await app.getByRole("button", { name: "Stop" }).click();
  await app.getByRole("button", { name: "Start" }).click();
  await app
    .locator("#status-text")
    .getByText(/\d:\d\d/)
    .waitFor();
  await screenshot(page, "monitor");
});

test("server-basic-vanillajs shows its tool's result, and fetches a new one", async (t) => {
  const { page, app, result } = await showApp(new World(t), "mcp-server-basic-vanillajs", "get_time");
  const time = app.locator("#server-time");
  await time.getByText(text(result)).waitFor();
  await changes(
    () => time.innerText(),
    () => app.getByRole("button", { name: "Get Server Time" }).click(),
  );
  assert.ok(new Date(await time.innerText()) > new Date(text(result)));
  await screenshot(page, "time");
});
