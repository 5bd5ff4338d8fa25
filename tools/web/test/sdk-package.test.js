import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { startWorld } from "./world.js";

const web = fileURLToPath(new URL("..", import.meta.url));
const run = (cwd, program, ...args) =>
  promisify(execFile)(program, args, { cwd }).catch((error) => assert.fail(`${error.message}\n${error.stdout}`));

const script = `
import { connect, arenaStep } from "areamesh";

const client = await connect({ url: process.argv[2], name: "Ada", step: arenaStep });
await client.place("spruce-tree", { x: -8, z: 5 });
client.on("handoff", ({ to }) => {
  console.log(to.name);
  client.close();
});
client.setInput({ forward: 1, yaw: Math.PI / 2 });
`;

const consumer = `
import { AreameshError, arenaStep, connect, type Batcher, type Entity, type Pose } from "areamesh";

const client = await connect({ url: "http://127.0.0.1:27022", name: "Ada", step: arenaStep, WebSocket, fetch });
client.on("enter", (entity: Entity) => {
  const pose: Pose | undefined = client.pose(entity);
  pose?.position.x.toFixed(1);
});
const answer = await client.rpc<{ wood: number }>("draw").catch((error) => error instanceof AreameshError && error.code.length);
const batcher: Batcher = client.batcher({ onError: ({ error }) => error.code.length });
// @ts-expect-error
client.on("no such event", () => {});
// @ts-expect-error
client.on("handoff", ({ to }) => to.host.toFixed());
// @ts-expect-error
client.pose(client.self!)?.position.w;
// @ts-expect-error
client.scene?.geometry.groundHeight("1", 2);
// @ts-expect-error
client.setInput({ forward: true });
`;

test("the packed SDK plays and type-checks outside the checkout", { timeout: 180_000 }, async (t) => {
  const folder = await mkdtemp(join(tmpdir(), "areamesh-sdk-"));
  t.after(() => rm(folder, { recursive: true }));
  await run(join(web, "sdk"), "npm", "pack", "--pack-destination", folder);
  // The checkout's own copy of ws stands in for the registry's.
  await run(folder, "npm", "pack", "--ignore-scripts", join(web, "node_modules", "ws"));
  const packages = (await readdir(folder)).map((name) => `./${name}`);
  await writeFile(join(folder, "package.json"), '{"type": "module"}');
  await run(folder, "npm", "install", "--offline", "--no-audit", ...packages);

  await writeFile(join(folder, "consumer.ts"), consumer);
  await run(folder, join(web, "node_modules", ".bin", "tsc"), "--strict", "--noEmit", "--module", "nodenext", "--target", "es2022", "consumer.ts");

  const world = await startWorld();
  t.after(() => world.stop());
  await writeFile(join(folder, "play.js"), script);
  assert.equal((await run(folder, process.execPath, "play.js", world.login)).stdout, "town\n");
});
