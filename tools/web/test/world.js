// Runs `areamesh dev` for tests. AREAMESH_BIN names a command that is built already.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const execute = promisify(execFile);
const checkout = fileURLToPath(new URL("../../..", import.meta.url));
const startTimeout = 60_000;
const keptLog = 16_000;
let built;

async function build() {
  const folder = mkdtempSync(join(tmpdir(), "areamesh-bin-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  const path = join(folder, process.platform === "win32" ? "areamesh.exe" : "areamesh");
  await execute("go", ["build", "-o", path, "./tools/areamesh"], { cwd: checkout });
  return path;
}

/** The path of the command, which is built at most once in a process. */
export async function command() {
  return process.env.AREAMESH_BIN || (built ??= build());
}

/** Starts a subcommand and waits for its ready line, whose fields it returns beside `log` and `stop`. */
export async function start(args, env = {}) {
  const child = spawn(await command(), args, { env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  const kill = () => child.kill();
  process.once("exit", kill);
  const exited = once(child, "close").finally(() => process.off("exit", kill));
  let log = "";
  child.stderr.on("data", (text) => (log = (log + text).slice(-keptLog)));
  const ready = new Promise((resolve) => {
    createInterface({ input: child.stdout }).on("line", (line) => /^ready\b/.test(line) && resolve(line));
  });
  const timer = setTimeout(kill, startTimeout);
  const line = await Promise.race([ready, exited]).finally(() => clearTimeout(timer));
  if (typeof line !== "string") throw new Error(`areamesh ${args.join(" ")} did not get ready:\n${log}`);
  return {
    ...Object.fromEntries([...line.matchAll(/(\w+)=(\S+)/g)].map(([, name, value]) => [name, value])),
    log: () => log,
    async stop(signal = "SIGTERM") {
      child.kill(signal);
      await exited;
    },
  };
}

/** Starts a world: `{world, gateway, nats, login, play, log(), run(...args), launch(...args), stop()}`. */
export async function startWorld({ bots = 0, port = 0, args = [], env = {} } = {}) {
  const world = await start(["dev", "--port", String(port), "--bots", String(bots), ...args], env);
  const bin = await command();
  const target = ["--nats", world.nats, "--login", world.login];
  return {
    ...world,
    /** Starts a command that runs until it is told to stop, and returns the function that tells it. */
    launch(...words) {
      const child = spawn(bin, [...words, ...target], { stdio: "ignore" });
      const exited = once(child, "close");
      return () => (child.kill(), exited);
    },
    /** Runs a console command against this world, and returns what it printed. */
    run: async (...words) => (await execute(bin, [...words, ...target])).stdout,
  };
}

/** Adds a gateway process to a world, and resolves once the gateways know of each other. It returns `{stop(signal)}`. */
export async function addGateway(world, address = "127.0.0.1:0") {
  const bin = await command();
  const settings = { AREAMESH_NATS_URL: world.nats, AREAMESH_GATEWAY_LISTEN: address, AREAMESH_ALLOWED_ORIGINS: new URL(world.play).origin };
  const child = spawn(bin, ["serve", "gateway"], { env: { ...process.env, ...settings }, stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "close");
  const stop = (signal = "SIGTERM") => (child.kill(signal), exited);
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  const watch = spawn(bin, ["watch", "svc.gateways.plan", "--json", "--nats", world.nats], { stdio: ["ignore", "pipe", "ignore"] });
  // Its log gives its id. The second plan that names it shows that the first has arrived.
  let plans = 0;
  createInterface({ input: watch.stdout }).on("line", (line) => {
    const id = log.match(/gateway-[a-z0-9]{8}/)?.[0];
    if (id && line.includes(id)) plans++;
  });
  try {
    await until(() => plans >= 2, startTimeout);
  } catch (error) {
    await stop("SIGKILL");
    throw new Error(`the gateway did not get into the plan:\n${log}`, { cause: error });
  } finally {
    watch.kill();
  }
  return { stop };
}

/** Waits until `condition` gives something truthy, and returns that. */
export async function until(condition, timeout = 20_000) {
  for (const deadline = performance.now() + timeout; performance.now() < deadline; await sleep(10)) {
    const result = await condition();
    if (result) return result;
  }
  throw new Error(`still waiting for ${condition}`);
}
