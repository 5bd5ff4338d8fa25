import assert from "node:assert/strict";
import { test } from "node:test";
import { connect } from "../sdk/index.js";
import { Session } from "../sdk/session.js";

const url = "http://127.0.0.1:0";
const refusal = JSON.stringify({ error: "rate_limited", message: "slow down" });
const limited = (seconds, body = refusal) => new Response(body, { status: 429, headers: seconds ? { "Retry-After": seconds } : {} });

test("a rate-limited login fails, and says how long to wait", async () => {
  for (const [header, retryAfter] of [["7", 7000], ["0", 1000], ["-3", 1000], ["soon", 1000], ["", 1000], ["86400", 60_000]]) {
    await assert.rejects(connect({ url, fetch: async () => limited(header) }), { code: "rate_limited", message: "slow down", retryAfter });
  }
  await assert.rejects(connect({ url, fetch: async () => limited("2", "<h1>A proxy's page</h1>") }), { code: "rate_limited", retryAfter: 2000 });
});

test("a resume waits for the longer of Retry-After and its own backoff", async () => {
  const answer = (status, error, seconds = "") => ({ status, headers: new Headers({ "Retry-After": seconds }), json: async () => ({ error }) });
  const [down, wait] = [answer(503, "unavailable"), (seconds) => answer(429, "rate_limited", seconds)];
  const answers = [down, wait("7"), down, wait("1"), wait("45"), answer(401, "session_expired")];
  const asked = [];
  let now = 0;
  // Time jumps to each timer that is still set once the promises have settled.
  const timers = { setTimeout: (call, ms) => setImmediate(() => call((now += ms))), clearTimeout: clearImmediate };
  const fetch = async () => answers[asked.push(now) - 1];
  const session = new Session({ url, fetch, WebSocket: class {} }, { clock: { now: () => now, timers } });
  session.playing();
  assert.equal((await session.run(() => {})).code, "session_expired");
  assert.deepEqual(asked.slice(1).map((at, i) => at - asked[i]), [0, 7000, 1000, 2000, 45_000]);
});

test("a login carries its JWT as a bearer token", async () => {
  let sent;
  const fetch = async (_, { headers }) => ((sent = headers), limited("1"));
  await assert.rejects(connect({ url, fetch, jwt: "a.b.c" }), { code: "rate_limited" });
  assert.equal(sent.Authorization, "Bearer a.b.c");
});
