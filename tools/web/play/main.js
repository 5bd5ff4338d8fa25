import { AreameshError, Client, arenaStep } from "../sdk/index.js";
import { byId, find, setText } from "./dom.js";
import { Renderer } from "./draw/renderer.js";
import { Game } from "./game.js";
import { describeLoading, describeQueue, reasonOf } from "./words.js";

const MOODS = ["Brave", "Quick", "Merry", "Quiet", "Lucky", "Bold", "Nimble", "Sunny"];
const ANIMALS = ["Otter", "Heron", "Badger", "Lynx", "Marten", "Finch", "Hare", "Stoat"];

const renderer = new Renderer(find("view", HTMLCanvasElement));
const nameField = find("name", HTMLInputElement);
const playButton = find("play", HTMLButtonElement);

/** @param {string[]} words */
const anyOf = (words) => words[Math.floor(Math.random() * words.length)];

/** Each tab is its own guest, and stays so over a reload. A browser that blocks storage gets a new guest each time. */
function tabStorage() {
  try {
    return sessionStorage;
  } catch {
    return undefined;
  }
}

/** @param {import("../sdk/index.js").QueuePlace} place */
function showQueue(place) {
  const { headline, detail } = describeQueue(place);
  setText("play", "Waiting…");
  setText("queue-place", headline);
  setText("queue-detail", detail);
  byId("queue").hidden = false;
}

/** @param {string} name */
async function enter(name) {
  const answer = await fetch("../config.json").catch(() => undefined);
  if (!answer?.ok) throw new Error("the server cannot be reached");
  const { world, loginUrl } = /** @type {{world: string, loginUrl: string}} */ (await answer.json());
  const guest = `guest:${world}:${name}`;
  const client = new Client({ url: loginUrl, name, guestKey: tabStorage()?.getItem(guest) ?? undefined, step: arenaStep });
  const game = new Game(client, renderer);
  const remember = () => {
    tabStorage()?.setItem("name", name);
    if (client.guestKey) tabStorage()?.setItem(guest, client.guestKey);
  };
  client.on("queue", (place) => {
    // With the guest's key, a reload keeps the place.
    remember();
    showQueue(place);
  });
  byId("give-up").onclick = () => client.close();
  // A player who logged out in a level waits for it here.
  client.on("loading", () => {
    byId("queue").hidden = true;
    const { text, failed } = describeLoading(client.loading);
    setText("play", failed || !text ? "Joining…" : text);
    setText("join-error", failed ? text : "");
  });
  await client.connect();
  remember();
  document.title = `${world} · areamesh`;
  Object.assign(window, { client, camera: renderer.camera, renderer });
  game.start();
}

async function join() {
  playButton.disabled = true;
  setText("play", "Joining…");
  setText("join-error", "");
  try {
    await enter(nameField.value.trim());
    byId("join").hidden = true;
  } catch (error) {
    const gaveUp = error instanceof AreameshError && error.code === "closed";
    setText("join-error", gaveUp ? "" : `Could not join: ${reasonOf(error)}.`);
    byId("queue").hidden = true;
    setText("play", "Play");
    playButton.disabled = false;
  }
}

function drawBackdrop() {
  if (byId("join").hidden) return;
  const areas = [{ name: "forest", host: "", min: { x: -500, y: 0, z: -500 }, max: { x: 500, y: 1, z: 500 } }];
  renderer.draw({ areas, bounds: areas[0], obstacles: [], blocks: [], ground: () => 0 }, [], { x: -60, y: 0, z: 60 }, 0);
}

byId("join").addEventListener("submit", (event) => {
  event.preventDefault();
  join();
});
addEventListener("resize", drawBackdrop);
drawBackdrop();

const givenName = new URLSearchParams(location.search).get("name");
nameField.value = givenName || tabStorage()?.getItem("name") || `${anyOf(MOODS)} ${anyOf(ANIMALS)} ${Math.floor(Math.random() * 90) + 10}`;
nameField.focus();
nameField.select();
if (givenName) join();
