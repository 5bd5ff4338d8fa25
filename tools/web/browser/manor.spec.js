import { drawnText, expect, pointAt, positionOf, recordDrawnText, seenBy, test, toasts, walkTo } from "./fixtures.js";

/** The height of what the page has drawn where a point would be. */
const drawnHeight = (page, { x, y, z }) => page.evaluate((point) => window.renderer.level.heightAt(...window.camera.project(...point)), [x, y, z]);

async function enterManor(page) {
  await page.keyboard.press("r");
  await page.locator("#rooms li", { hasText: "manor" }).getByRole("button", { name: "Enter" }).click();
}

test("a player takes the portal to the manor, opens its door, climbs the stairs and builds a wall there", async ({ join }) => {
  const page = await join("Nora", recordDrawnText);
  const portal = async () => (await seenBy(page, "portal")).find(({ portal_to }) => portal_to === "manor");
  await expect.poll(portal).toBeDefined();
  await walkTo(page, await portal());
  await expect(page.locator("#area")).toHaveText("west-wing");
  await expect(page.locator("#loading")).toBeHidden();
  const inHall = { x: -2.8, y: 0.5, z: 6 }, onGallery = { x: -3, y: 4.5, z: 18 };
  await expect.poll(() => drawnHeight(page, inHall)).toBeGreaterThan(4);

  await walkTo(page, { x: 0, z: -1.5 });
  await expect(page.locator("#prompt")).toHaveText("Press E to open the door");
  await page.keyboard.press("e");
  await expect(page.locator("#prompt")).toHaveText("Press E to shut the door");
  await walkTo(page, { x: 0, z: 5 });
  await expect.poll(() => drawnHeight(page, inHall)).toBeCloseTo(0.5, 1);

  await walkTo(page, { x: 0, z: 17.5 });
  await expect.poll(async () => (await positionOf(page)).y).toBeCloseTo(4.5, 1);
  await expect.poll(() => drawnHeight(page, onGallery)).toBeCloseTo(4.5, 1);

  await page.keyboard.press("1");
  await expect(page.locator("#prompt")).toContainText("Click to build a wall.");
  for (let turns = 0; turns < 6; turns++) await page.keyboard.press("c");
  await pointAt(page, onGallery);
  await page.mouse.down();
  await page.mouse.up();
  await expect.poll(() => seenBy(page, "wall")).toMatchObject([{ pending: false, y: expect.closeTo(4.5, 1) }]);
  await page.keyboard.press("Escape");

  const [wall] = await seenBy(page, "wall");
  await page.keyboard.down("a");
  await expect.poll(async () => (await positionOf(page)).x).toBeCloseTo(wall.x + 0.55, 1);
  await page.keyboard.up("a");
  await page.keyboard.press("x");
  await expect.poll(() => seenBy(page, "wall")).toEqual([]);

  // From the hall, a player who is upstairs is not drawn. From the gallery, one who is in the hall is.
  const visitor = await join("Omar", recordDrawnText);
  await enterManor(visitor);
  await expect(visitor.locator("#players")).toContainText("Nora");
  await walkTo(visitor, { x: 0, z: 5 });
  await expect.poll(() => drawnHeight(visitor, inHall)).toBeCloseTo(0.5, 1);
  await visitor.evaluate(() => window.drawn.clear());
  await expect.poll(() => drawnText(visitor)).toContain("Omar");
  expect(await drawnText(visitor)).not.toContain("Nora");
  await expect.poll(() => drawnText(page)).toContain("Omar");
});

test("a level that cannot be loaded says so, and is drawn once it can", async ({ join }) => {
  const page = await join("Pia");
  page.excusedError = /Failed to load resource/;
  await page.route("**/v1/levels/*", (route) => route.abort());
  await enterManor(page);
  await expect(page.locator("#loading")).toContainText("The level cannot be loaded");
  await page.unroute("**/v1/levels/*");
  await expect(toasts(page)).toContainText("You entered manor.");
  await expect(page.locator("#loading")).toBeHidden();
  expect(await drawnHeight(page, { x: 0, y: 0, z: -10 })).toBeCloseTo(0.06, 1);
});
