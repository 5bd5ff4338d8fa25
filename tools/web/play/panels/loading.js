import { byId, showText } from "../dom.js";
import { describeLoading } from "../words.js";

/** @import { Client } from "../../sdk/index.js" */
/** @import { LevelView } from "../level/view.js" */

/**
 * Says so while the level is not all there, or is not yet drawn.
 * @param {Client} client
 * @param {LevelView} view
 */
export function showLoading({ loading, scene, state }, view) {
  const drawn = !scene?.level || view.painted;
  const { text, failed } = view.failure
    ? { text: `The level cannot be drawn: ${view.failure}.`, failed: true }
    : describeLoading({ ...loading, ready: loading.ready && drawn });
  showText("loading", state === "connected" ? text : "");
  byId("loading").classList.toggle("failed", failed);
}
