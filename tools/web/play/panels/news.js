import { button, byId, make, showText } from "../dom.js";
import { brightColour } from "../draw/hosts.js";
import { nameOf } from "../things.js";
import { describePlacing, reasonOf } from "../words.js";
import { toast } from "./toasts.js";

/** @import { Client } from "../../sdk/index.js" */
/** @import { Vec } from "../draw/camera.js" */
/** @import { Effects } from "../draw/effects.js" */

/**
 * Tells the player what happens to their connection and around them.
 * @param {Client} client
 * @param {Effects} effects
 */
export function reportNews(client, effects) {
  reportConnection(client);
  /**
   * @param {string | undefined} entityId
   * @param {string} colour
   */
  const ripple = (entityId, colour) => {
    const entity = client.entities.get(entityId ?? "");
    const pose = entity && client.pose(entity);
    if (pose) effects.ripple(pose.position, colour);
  };

  client.on("handoff", ({ from, to, gap }) => {
    const headline = from.host === to.host ? "You changed areas on one server" : "You just changed servers";
    const usual = Math.round(1000 / (client.scene?.sendRate ?? 1));
    const route = `${from.name} (${from.host}) → ${to.name} (${to.host})`;
    toast(headline, "handoff", `${route}\n${Math.round(gap)} ms between updates, where ${usual} ms is usual`);
    ripple(client.entityId, brightColour(to.host));
  });
  client.on("held", ({ area, reason, message }) => {
    toast(`You cannot enter ${area} now: ${reasonOf({ code: reason, message })}.`, "refusal");
  });
  client.on("withdraw", ({ entity, error }) => toast(`Could not ${describePlacing(entity.type)}: ${reasonOf(error)}.`, "refusal"));
  client.on("broadcast", ({ text }) => toast(make("bdi", "", text), "broadcast", "to everyone"));
  client.on("event", ({ name, data }) => {
    if (name === "room_refused") toast(`Could not go there: ${reasonOf(data)}.`, "refusal");
    if (name === "shot") {
      const { from, to, hit } = /** @type {{from?: Vec, to?: Vec, hit?: string}} */ (data ?? {});
      if (from && to) effects.tracer(from, to, Boolean(hit));
    }
    if (name === "died") {
      const { entityId = "", killer } = /** @type {{entityId?: string, killer?: string}} */ (data ?? {});
      ripple(entityId, "#ff6b5e");
      if (killer === client.playerId) toast(make("span", "", "You defeated ", nameOf(client, entityId), "."));
    }
  });
}

/** @param {Client} client */
function reportConnection(client) {
  let lost = false;
  client.on("state", ({ state, error }) => {
    if (state === "reconnecting") showText("status", "Connection lost. Reconnecting…");
    if (state === "connected") showText("status", "");
    if (state === "connected" && lost) toast("Reconnected. You are back where you were.");
    if (state === "closed") {
      showText("status", `Disconnected: ${reasonOf(error)}.`);
      byId("status").append(button("Join again", () => location.reload(), "primary"));
    }
    lost = state === "reconnecting";
  });
  client.on("areaOffline", ({ area }) => showText("status", `The server for ${area} is offline. Waiting for another to take over…`));
  client.on("area", () => client.state === "connected" && showText("status", ""));
}
