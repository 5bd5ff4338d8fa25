import assert from "node:assert/strict";
import { test } from "node:test";
import { deleteCharacter, listCharacters } from "../sdk/index.js";

test("the character routes get a login's header and body, and their refusals are thrown", async () => {
  const sent = [];
  const answering = (status, answer) => ({
    url: "http://127.0.0.1:0/", jwt: "a.b.c", character: "Mage",
    fetch: async (url, { headers, body }) => {
      sent.push([url, headers.Authorization, body]);
      return new Response(JSON.stringify(answer), { status });
    },
  });
  const characters = [{ character: "Mage", name: "Mage", playerId: "p" }];
  assert.deepEqual(await listCharacters(answering(200, { characters })), characters);
  await deleteCharacter(answering(200, {}));
  assert.deepEqual(sent, [
    ["http://127.0.0.1:0/v1/characters", "Bearer a.b.c", '{"character":"Mage"}'],
    ["http://127.0.0.1:0/v1/characters/delete", "Bearer a.b.c", '{"character":"Mage"}'],
  ]);
  await assert.rejects(deleteCharacter(answering(403, { error: "banned", message: "no" })), { code: "banned" });
  await assert.rejects(listCharacters(answering(200, {})), { code: "protocol" });
});
