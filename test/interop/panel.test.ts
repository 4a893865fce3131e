// The panel in Chromium. With MCP_XS_PICTURE=docs/panel.png it also takes the picture for the docs.
import assert from "node:assert/strict";
import { chromium, type Browser, type Page } from "playwright-core";
import { eventually } from "../fixtures/features/client";
import { startPanelSim, type PanelSim } from "../fixtures/hardware/panel";
import { textOf } from "../support/peer";

describe("the panel in a browser", () => {
  let browser: Browser;
  let page: Page;
  let sim: PanelSim;
  const problems: string[] = [];
  const shows = (name: string, text: string) =>
    page.getByRole("article", { name }).getByText(text, { exact: true }).waitFor();
  const reads = (name: string, text: string) =>
    eventually(async () => textOf(await sim.call(name)).includes(text), `${name} to give ${text}`);

  async function open(app?: string) {
    sim = await startPanelSim(app ? { app } : {});
    page = await browser.newPage({ viewport: { width: 1120, height: 730 } });
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => problems.push(message.text()));
    await page.goto(sim.panel);
    await page.getByText("running", { exact: true }).waitFor();
  }

  before(
    async () => (browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" })),
  );
  afterEach(() => page.close().finally(sim.stop));
  after(() => browser.close());

  it("shows the greenhouse live, and sets its inputs", async () => {
    await open();
    await shows("pump", "off");
    await page.getByRole("switch", { name: "door" }).click();
    await shows("door", "active");
    await page.getByRole("slider", { name: "temperature" }).fill("625");
    await page.getByRole("slider", { name: "soil" }).fill("220");
    await shows("soil", "22 %");
    await reads("read_soil", '"value":22');
    await reads("read_air", '"temperature":30');
    await reads("read_door", "true");
    await sim.call("set_vent", { degrees: 120 });
    await sim.call("set_vent", { degrees: 60 });
    await sim.call("set_fan", { percent: 70 });
    await sim.call("set_pump", { on: true });
    await shows("vent", "60°");
    await shows("fan", "70 %");
    await shows("pump", "on");
    assert.match(await page.locator("li.error").innerText(), /set_vent[^]*at most 90/);
    assert.match(await page.getByRole("listitem").first().innerText(), /set_pump[^]*will be off in 30 s/);
    await page.getByText(/^[\d.]+ KB of 64 KB$/).waitFor();
    await eventually(() => page.evaluate('document.querySelector("#heap-line").getBBox().width > 590'), "the plot");
    if (process.env.MCP_XS_PICTURE) await page.screenshot({ path: process.env.MCP_XS_PICTURE, animations: "disabled" });

    await page.setViewportSize({ width: 360, height: 700 });
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 360);
    assert.deepEqual(problems, []);
    await sim.stop();
    await page.getByText("the simulator has ended").waitFor();
  });

  it("keeps an app's and a client's markup as text, and shows pins that the app opens itself", async () => {
    await open("test/fixtures/hardware/bench.ts");
    await shows("fan", "<img src=x onerror=alert(1)>");
    await sim.call("<img src=y>", { text: "<img src=z>" });
    await page.getByText("<img src=y>", { exact: true }).waitFor();
    assert.equal(await page.locator("img").count(), 0);
    await sim.call("misuse");
    await shows("GPIO 18", "1,024 Hz");
  });
});
