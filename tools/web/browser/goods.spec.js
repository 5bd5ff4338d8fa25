import { expect, seenBy, test, toasts, walkTo } from "./fixtures.js";

test("an item is picked up, and offers are declined, cancelled and accepted", async ({ join }) => {
  const ivy = await join("Ivy");
  const jon = await join("Jon");
  const firewood = async () => (await seenBy(ivy, "item")).filter(({ contents }) => contents?.wood).sort((a, b) => b.x - a.x)[0];
  await expect.poll(firewood).toBeDefined();
  const item = await firewood();
  await Promise.all([walkTo(ivy, item), walkTo(jon, { x: item.x + 2, z: item.z })]);
  await expect(ivy.locator("#prompt")).toHaveText("Press E to pick up 10 wood");
  await ivy.keyboard.press("e");
  await expect(ivy.locator("#inventory")).toHaveText("110 wood");

  async function offer() {
    await ivy.locator("#players li", { hasText: "Jon" }).getByRole("button", { name: "Trade" }).click();
    await ivy.getByLabel("Amount to give").fill("30");
    await ivy.getByLabel("Amount wanted").fill("1");
    await ivy.getByLabel("Goods wanted").fill("wood");
    await ivy.getByRole("button", { name: "Offer", exact: true }).click();
    await expect(jon.locator("#offers")).toContainText("Ivy offers 30 wood for 1 wood.");
  }
  async function ends(words) {
    for (const page of [ivy, jon]) {
      await expect(toasts(page)).toContainText(words);
      await expect(page.locator("#offers")).toBeHidden();
    }
  }

  await offer();
  await jon.getByRole("button", { name: "Decline" }).click();
  await ends("declined");
  await offer();
  await ivy.getByRole("button", { name: "Cancel offer" }).click();
  await ends("cancelled");
  await offer();
  await jon.getByRole("button", { name: "Accept" }).click();
  await ends("The trade is done.");
  await expect(ivy.locator("#inventory")).toHaveText("81 wood");
  await expect(jon.locator("#inventory")).toHaveText("129 wood");
});

test("a name that is written from right to left leaves an offer's figures in their place", async ({ join }) => {
  await join("علی\u200cرضا");
  const kim = await join("Kim");
  await kim.locator("#players li", { hasText: "رضا" }).getByRole("button", { name: "Trade" }).click();
  await kim.getByLabel("Amount to give").fill("30");
  await kim.getByRole("button", { name: "Offer", exact: true }).click();
  const offer = kim.locator("#offer-list p");
  await expect(offer).toContainText("30 wood for nothing.");
  const leftOf = (word) =>
    offer.evaluate((sentence, word) => {
      const texts = document.createTreeWalker(sentence, NodeFilter.SHOW_TEXT);
      while (texts.nextNode() && !texts.currentNode.textContent.includes(word));
      const range = new Range();
      const start = texts.currentNode.textContent.indexOf(word);
      range.setStart(texts.currentNode, start);
      range.setEnd(texts.currentNode, start + word.length);
      return range.getBoundingClientRect().left;
    }, word);
  expect(await leftOf("رضا")).toBeLessThan(await leftOf("30"));
});
