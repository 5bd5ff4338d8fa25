import { expect, seenBy, test, toasts, walkTo } from "./fixtures.js";

test("a portal leads to a private room, and another back", async ({ join }) => {
  const page = await join("Kai");
  const portalTo = async (scene) => (await seenBy(page, "portal")).find((portal) => portal.portal_to === scene);
  await expect.poll(() => portalTo("home")).toBeDefined();
  await walkTo(page, await portalTo("home"));
  await expect(page.locator("#area")).toHaveText("garden");
  await expect(toasts(page)).toContainText("You entered home.");
  await expect(page.locator("#player-count")).toHaveText("0");

  await expect.poll(() => portalTo("back")).toBeDefined();
  await walkTo(page, await portalTo("back"));
  await expect(page.locator("#area")).toHaveText("forest");
});

test("a friend joins a party room from the list, and leaves it", async ({ join }) => {
  const lena = await join("Lena");
  const milo = await join("Milo");
  await expect(milo.locator("#players")).toContainText("Lena");
  await lena.keyboard.press("r");
  await lena.locator("#rooms li", { hasText: "dungeon" }).getByRole("button", { name: "Enter" }).click();
  await expect(toasts(lena)).toContainText("You entered dungeon.");

  await milo.getByRole("button", { name: "Rooms" }).click();
  await milo.locator("#rooms li", { hasText: "Lena’s dungeon, 1 of 5" }).getByRole("button", { name: "Join" }).click();
  await expect(lena.locator("#players")).toContainText("Milo");

  await milo.keyboard.press("r");
  await milo.getByRole("button", { name: "Leave this room" }).click();
  await expect(milo.locator("#area")).toHaveText("forest");
  await expect(lena.locator("#player-count")).toHaveText("0");
});
