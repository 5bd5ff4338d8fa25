import { byId, find, setText, showText } from "../dom.js";
import { brightColour } from "../draw/hosts.js";

/** @import { Client } from "../../sdk/index.js" */
/** @import { Vec } from "../draw/camera.js" */

/** @param {Client} client */
export function bindNetworkSwitches(client) {
  for (const name of /** @type {const} */ (["prediction", "interpolation"])) {
    const box = find(name, HTMLInputElement);
    box.addEventListener("change", () => (client[name] = box.checked));
  }
  const delay = find("delay", HTMLInputElement);
  delay.addEventListener("input", () => {
    client.addedDelay = delay.valueAsNumber;
    setText("delay-value", `${delay.value} ms`);
  });
}

/** @param {number} bytes */
const perSecond = (bytes) => `${(bytes / 1000).toFixed(1)} kB/s`;

/**
 * @param {Client} client
 * @param {Vec} self
 */
export function showNetwork(client, self) {
  const { area, stats } = client;
  const host = area?.host ?? "";
  setText("area", area?.name ?? "…");
  setText("host", host || "…");
  byId("owner").style.setProperty("--host", brightColour(host));
  setText("rtt", client.state === "connected" ? `${Math.round(stats.rtt)} ms` : "–");
  setText("handoffs", String(stats.handoffs));
  setText("down", perSecond(stats.bytesDownPerSecond));
  setText("up", perSecond(stats.bytesUpPerSecond));
  showText("hint", stats.handoffs === 0 && client.state === "connected" ? wayToBorder(client, self) : "");
}

/**
 * @param {Client} client
 * @param {Vec} self
 */
function wayToBorder({ area, areas }, self) {
  const [way] = areas
    .filter(({ id }) => id !== area?.id)
    .map(({ name, min, max }) => ({
      name,
      east: Math.max(min.x, Math.min(max.x, self.x)) - self.x,
      north: Math.max(min.z, Math.min(max.z, self.z)) - self.z,
    }))
    .sort((a, b) => Math.hypot(a.east, a.north) - Math.hypot(b.east, b.north));
  if (!way) return "";
  const { name, east, north } = way;
  const key = Math.abs(east) >= Math.abs(north) ? (east < 0 ? "A" : "D") : north < 0 ? "S" : "W";
  return `Hold ${key} to cross the glowing border into ${name}, ${Math.round(Math.hypot(east, north))} m away`;
}
