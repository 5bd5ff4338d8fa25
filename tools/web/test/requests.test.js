import assert from "node:assert/strict";
import { test } from "node:test";
import { Requests } from "../sdk/requests.js";

test("a late answer is not taken for that of another request with its id", async () => {
  /** @type {(() => void)[]} */
  const timeouts = [];
  const timers = { setTimeout: (/** @type {() => void} */ call) => timeouts.push(call), clearTimeout: () => {} };
  const requests = new Requests({ now: () => 0, timers }, 1000);
  requests.attach(() => {}, 30, 100);

  const first = requests.send({ type: "rpc", name: "buy", data: "sword" }, "1");
  timeouts[0]();
  await assert.rejects(first, { code: "timeout" });
  assert.throws(() => requests.send({ type: "rpc", name: "buy", data: "shield" }, "1"), { code: "id_reused" });

  const repeat = requests.send({ type: "rpc", name: "buy", data: "sword" }, "1");
  requests.answer({ type: "response", requestId: "1", success: true, data: "bought" });
  assert.equal((await repeat).data, "bought");
});
