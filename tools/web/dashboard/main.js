/** @import {World} from "./types.js" */
import { byId, find, setList, setText } from "../play/dom.js";
import { RoomMap } from "./map.js";
import { showEvents, showFigures, showLegend, showTables, showTroubles } from "./panels.js";
import { showPlayback } from "./playback.js";
import { showPlots } from "./plots.js";
import { dataUrl, isLocalOnly, readConfig } from "./server.js";

const RETRY = 2000;
// About 30 frames a second, for a page that stays open all day.
const FRAME_GAP = 20;
// The side of the feed's cells, in metres.
const CELL = 128;
const map = new RoomMap(find("map", HTMLCanvasElement));
const chooser = find("room", HTMLSelectElement);
/** @type {EventSource | undefined} */
let stream;
/** @type {World | undefined} */
let shown;
/** @type {{x: string, z: string} | undefined} The cell that the server was told is in the middle of the map. */
let focus;
let watched = /^#([\w-]{1,128})$/.exec(location.hash)?.[1] ?? "";

async function connect() {
  try {
    byId("play").hidden = !(await readConfig()).play;
  } catch {
    // The server is away. The stream fails too, says so, and tries again.
  }
  watch(watched);
}

/** @param {string} room empty until the world has said which rooms it has */
function watch(room) {
  stream?.close();
  if (room !== watched) {
    map.clear();
    focus = undefined;
  }
  [watched, shown] = [room, undefined];
  // A hidden tab would keep a feed followed, and one of the few connections that a browser allows.
  if (document.hidden) return;
  if (room) history.replaceState(null, "", `#${room}`);
  const source = (stream = new EventSource(dataUrl("stream", { room, ...focus })));
  source.addEventListener("world", ({ data }) => show(JSON.parse(data)));
  source.addEventListener("entities", ({ data }) => {
    const { entities, total, square } = JSON.parse(data);
    map.setDots(entities);
    map.square = square;
    showLegend(entities, total, shown?.partial?.includes("areas") ?? false, square !== undefined);
  });
  source.addEventListener("error", () => {
    source.close();
    setText("mode", "Disconnected");
    const advice = isLocalOnly() ? " Through a proxy or a tunnel, it needs AREAMESH_DASHBOARD_PASSWORD." : "";
    showTroubles([`The dashboard's server cannot be reached, or has too many viewers.${advice} Trying again.`]);
    setTimeout(() => stream === source && connect(), RETRY);
  });
}

/** @param {World} world */
function show(world) {
  const { room, playback, troubles = [] } = world;
  const rooms = playback ? [playback.room] : (world.rooms ?? []).map(({ id }) => id);
  // The status says where players start. Without it, any room is better than none.
  const first = playback?.room ?? world.status?.start_room ?? (world.status || troubles.length > 0 ? rooms[0] : undefined);
  if (first && (!room || (playback && room !== first))) return watch(first);
  const gone = room && rooms.length > 0 && !rooms.includes(room) && !world.areas;
  setText("world", world.world || "areamesh");
  setText("mode", playback ? "Recording" : "Live");
  showTroubles(gone ? [...troubles, `The room ${room} is not open. Choose another.`] : troubles);
  setList("room", rooms.includes(room) ? rooms : [room, ...rooms], (id) => new Option(id));
  if (chooser.value !== room) chooser.value = room;
  showPlayback(playback);
  showFigures(world);
  showTables(world);
  showEvents(world);
  showPlots(world);
  map.setAreas(world.areas ?? []);
  markNews(world);
  shown = world;
  if (world.needs_focus) followCamera();
}

/** In a room that is too large to be sent whole, asks for the part in the middle of the map. */
function followCamera() {
  const cellOf = (/** @type {number} */ metres) => String(Math.floor(Math.min(1e9, Math.max(-1e9, metres)) / CELL));
  const middle = { x: cellOf(map.camera.x), z: cellOf(map.camera.z) };
  if (middle.x === focus?.x && middle.z === focus.z) return;
  focus = middle;
  watch(watched);
}

/** @param {World} world */
function markNews({ events = [], playback }) {
  if (!shown || playback?.jumps !== shown.playback?.jumps || shown.playback?.seeking) return;
  const last = shown.events?.[0].number ?? 0;
  for (const event of events) if (event.number > last) map.mark(event);
}

function draw() {
  map.draw();
  setTimeout(() => requestAnimationFrame(draw), FRAME_GAP);
}

document.addEventListener("visibilitychange", () => watch(watched));
chooser.addEventListener("change", () => watch(chooser.value));
byId("fit-room").addEventListener("click", () => map.fitRoom());
byId("fit-players").addEventListener("click", () => map.fitPlayers());
// For the browser's console, and for tests.
Object.assign(window, { roomMap: map });
draw();
await connect();
