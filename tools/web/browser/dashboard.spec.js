import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { WebSocket } from "ws";
import { Client, arenaStep } from "../sdk/index.js";
import { command, start, startWorld, until } from "../test/world.js";
import { test as base, drawnText, expect, recordDrawnText } from "./fixtures.js";

const test = base.extend({
  // These tests reshape their world, so they share it with no others.
  world: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const world = await startWorld({ bots: 3 });
      await use(world);
      await world.stop();
    },
    { scope: "worker", timeout: 300_000 },
  ],

  watch: async ({ world, open }, use) => {
    await use(async (url = world.dashboard) => {
      const page = await open(recordDrawnText);
      await page.goto(url);
      await expect.poll(() => drawnText(page)).toContain("forest");
      return page;
    });
  },

  /** Starts a command that is stopped after the test. */
  serve: async ({ world }, use) => {
    const started = [];
    await use(async (args, env) => started[started.push(await start(args, { AREAMESH_NATS_URL: world.nats, ...env })) - 1]);
    for (const command of started) await command.stop();
  },
});

const playersOn = (page) => page.evaluate(() => [...window.roomMap.dots.values()].filter((dot) => dot.type === "player"));
const positionOf = async (page) => Number(await page.locator("#seek").inputValue());

test("shows areas with their hosts, moving bots and tick times", async ({ world, watch }) => {
  const page = await watch();
  const areas = JSON.parse(await world.run("world", "areas", "--json"));
  for (const { name, host } of areas.filter(({ room }) => room === "overworld")) {
    expect(await drawnText(page)).toEqual(expect.arrayContaining([name, host]));
    await expect(page.locator("#hosts")).toContainText(host);
    await expect(page.locator("#plots")).toContainText(name);
  }
  await expect(page.locator("#rooms")).toContainText("overworld");
  await expect(page.locator("#players tr")).toHaveCount(3);
  await expect.poll(() => playersOn(page)).toHaveLength(3);
  const before = await playersOn(page);
  await expect.poll(() => playersOn(page)).not.toEqual(before);
  await expect(page.locator("#troubles")).toBeHidden();

  const camera = () => page.evaluate(() => ({ x: window.roomMap.camera.x, scale: window.roomMap.camera.scale }));
  const fitted = await camera();
  await page.locator("#map").dragTo(page.locator("#map"), { targetPosition: { x: 20, y: 20 } });
  expect((await camera()).x).toBeGreaterThan(fitted.x);
  await page.mouse.wheel(0, -400);
  await expect.poll(async () => (await camera()).scale).toBeGreaterThan(fitted.scale);
});

test("shows a migration, and a name with HTML as text", async ({ world, watch }) => {
  const name = "<img src=x onerror=alert(1)>";
  const page = await watch();
  const client = new Client({ url: world.login, name, step: arenaStep, WebSocket });
  await client.connect();
  await expect(page.locator("#players")).toContainText(name);
  await world.run("world", "transfer", name, "uplands");
  await expect(page.locator("#events")).toContainText(`${name}: forest → uplands (transfer`);
  await expect(page.locator("#players tr", { hasText: name })).toContainText("uplands");
  await expect(page.locator("main img")).toHaveCount(0);
  await client.close();
});

test("shows a split and a merge", async ({ world, watch }) => {
  const page = await watch();
  await world.run("area", "split", "town");
  await expect(page.locator("#events")).toContainText("town was split");
  await expect(page.locator("#plots li")).toHaveCount(4);
  await expect.poll(() => drawnText(page)).toContain("SPLIT");
  await expect(() => world.run("area", "merge", "town")).toPass();
  await expect(page.locator("#events")).toContainText("was merged");
  await expect(page.locator("#plots li")).toHaveCount(3);
});

test("shows a failover", async ({ world, watch }) => {
  const hosts = async () => JSON.parse(await world.run("host", "list", "--json")).map(({ id }) => id);
  const before = await hosts();
  const doomed = spawn(await command(), ["serve", "area-sim"], { env: { ...process.env, AREAMESH_NATS_URL: world.nats }, stdio: "ignore" });
  try {
    const page = await watch();
    const host = await until(async () => (await hosts()).find((id) => !before.includes(id)));
    await world.run("area", "move", "uplands", host);
    await expect.poll(() => drawnText(page)).toContain(host);
    doomed.kill("SIGKILL");
    await expect(page.locator("#events")).toContainText(`uplands was taken from ${host}`);
    await expect.poll(() => drawnText(page)).toContain("FAILOVER");
  } finally {
    doomed.kill("SIGKILL");
  }
});

test("follows another room when it is chosen", async ({ world, watch }) => {
  const page = await watch();
  const { id } = JSON.parse(await world.run("room", "create", "dungeon", "--json"));
  await page.locator("#room").selectOption(id);
  await expect(page.locator("#plots li")).toHaveCount(1);
  expect(await playersOn(page)).toEqual([]);
  await world.run("room", "close", id);
  await expect(page.locator("#troubles")).toContainText("is not open");
});

test("alone, it needs its password, and says when its server is away", async ({ serve, watch, request }) => {
  const password = crypto.randomUUID();
  const alone = await serve(["serve", "dashboard"], { AREAMESH_DASHBOARD_LISTEN: "127.0.0.1:0", AREAMESH_DASHBOARD_PASSWORD: password });
  expect((await request.get(`${alone.dashboard}stream`)).status()).toBe(401);
  const page = await watch(alone.dashboard.replace("//", `//viewer:${password}@`));
  await expect(page.locator("#play")).toBeHidden();
  page.excusedError = /Failed to load resource/;
  await alone.stop();
  await expect(page.locator("#troubles")).toContainText("cannot be reached");
});

test("without a password, it finds its server again after a restart", async ({ serve, watch }) => {
  const first = await serve(["serve", "dashboard"], { AREAMESH_DASHBOARD_LISTEN: "127.0.0.1:0" });
  const page = await watch(first.dashboard);
  page.excusedError = /Failed to load resource/;
  await first.stop();
  await expect(page.locator("#mode")).toHaveText("Disconnected");
  await serve(["serve", "dashboard"], { AREAMESH_DASHBOARD_LISTEN: new URL(first.dashboard).host });
  await expect(page.locator("#mode")).toHaveText("Live");
});

test("plays a recording with pause, seek and speed, and a cut-off one as far as it goes", async ({ world, serve, watch }, info) => {
  const [whole, cut] = [info.outputPath("whole.rec"), info.outputPath("cut.rec")];
  await world.run("record", whole, "--duration", "5s");
  const page = await watch((await serve(["replay", whole])).dashboard);
  await page.getByRole("button", { name: "Pause" }).click();
  await expect(page.locator("#pause")).toHaveText("Play");
  const playersAt = async (seconds) => {
    await page.locator("#seek").fill(String(seconds));
    await expect(page.locator("#clock")).toContainText(`0:0${seconds}.0 /`);
    return playersOn(page);
  };
  // The pause may have come a little after 1.0 s, and the clock would then look the same before the seek as after it.
  await playersAt(4);
  const early = await playersAt(1);
  expect(early.length).toBeGreaterThanOrEqual(3);
  expect(await playersAt(4)).not.toEqual(early);
  expect(await playersAt(1)).toEqual(early);
  await expect(page.locator("#troubles")).toBeHidden();

  await page.locator("#speed").selectOption("0.25");
  const began = performance.now();
  await page.locator("#pause").click();
  await expect.poll(() => positionOf(page)).toBeGreaterThan(1.3);
  expect((await positionOf(page)) - 1).toBeLessThan((performance.now() - began) / 4000 + 0.1);
  await page.locator("#speed").selectOption("16");
  await expect(page.locator("#clock")).toHaveText(/^(\S+) \/ \1$/);
  page.excusedError = /Failed to load resource/;

  const bytes = readFileSync(whole);
  writeFileSync(cut, bytes.subarray(0, Math.floor(bytes.length * 0.7)));
  const torn = await serve(["replay", cut]);
  const tornPage = await watch(torn.dashboard);
  await expect(tornPage.locator("#troubles")).toContainText("cut off");
  await expect.poll(async () => (await playersOn(tornPage)).length).toBeGreaterThanOrEqual(3);
  expect(torn.log()).toContain("cut off");
  tornPage.excusedError = page.excusedError;
});
