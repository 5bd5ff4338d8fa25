import { button, byId, find, isolated, make, setList, setText } from "../dom.js";
import { distance, nameOf, nearest } from "../things.js";
import { describeGoods } from "../words.js";
import { attempt, toast } from "./toasts.js";

/** @import { Client } from "../../sdk/index.js" */
/** @import { Thing } from "../draw/renderer.js" */

/** @typedef {{from: string, number: number, to: string, give: object, want: object}} Trade */

const TRADE_REACH = 10;
const PLAYER_ROWS = 5;
const OUTCOMES = new Map(Object.entries({
  done: "The trade is done.",
  cancelled: "The offer was cancelled.",
  declined: "The offer was declined.",
  expired: "The offer ran out of time.",
}));

/** @param {Client} client */
export function reportTrades(client) {
  client.on("event", ({ name, data }) => {
    if (name === "trade_ended") toast(OUTCOMES.get(/** @type {{outcome: string}} */ (data).outcome) ?? "The trade has ended.");
  });
}

/**
 * @param {Client} client
 * @param {Thing[]} things
 * @param {Thing} self
 */
export function tradeWithNearest(client, things, self) {
  const partner = nearest(things.filter((thing) => thing.player && !thing.self), self, TRADE_REACH);
  if (partner) openTrade(client, partner.id);
  else toast(`Nobody is near enough. Stand within ${TRADE_REACH} m of a player to trade.`, "refusal");
}

/** @param {"give" | "want"} side */
function goodsOn(side) {
  const count = find(`${side}-count`, HTMLInputElement).valueAsNumber;
  return count > 0 ? { [find(`${side}-kind`, HTMLInputElement).value.trim()]: count } : {};
}

/**
 * @param {Client} client
 * @param {string} to
 */
function openTrade(client, to) {
  byId("trade-title").replaceChildren("Trade with ", nameOf(client, to));
  byId("trade-form").onsubmit = () => attempt("make that offer", () => client.rpc("trade_offer", { to, give: goodsOn("give"), want: goodsOn("want") }));
  find("trade-dialog", HTMLDialogElement).showModal();
}

/**
 * @param {Client} client
 * @param {Thing[]} things
 * @param {Thing} self
 */
export function showPartners(client, things, self) {
  const others = things.filter((thing) => thing.player && !thing.self).sort((a, b) => distance(a, self) - distance(b, self));
  const rows = others
    .slice(0, PLAYER_ROWS)
    .map((other) => ({ id: other.id, name: other.label ?? "", near: distance(other, self) <= TRADE_REACH }))
    .sort((a, b) => a.name.localeCompare(b.name));
  setText("player-count", String(others.length));
  setList("players", rows, ({ id, name, near }) => make("li", "row", make("span", "grow", isolated(name)), near ? button("Trade", () => openTrade(client, id)) : ""));
}

/** @param {Client} client */
export function showOffers(client) {
  const own = /** @type {Trade | undefined} */ (client.self?.traits.offer);
  const invitations = /** @type {Trade[]} */ ([...(client.self?.records.invitations?.values() ?? [])]);
  const trades = own ? [own, ...invitations] : invitations;
  byId("offers").hidden = trades.length === 0;
  setList("offer-list", trades, (trade) => {
    const { from, number, to, give, want } = trade;
    const terms = `${describeGoods(give)} for ${describeGoods(want)}.`;
    if (trade === own) {
      const cancel = button("Cancel offer", () => attempt("cancel", () => client.rpc("trade_cancel", {})));
      return make("li", "", make("p", "", "You offer ", nameOf(client, to), ` ${terms}`), cancel);
    }
    const accept = button("Accept", () => attempt("accept", () => client.rpc("trade_accept", { from, number })), "primary");
    const decline = button("Decline", () => attempt("decline", () => client.rpc("trade_decline", { from, number })));
    return make("li", "", make("p", "", nameOf(client, from), ` offers ${terms}`), accept, decline);
  });
}
