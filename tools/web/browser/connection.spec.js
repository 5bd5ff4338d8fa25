import { spawn } from "node:child_process";
import { once } from "node:events";
import { command } from "../test/world.js";
import { enter, expect, positionOf, snapshots, test, toasts, walkTo } from "./fixtures.js";

const WALK_SPEED = 5;

/** Adds a gateway process to the world, and returns a function that kills it. */
async function addGateway(world, address) {
  const env = { ...process.env, AREAMESH_NATS_URL: world.nats, AREAMESH_GATEWAY_LISTEN: address, AREAMESH_ALLOWED_ORIGINS: new URL(world.play).origin };
  const child = spawn(await command(), ["serve", "gateway"], { env, stdio: "ignore" });
  const exited = once(child, "exit");
  return () => (child.kill("SIGKILL"), exited);
}

test("a page resumes as the same entity after its gateway restarts", async ({ world, open }) => {
  const page = await open();
  page.excusedError = /WebSocket connection to/;
  const gateways = [];
  page.on("websocket", (socket) => gateways.push(new URL(socket.url()).host));
  let kill = await addGateway(world, "127.0.0.1:0");
  try {
    // A login picks a gateway at random.
    await expect(async () => {
      await enter(page, world, "Nora");
      expect(gateways.at(-1)).not.toBe(world.gateway);
    }).toPass({ intervals: [0], timeout: 60_000 });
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
    await kill();
    kill = await addGateway(world, address);
    await expect(toasts(page)).toContainText("Reconnected.");
    await expect(page.locator("#status")).toBeHidden();
    expect(await page.evaluate(() => window.statuses)).toContain("Connection lost. Reconnecting…");
    expect(gateways.length).toBeGreaterThan(before.connections);
    expect(await entityOf()).toBe(before.entity);
    expect((await positionOf(page)).x).toBeCloseTo(before.position.x, 0);
    await walkTo(page, { x: -11, z: -3 });
    await expect.poll(async () => (await positionOf(page)).x).toBeGreaterThan(-12);
    await page.evaluate(() => window.client.close());
  } finally {
    await kill();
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
