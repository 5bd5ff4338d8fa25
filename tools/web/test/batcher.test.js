import assert from "node:assert/strict";
import { test } from "node:test";
import { Batcher } from "../sdk/batcher.js";

test("without onError, a flush reports an earlier batch's refusal, once", async () => {
  let ring;
  let refuse;
  const sent = new Promise((resolve) => {
    refuse = () => {
      resolve();
      return Promise.reject(Object.assign(new Error("no"), { code: "invalid" }));
    };
  });
  const timers = { setTimeout: (callback) => (ring = callback), clearTimeout() {} };
  const batcher = new Batcher({ state: "connected", setTrait: refuse }, timers, {});
  batcher.set("1", "label", "x");
  ring();
  await sent;
  await assert.rejects(batcher.flush(), { code: "invalid" });
  await batcher.close();
});
