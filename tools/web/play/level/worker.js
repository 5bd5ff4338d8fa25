// Paints pictures of the level off the page's thread, which a large level would stall.
import { meshOf, paint } from "./picture.js";

/** @import { Mesh, Order } from "./picture.js" */

/** Sets a mesh, drops it if there are no triangles, or asks for a picture. @typedef {{mesh: number, triangles?: Float32Array} | {order: Order}} Task */

/** @type {Map<number, Mesh>} */
const meshes = new Map();

addEventListener("message", (/** @type {MessageEvent<Task>} */ { data: task }) => {
  if ("order" in task) answer(task.order).catch(reportError);
  else if (task.triangles) meshes.set(task.mesh, meshOf(task.triangles));
  else meshes.delete(task.mesh);
});

/** @param {Order} order */
async function answer(order) {
  const { pixels, heights, surfaces } = paint([...meshes.values()], order);
  const image = await createImageBitmap(new ImageData(pixels, order.frame.width));
  postMessage({ image, heights, surfaces }, { transfer: [image, heights.buffer, surfaces.buffer] });
}
