import { drawnText, expect, pointAt, positionOf, recordDrawnText, seenBy, test, toasts, walkTo } from "./fixtures.js";

test("two pages see each other move, and a UDP bot", async ({ world, open, join }) => {
  const ada = await open();
  await ada.goto(world.play);
  await expect(ada.getByLabel("Your name")).not.toHaveValue("");
  await ada.getByLabel("Your name").fill("Ada");
  await ada.getByRole("button", { name: "Play" }).click();
  const ben = await join("Ben");

  await expect(ada.locator("#players")).toContainText("Ben");
  await expect(ben.locator("#players")).toContainText("Ada");
  // The world's own bot may have roamed out of view by now. This one stays at the border.
  const stopBot = world.launch("bots", "--count", "1", "--pattern", "border", "--duration", "2m");
  try {
    for (const page of [ada, ben]) await expect(page.locator("#players")).toContainText("bot-");
  } finally {
    await stopBot();
  }
  await walkTo(ada, { x: -14, z: 0 });
  await expect.poll(async () => (await seenBy(ben, "player")).find(({ name }) => name === "Ada").x).toBeLessThan(-13);
});

test("crossing the border shows the other host", async ({ join }) => {
  const page = await join("Cleo", recordDrawnText);
  const hosts = await page.evaluate(() => Object.fromEntries(window.client.areas.map(({ name, host }) => [name, host])));
  expect(hosts.town).not.toBe(hosts.forest);
  await expect(page.locator("#area")).toHaveText("forest");
  await expect(page.locator("#host")).toHaveText(hosts.forest);
  await expect(page.locator("#hint")).toContainText("Hold D");

  await page.keyboard.down("d");
  await expect(page.locator("#area")).toHaveText("town");
  await page.keyboard.up("d");
  await expect(page.locator("#host")).toHaveText(hosts.town);
  await expect(toasts(page)).toContainText(/You just changed servers.*\n\d+ ms between/);
  expect(await drawnText(page)).toEqual(expect.arrayContaining([`on ${hosts.forest}`, `on ${hosts.town}`]));
});

test("a tree is pending, then seen by another, who may not overlap it", async ({ join }) => {
  const dora = await join("Dora", recordDrawnText);
  const emil = await join("Emil");
  const spot = { x: -7, z: -5 };
  const trees = async (page) => (await seenBy(page, "spruce-tree")).filter(({ x, z }) => Math.hypot(x - spot.x, z - spot.z) < 1);

  await dora.getByLabel("Added delay").fill("500");
  await expect.poll(async () => parseInt(await dora.locator("#rtt").textContent())).toBeGreaterThan(200);
  await pointAt(dora, spot);
  await dora.keyboard.press("f");
  await expect.poll(() => drawnText(dora)).toContain("planting…");
  await expect.poll(() => trees(emil)).toMatchObject([{ pending: false }]);
  await expect(dora.locator("#inventory")).toHaveText("95 wood");

  await pointAt(emil, spot);
  await emil.keyboard.press("f");
  await expect(toasts(emil)).toContainText("Could not plant a tree: something is already standing there.");
  expect(await trees(emil)).toHaveLength(1);
  await expect(emil.locator("#inventory")).toHaveText("100 wood");

  await expect.poll(() => trees(dora)).toMatchObject([{ pending: false }]);
  await dora.keyboard.press("x");
  await expect.poll(() => trees(emil)).toEqual([]);
});

test("a name, a label and a broadcast that hold HTML show as text", async ({ world, join }) => {
  const name = "<img src=x onerror=alert(1)>", label = "<b>oak</b><script>alert(2)</script>", news = "<a href=x>hello</a><img src=y>";
  const writer = await join(name);
  const reader = await join("Finn", recordDrawnText);
  await pointAt(writer, { x: -13, z: -5 });
  await writer.keyboard.press("f");
  await expect.poll(() => seenBy(writer, "spruce-tree")).toMatchObject([{ pending: false }]);
  await writer.keyboard.press("l");
  await writer.keyboard.type(label);
  await writer.keyboard.press("Enter");
  await world.run("world", "broadcast", news);

  await expect(toasts(reader)).toContainText(news);
  await expect(reader.locator("#players")).toContainText(name);
  await expect.poll(() => drawnText(reader)).toEqual(expect.arrayContaining([name, label]));
  for (const page of [writer, reader]) await expect(page.locator("#hud").locator("img, script, a:not(#dashboard)")).toHaveCount(0);
  await writer.keyboard.press("x");
  await expect.poll(() => seenBy(reader, "spruce-tree")).toEqual([]);
});

test("a player who is shot dies, is scored and comes back", async ({ join }) => {
  const hunter = await join("Gus");
  const victim = await join("Hana");
  await walkTo(victim, { x: -6, z: -3 });
  await expect.poll(async () => (await positionOf(victim)).x).toBeGreaterThan(-7);
  await pointAt(hunter, { ...(await positionOf(victim)), y: 1 });
  await hunter.mouse.down();
  await expect(victim.locator("#death")).toBeVisible();
  await hunter.mouse.up();
  await expect(hunter.locator("#scores .own")).toHaveText(/^Gus[1-9] \/ 0$/);
  await expect(victim.locator("#death")).toBeHidden();
  await expect(victim.locator("#health")).toHaveJSProperty("value", 100);
});
