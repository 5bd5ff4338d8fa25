import { test as base, expect } from "@playwright/test";
import { startWorld } from "../test/world.js";

export { expect };

export const test = base.extend({
  world: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const world = await startWorld({ bots: 1 });
      await use(world);
      await world.stop();
    },
    { scope: "worker", timeout: 300_000 },
  ],

  /** Opens a player's page. The test fails if any page logs an error or asks anything of another host. */
  open: async ({ world, browser }, use) => {
    const pages = [];
    const faults = [];
    await use(async (prepare) => {
      const page = await browser.newPage();
      const check = (url) => new URL(url).hostname === new URL(world.play).hostname || faults.push(`a request for ${url}`);
      page.on("request", (request) => check(request.url()));
      page.on("websocket", (socket) => check(socket.url()));
      page.on("pageerror", (error) => faults.push(error.stack));
      page.on("console", (message) => message.type() === "error" && !page.excusedError?.test(message.text()) && faults.push(message.text()));
      pages.push(page);
      await prepare?.(page);
      return page;
    });
    for (const page of pages) {
      await page.evaluate(() => window.client?.close());
      await page.close();
    }
    expect(faults).toEqual([]);
  },

  join: async ({ world, open }, use) => {
    await use(async (name, prepare) => enter(await open(prepare), world, name));
  },
});

export async function enter(page, world, name) {
  await page.goto(new URL(`/play/?name=${encodeURIComponent(name)}`, world.play).href);
  await expect(page.locator("#you")).toHaveText(name);
  return page;
}

/** Where the server last said that the page's player is. */
export const positionOf = (page) => page.evaluate(() => window.client.serverPose(window.client.self).position);

/** What a page knows of the entities of a type. */
export const seenBy = (page, type) =>
  page.evaluate((wanted) => {
    const { client } = window;
    const entities = [...client.entities.values()].filter((entity) => entity.type === wanted);
    return entities.map((entity) => ({ id: entity.id, pending: entity.pending, ...entity.traits, ...client.pose(entity)?.position }));
  }, type);

export const toasts = (page) => page.locator("#toasts");

export async function pointAt(page, { x, y = 0, z }) {
  await page.mouse.move(...(await page.evaluate((point) => window.camera.project(...point), [x, y, z])));
}

/** Steers with the page's keys until the player is there, or in another room. It runs in the page, to turn in time. */
export function walkTo(page, target) {
  return page.evaluate(async ({ x, z }) => {
    const { client } = window;
    const { room } = client.scene;
    const press = (keys) => Object.entries(keys).forEach(([code, down]) => dispatchEvent(new KeyboardEvent(down ? "keydown" : "keyup", { code })));
    for (;;) {
      const at = client.pose(client.self)?.position ?? { x, z };
      const [east, north] = client.scene.room === room ? [x - at.x, z - at.z] : [0, 0];
      const keys = { KeyD: east > 0.5, KeyA: east < -0.5, KeyW: north > 0.5, KeyS: north < -0.5 };
      press({ ...keys, ShiftLeft: Math.hypot(east, north) > 3 });
      if (!Object.values(keys).includes(true)) return;
      await new Promise((resolve) => setTimeout(resolve, 15));
    }
  }, target);
}

/** Waits for the server to send that many more snapshots. */
export async function snapshots(page, count) {
  const counted = () => page.evaluate(() => window.client.stats.snapshots);
  const wanted = (await counted()) + count;
  await expect.poll(counted, { intervals: [100] }).toBeGreaterThanOrEqual(wanted);
}

/** Keeps the texts that the page draws on canvases in `window.drawn`. Pass it to `join`. */
export const recordDrawnText = (page) =>
  page.addInitScript(() => {
    const { fillText } = CanvasRenderingContext2D.prototype;
    window.drawn = new Set();
    CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
      window.drawn.add(text);
      fillText.call(this, text, ...rest);
    };
  });

export const drawnText = (page) => page.evaluate(() => [...window.drawn]);
