import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startWorld } from "../test/world.js";
import { enter, expect, test } from "./fixtures.js";

const ONE_SEAT = "name: booth\nmax_players: 1\nstart: field\nscenes:\n  field:\n    kind: normal\n    spawn_points: [[0, 0, 0]]\n";

test("a page shows its place in a full world's queue, keeps it over a reload, and may give up", async ({ open }) => {
  const folder = mkdtempSync(join(tmpdir(), "areamesh-queue-"));
  writeFileSync(join(folder, "world.yaml"), ONE_SEAT);
  const world = await startWorld({ args: ["--world", join(folder, "world.yaml")] });
  const queueUp = async (name, headline) => {
    const page = await open();
    page.excusedError = /status of 503/;
    await page.goto(new URL(`/play/?name=${name}`, world.play).href);
    await expect(page.locator("#queue-place")).toHaveText(headline);
    return page;
  };
  try {
    const ada = await enter(await open(), world, "Ada");
    const bo = await queueUp("Bo", "You are next in the queue");
    const cy = await queueUp("Cy", "You are number 2 in the queue");
    await expect(cy.locator("#queue-detail")).toContainText("The world is full.");

    await bo.reload();
    await expect(bo.locator("#queue-place")).toHaveText("You are next in the queue");
    await bo.getByRole("button", { name: "Give up" }).click();
    await expect(bo.locator("#queue")).toBeHidden();
    await expect(bo.locator("#play")).toBeEnabled();
    await expect(bo.locator("#join-error")).toBeEmpty();

    await expect(cy.locator("#queue-place")).toHaveText("You are next in the queue");
    await ada.evaluate(() => window.client.close());
    await expect(cy.locator("#you")).toHaveText("Cy");
    await cy.evaluate(() => window.client.close());
  } finally {
    await world.stop();
    rmSync(folder, { recursive: true });
  }
});
