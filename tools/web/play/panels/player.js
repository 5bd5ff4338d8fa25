import { withinHand } from "../actions.js";
import { byId, find, isolated, make, setList, setText, showText } from "../dom.js";

/** @import { Client } from "../../sdk/index.js" */
/** @import { Thing } from "../draw/renderer.js" */

const SCORE_ROWS = 5;

/**
 * @param {Client} client
 * @param {Thing[]} things
 * @param {Thing} self
 * @param {string} building the type that a click would build, if any
 */
export function showPlayer(client, things, self, building) {
  setText("you", self.label || "You");
  Object.assign(find("health", HTMLProgressElement), { value: self.health ?? 0, hidden: self.health === undefined });
  byId("death").hidden = self.health !== 0;
  const goods = [...(client.self?.records.inventory ?? [])].sort();
  setList("inventory", goods, ([kind, count]) => make("li", "", `${count} ${kind}`));
  setList("kinds", goods, ([kind]) => new Option(kind));
  showText("prompt", building ? `Click to build a ${building}. Z and C turn it, and Esc stops.` : promptFor(withinHand(things, self)));
}

/** @param {Thing | undefined} found what the E key would act on */
function promptFor(found) {
  if (!found) return "";
  if (found.type === "door") return `Press E to ${found.solid?.open ? "shut" : "open"} the door`;
  if (found.type === "wall") return "Press E to force the wall";
  return found.type === "well" ? "Press E to draw water" : `Press E to pick up ${found.label}`;
}

/** @param {Client} client */
export function showScores(client) {
  const board = [...client.entities.values()].find(({ type }) => type === "scoreboard");
  const rows = [...(board?.records.scores ?? [])]
    .map(([id, row]) => ({ own: id === client.playerId, .../** @type {{name: string, kills: number, deaths: number}} */ (row) }))
    .sort((a, b) => b.kills - a.kills || a.deaths - b.deaths)
    .filter(({ own }, rank) => own || rank < SCORE_ROWS);
  byId("scoreboard").hidden = !board;
  setList("scores", rows.length ? rows : [undefined], (row) =>
    row ? make("li", row.own ? "row own" : "row", make("span", "grow", isolated(String(row.name))), `${row.kills} / ${row.deaths}`) : make("li", "quiet", "No kills yet"));
}
