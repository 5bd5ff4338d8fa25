import assert from "node:assert/strict";
import { test } from "node:test";
import { Client } from "../sdk/index.js";

const answer = (status, body) => ({ status, ok: status === 200, headers: new Headers(), json: async () => body });
const queued = (queue) => answer(503, { error: "world_full", message: "full", guestKey: "key", queue: { reason: "full", retrySeconds: 1, ...queue } });
const down = answer(503, { error: "unavailable" });
const banned = answer(403, { error: "banned" });

/** A client whose logins get the answers in turn, and the last one from then on. Time jumps to each timer that is still set. */
function clientWith(answers, options) {
  const asked = [];
  let now = 0;
  const timers = { setTimeout: (call, ms) => setImmediate(() => call((now += ms))), clearTimeout: clearImmediate };
  const fetch = async (_, { body, headers }) => {
    asked.push({ at: now, guestKey: JSON.parse(body).guestKey, jwt: headers.Authorization });
    return answers[Math.min(asked.length, answers.length) - 1];
  };
  return { asked, client: new Client({ url: "http://127.0.0.1:0", name: "Ada", fetch, timers, now: () => now, WebSocket: class {}, ...options }) };
}

test("a client asks when it is told to, as the same guest and with a fresh JWT, and outlasts a failure", async () => {
  let signed = 0;
  const answers = [queued({ place: 900, retrySeconds: 0 }), queued({ place: 900, retrySeconds: 19, estimateSeconds: 60 }), down, queued({ place: 2 }), banned];
  const { client, asked } = clientWith(answers, { jwt: async () => `jwt${++signed}` });
  const told = [];
  client.on("queue", (place) => told.push([place.place, place.estimate, client.queue === place]));
  await assert.rejects(client.connect(), { code: "banned" });
  assert.deepEqual(told, [[900, undefined, true], [900, 60_000, true], [2, undefined, true]]);
  assert.deepEqual(asked.map(({ at }) => at), [0, 100, 19_100, 24_100, 25_100]);
  assert.deepEqual(asked.map(({ guestKey }) => guestKey), [undefined, "key", "key", "key", "key"]);
  assert.equal(asked.at(-1).jwt, "Bearer jwt5");
  assert.equal(client.queue, undefined);
});

test("without a listener, a full world refuses at once and a busy one after 30 s", async () => {
  for (const [reason, requests] of [["full", 1], ["busy", 31]]) {
    const { client, asked } = clientWith([queued({ place: 5, reason })]);
    await assert.rejects(client.connect(), { code: "world_full" });
    assert.equal(asked.length, requests);
  }
});

test("the wait ends with close, and when the place must have lapsed", async () => {
  const leaving = clientWith([queued({ place: 5 })]);
  leaving.client.on("queue", () => leaving.client.close());
  await assert.rejects(leaving.client.connect(), { code: "closed" });
  assert.equal(leaving.asked.length, 1);

  const cutOff = clientWith([queued({ place: 5 }), down]);
  cutOff.client.on("queue", () => {});
  await assert.rejects(cutOff.client.connect(), { code: "unavailable" });
  assert.equal(cutOff.asked.at(-1).at, 62_000);
});
