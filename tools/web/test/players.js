// Players for the SDK's tests, on a link and a clock that a test can disturb.
import { WebSocket } from "ws";
import { Client, arenaStep } from "../sdk/index.js";

const parse = (data) => (typeof data === "string" ? JSON.parse(data) : { type: "snapshot" });

/** Wraps real sockets. `dropUp`, `dropDown` and `holdDown` choose messages; `offline` fails HTTP. */
function createLink() {
  const link = { urls: [], sent: [], received: [], statuses: [], held: [], offline: false, dropUp: null, dropDown: null, holdDown: null };
  link.WebSocket = class extends WebSocket {
    constructor(url) {
      super(url);
      link.urls.push(url);
      link.cut = () => this.terminate();
    }
    send(text) {
      link.sent.push(parse(text));
      if (!link.dropUp?.(parse(text))) super.send(text);
    }
    close(status) {
      link.statuses.push(status);
      super.close(status);
    }
    set onmessage(deliver) {
      super.onmessage = (event) => {
        const message = parse(event.data);
        link.received.push(message);
        if (link.holdDown?.(message)) link.held.push(() => deliver(event));
        else if (!link.dropDown?.(message)) deliver(event);
      };
    }
  };
  link.fetch = (...request) => (link.offline ? Promise.reject(new TypeError("offline")) : fetch(...request));
  link.heal = () => {
    Object.assign(link, { offline: false, dropUp: null, dropDown: null, holdDown: null });
    for (const deliver of link.held.splice(0)) deliver();
  };
  return link;
}

/** A tab's timers. While it is hidden they run only at `minutePasses`, which also moves its clock on. */
export function createTab() {
  const due = new Map();
  let skipped = 0;
  const runDue = () => {
    for (const [timer, call] of [...due]) if (due.delete(timer)) call();
  };
  const tab = {
    hidden: false,
    now: () => performance.now() + skipped,
    timers: {
      setTimeout(call, ms) {
        const timer = setTimeout(() => (tab.hidden ? due.set(timer, call) : call()), ms);
        return timer;
      },
      clearTimeout(timer) {
        clearTimeout(timer);
        due.delete(timer);
      },
    },
    minutePasses() {
      skipped += 60_000;
      runDue();
    },
    show() {
      tab.hidden = false;
      runDue();
    },
  };
  return tab;
}

let players = 0;

/** Connects a new player, who logs out when the test ends. `log` has the arguments of each kind of event. */
export async function join(t, world, options = {}) {
  const link = createLink();
  const name = `player-${++players}`;
  const client = new Client({ url: world.login, name, step: arenaStep, WebSocket: link.WebSocket, fetch: link.fetch, ...options });
  const log = {};
  for (const event of ["state", "scene", "handoff", "enter", "leave", "trait", "confirm", "withdraw", "event", "snapshot"]) {
    log[event] = [];
    client.on(event, (argument) => log[event].push(argument));
  }
  t.after(() => client.close());
  await client.connect();
  return { client, link, log, name };
}

/** Resolves after that many more snapshots. */
export function snapshots(client, count) {
  return new Promise((resolve) => {
    const stop = client.on("snapshot", () => --count === 0 && resolve(stop()));
  });
}
