const PLAIN = new Map(Object.entries({
  overlap: "something is already standing there",
  out_of_bounds: "that is outside the world",
  dead: "you are dead for the moment",
  no_offer: "that offer is no longer open",
  room_full: "that room is full",
  room_closed: "that room has closed",
  room_private: "that room is private",
  no_way_back: "you did not come from another room",
  area_offline: "the server for that area is offline",
  area_full: "there is no space left there",
  world_full: "the world is full",
  rate_limited: "that was too much at once, so wait a moment",
  timeout: "the server has not answered yet",
  unreachable: "the server cannot be reached",
  connection_lost: "the connection was lost",
  replaced: "you joined from somewhere else",
  kicked: "an operator removed you",
  session_expired: "you were away for too long",
}));

/** Why something failed, as the end of a sentence. @param {unknown} error */
export function reasonOf(error) {
  const { code, message } = /** @type {{code?: string, message?: string}} */ (error ?? {});
  return (PLAIN.get(code ?? "") ?? (message || code || "something went wrong")).replace(/\.$/, "");
}

/** @param {unknown} goods counts by name */
export function describeGoods(goods) {
  return Object.entries(goods ?? {}).map(([kind, count]) => `${count} ${kind}`).join(", ") || "nothing";
}

/** What follows "Could not" when a placement fails. @param {string} type */
export const describePlacing = (type) => (type === "spruce-tree" ? "plant a tree" : `build a ${type}`);

/**
 * What to say about a level's files, which is nothing once they are all there.
 * @param {{ready: boolean, loaded: number, wanted: number, error?: unknown}} loading
 */
export function describeLoading({ ready, loaded, wanted, error }) {
  if (error) return { text: `The level cannot be loaded: ${reasonOf(error)}. Trying again…`, failed: true };
  if (loaded < wanted) return { text: `Loading the level: ${loaded} of ${wanted} parts`, failed: false };
  return { text: ready ? "" : "Loading the level…", failed: false };
}

/**
 * What to say about a place in the queue of logins.
 * @param {{place: number, full: boolean, estimate?: number}} queue
 */
export function describeQueue({ place, full, estimate }) {
  const cause = full ? "The world is full." : "The world is busy.";
  const minutes = Math.round((estimate ?? 0) / 60_000);
  const wait = minutes > 1 ? `About ${minutes} minutes to go.` : "A minute or so to go.";
  return {
    headline: place === 1 ? "You are next in the queue" : `You are number ${place.toLocaleString("en")} in the queue`,
    detail: `${cause} ${estimate ? wait : "Keep this page open."}`,
  };
}
