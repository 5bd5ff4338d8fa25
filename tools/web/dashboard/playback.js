/** @import {Playback} from "./types.js" */
import { byId, find, setText } from "../play/dom.js";
import { dataUrl } from "./server.js";

const seek = find("seek", HTMLInputElement);
const speed = find("speed", HTMLSelectElement);
/** @type {Playback | undefined} */
let current;
let dragging = false;

/** @param {Record<string, string>} change */
function steer(change) {
  // If the server is away, the stream says so.
  fetch(dataUrl("playback", change), { method: "POST" }).catch(() => {});
}

byId("pause").addEventListener("click", () => {
  if (!current) return;
  steer(current.position < current.length ? { paused: String(!current.paused) } : { paused: "false", position: "0" });
});
seek.addEventListener("input", () => (dragging = true));
seek.addEventListener("change", () => {
  dragging = false;
  steer({ position: seek.value });
});
speed.addEventListener("change", () => steer({ speed: speed.value }));

/** @param {number} seconds */
const clock = (seconds) => `${Math.floor(seconds / 60)}:${(Math.floor((seconds % 60) * 10) / 10).toFixed(1).padStart(4, "0")}`;

/** @param {Playback | undefined} playback */
export function showPlayback(playback) {
  byId("playback").hidden = !playback;
  if (playback && playback.speed !== current?.speed) speed.value = String(playback.speed);
  current = playback;
  if (!playback) return;
  seek.max = String(Math.ceil(playback.length * 10) / 10);
  if (!dragging) seek.value = String(playback.position);
  setText("pause", playback.paused ? "Play" : "Pause");
  setText("clock", playback.seeking ? "Seeking…" : `${clock(playback.position)} / ${clock(playback.length)}`);
}
