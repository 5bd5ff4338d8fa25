import { addGateway } from "../test/world.js";
import { enter, expect, positionOf, snapshots, test, toasts, walkTo } from "./fixtures.js";

const WALK_SPEED = 5;

/** Logs in under new names until one is given the added gateway. It returns the list of the gateways that the page connects to. */
async function enterAtAddedGateway(page, world, name) {
  const gateways = [];
  page.on("websocket", (socket) => gateways.push(new URL(socket.url()).host));
  await expect(async () => {
    await page.evaluate(() => window.client?.close());
    await enter(page, world, `${name}${gateways.length}`);
    expect(gateways.at(-1)).not.toBe(world.gateway);
  }).toPass({ intervals: [0], timeout: 60_000 });
  return gateways;
}

test("a page plays on, and shows nothing, while its player moves to another gateway", async ({ world, open }) => {
  const page = await open();
  const gateway = await addGateway(world);
  try {
    const gateways = await enterAtAddedGateway(page, world, "Mo");
    await snapshots(page, 10);
    await page.evaluate(() => {
      const { client } = window;
      const before = new Set(client.entities.values());
      const left = new Set();
      window.noticed = [];
      client.on("state", ({ state }) => window.noticed.push(state));
      client.on("scene", ({ scene }) => window.noticed.push(scene));
      // Shots come and go, and a bot may walk out of view. But nothing comes straight back as another object.
      client.on("leave", (entity) => (entity.id === client.entityId ? window.noticed.push("the player left") : left.add(entity.id)));
      client.on("enter", (entity) => left.has(entity.id) && entity.type === "villager" && window.noticed.push("a villager came back"));
      window.kept = () => [...client.entities.values()].filter((entity) => before.has(entity)).length;
    });
    await Promise.all([gateway.stop(), walkTo(page, { x: -14, z: -3 })]);
    await walkTo(page, { x: -11, z: -3 });
    await expect.poll(async () => (await positionOf(page)).x).toBeGreaterThan(-12);

    expect(gateways.at(-1)).toBe(world.gateway);
    expect(await page.evaluate(() => [window.noticed, window.client.stats.moves, window.client.stats.resumes])).toEqual([[], 1, 0]);
    expect(await page.evaluate(() => window.kept())).toBeGreaterThan(1);
    await expect(toasts(page)).not.toContainText("Reconnected.");
  } finally {
    await gateway.stop("SIGKILL");
  }
});

test("a page resumes as the same entity after its gateway restarts", async ({ world, open }) => {
  const page = await open();
  page.excusedError = /WebSocket connection to/;
  let gateway = await addGateway(world);
  try {
    const gateways = await enterAtAddedGateway(page, world, "Nora");
    await walkTo(page, { x: -14, z: -3 });
    await snapshots(page, 5);
    const entityOf = () => page.evaluate(() => window.client.entityId);
    const before = { entity: await entityOf(), position: await positionOf(page), connections: gateways.length };
    await page.evaluate(() => {
      const status = document.getElementById("status");
      window.statuses = [];
      new MutationObserver(() => window.statuses.push(status.textContent)).observe(status, { childList: true });
    });

    const address = gateways.at(-1);
    await gateway.stop("SIGKILL");
    // The toast may be gone by the time that the new gateway is in the plan.
    [gateway] = await Promise.all([addGateway(world, address), expect(toasts(page)).toContainText("Reconnected.")]);
    await expect(page.locator("#status")).toBeHidden();
    expect(await page.evaluate(() => window.statuses)).toContain("Connection lost. Reconnecting…");
    expect(gateways.length).toBeGreaterThan(before.connections);
    expect(await entityOf()).toBe(before.entity);
    expect((await positionOf(page)).x).toBeCloseTo(before.position.x, 0);
    await walkTo(page, { x: -11, z: -3 });
    await expect.poll(async () => (await positionOf(page)).x).toBeGreaterThan(-12);
    await page.evaluate(() => window.client.close());
  } finally {
    await gateway.stop("SIGKILL");
  }
});

test("a page says so when its player joins from another", async ({ join }) => {
  const first = await join("Olga");
  await join("Olga");
  await expect(first.locator("#status")).toContainText("Disconnected: you joined from somewhere else.");
});

/** While `window.throttled`, timers fire at most once a second and frames not at all, as in a hidden tab. */
function throttle() {
  const { setTimeout: timeout, setInterval: interval, requestAnimationFrame: frame } = window;
  window.setTimeout = (run, delay = 0, ...rest) => timeout(run, window.throttled ? Math.max(delay, 1000) : delay, ...rest);
  window.setInterval = (run, delay) => {
    let last = 0;
    return interval(() => {
      if (window.throttled && performance.now() - last < 1000) return;
      last = performance.now();
      run();
    }, delay);
  };
  window.requestAnimationFrame = (run) => frame((time) => (window.throttled ? window.requestAnimationFrame(run) : run(time)));
}

test("a throttled tab stays in the world and replays no movement", async ({ join }) => {
  const page = await join("Pia", (opened) => opened.addInitScript(throttle));
  const watcher = await join("Quinn");
  const seconds = 4;
  // The key stays down, so that every tick which is made up would move the player.
  await page.evaluate(() => (window.throttled = true));
  await page.keyboard.down("a");
  await snapshots(page, seconds * 20);
  await expect(watcher.locator("#players")).toContainText("Pia");

  await page.evaluate(() => {
    window.throttled = false;
    document.dispatchEvent(new Event("visibilitychange"));
  });
  await snapshots(page, 30);
  const { x } = await positionOf(page);
  expect(-10 - x).toBeLessThan((seconds * WALK_SPEED) / 3);
  expect(await page.evaluate(() => [window.client.state, window.client.stats.resumes])).toEqual(["connected", 0]);
  await walkTo(page, { x: x - 3, z: 0 });
  await expect.poll(async () => (await positionOf(page)).x).toBeLessThan(x - 2);
});

test("keys are released when the window loses focus", async ({ join }) => {
  const page = await join("Rui");
  await page.keyboard.down("a");
  await expect.poll(async () => (await positionOf(page)).x).toBeLessThan(-11);
  await page.evaluate(() => dispatchEvent(new Event("blur")));
  await snapshots(page, 10);
  const stopped = await positionOf(page);
  await snapshots(page, 10);
  expect(await positionOf(page)).toEqual(stopped);
});
