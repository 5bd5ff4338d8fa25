/** @import {Dot, World} from "./types.js" */
import { find, isolated, make, setList, setText, showText } from "../play/dom.js";
import { hostColour, percent, swatch, typeColour } from "./colours.js";

const MAX_LEGEND = 12;
const count = (value = 0) => value.toLocaleString("en");

function duration(seconds = 0) {
  if (seconds < 120) return `${Math.floor(seconds)} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86_400)} days`;
}

/** @param {World} world */
export function showFigures({ status }) {
  const figures = status && [
    ["Players", `${count(status.players)} / ${count(status.max_players)}`],
    ["Areas online", `${count(status.areas_online)} / ${count(status.areas)}`],
    ["Entities", count(status.entities)],
    ["Average load", percent(status.average_load)],
    ["Migrations", count(status.counters?.migrations)],
    ["Failed", count(status.counters?.migrations_failed)],
    ["Uptime", duration(status.uptime_seconds)],
  ];
  setList("figures", figures ?? [], ([name, value]) => make("div", "", make("dt", "", name), make("dd", "", value)));
}

/** @param {string[]} troubles */
export const showTroubles = (troubles) => setList("troubles", troubles, (text) => make("li", "", text));

/** @param {World} world */
export function showTables({ hosts = [], rooms = [], players = [], pending = [], partial, playback }) {
  /**
   * @param {string} id
   * @param {string[][]} rows
   * @param {string} ifEmpty
   */
  const table = (id, rows, ifEmpty) => {
    setList(id, rows, (cells) => {
      const row = make("tr", "", ...cells.map((cell) => make("td", "", isolated(cell))));
      if (id === "hosts") row.children[0].prepend(swatch(hostColour(cells[0])));
      return row;
    });
    showText(`${id}-note`, partial?.includes(id) ? `There are more than these ${rows.length}.` : rows.length ? "" : ifEmpty);
  };
  const hostRows = hosts.map((h) => [h.id, count(h.areas) + (h.draining ? ", draining" : ""), percent(h.load), percent(h.cpu), `${Math.round(h.memory_mib ?? 0)} MiB`]);
  table("hosts", hostRows, "No host is known.");
  table("rooms", rooms.map((r) => [r.id, r.closing ? "closing" : (r.kind ?? "").replace("_", " "), count(r.players)]), "No room is known.");
  table("players", players.map((p) => [p.name, p.room, p.heading ? `${p.area} → ${p.heading}` : p.area]), "Nobody is playing.");
  const pendingRows = pending.map((m) => [`${m.sources?.join(", ") ?? ""} → ${m.target}`, m.cause, count(m.entity_count), m.status, `${Math.round(m.age_ms ?? 0)} ms`]);
  table("pending", pendingRows, playback ? "A recording does not hold these." : "None is under way.");
}

/** @param {World} world */
export function showEvents({ events = [] }) {
  const { checked } = find("routine", HTMLInputElement);
  setList("events", events.filter((event) => checked || !event.routine), ({ at, kind, text }) =>
    make("li", "", make("time", "note", new Date(at).toLocaleTimeString("en-GB")), make("span", `tag ${kind}`, kind), make("span", "", text)),
  );
}

/**
 * @param {Dot[]} dots
 * @param {number} total
 * @param {boolean} areasLeftOut
 * @param {boolean} isPart whether the room is too crowded to be followed whole
 */
export function showLegend(dots, total, areasLeftOut, isPart) {
  const types = [...new Set(dots.map((dot) => dot.type))].sort().slice(0, MAX_LEGEND);
  setList("legend", types, (type) => make("li", "", swatch(typeColour(type)), type));
  const shown = dots.length < total ? `Showing ${count(dots.length)} of ${count(total)} entities, players first` : `${count(total)} entities`;
  const where = isPart ? `${shown} in the dashed square, which follows the map's middle` : shown;
  setText("count", areasLeftOut ? `${where}; some areas are left out` : where);
}
