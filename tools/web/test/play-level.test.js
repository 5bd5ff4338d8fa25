import assert from "node:assert/strict";
import { test } from "node:test";
import { Blueprint, siteFor } from "../play/building.js";
import { heightOnBlock, isBefore, isOver, partsOf } from "../play/draw/blocks.js";
import { Camera } from "../play/draw/camera.js";
import { mapOrder, viewOrder } from "../play/level/orders.js";
import { HEADROOM, meshOf, paint } from "../play/level/picture.js";
import { groundTriangles, obstacleTriangles } from "../play/level/shapes.js";
import { Surface, leftOf, pixelAt, topOf } from "../play/level/sheet.js";
import { describeLoading } from "../play/words.js";

const vec = (x, y, z) => ({ x, y, z });
const box = (min, max) => ({ min: vec(...min), max: vec(...max) });
const near = (got, want, slack = 0.1) => assert.ok(Math.abs(got - want) <= slack, `${got} is not ${want}`);

const camera = Object.assign(new Camera(), { width: 300, height: 200 });
const land = {
  bounds: box([-50, -10, -50], [50, 50, 50]),
  areas: [{ ...box([-50, -10, -50], [8, 50, 50]), host: "a" }, { ...box([8, -10, -50], [50, 50, 50]), host: "b" }],
  ground: () => 0,
};
// A floor, a wall along its north side, and an upper floor over both.
const house = [meshOf(obstacleTriangles([box([-4, 0, -4], [4, 0.2, 4]), box([-4, 0, 3.5], [4, 3, 4]), box([-4, 3, -4], [4, 3.2, 4])], []))];

/** Paints an order, and returns a function that says what is drawn where a point would be. */
function painted(meshes, order) {
  const { pixels, heights, surfaces } = paint(meshes, order);
  return (x, y, z) => {
    const pixel = pixelAt(order.frame, leftOf(order.frame, x, y, z), topOf(order.frame, y, z));
    return { height: heights[pixel], surface: surfaces[pixel], colour: [...pixels.slice(4 * pixel, 4 * pixel + 3)] };
  };
}
const brightness = ({ colour }) => colour[0] + colour[1] + colour[2];

test("an upper floor hides the one below, until it is cut away", () => {
  near(painted(house, viewOrder(land, camera))(0, 0.2, 1).height, 3.2);
  const cut = painted(house, viewOrder(land, camera, 0));
  near(cut(0, 0.2, 1).height, 0.2);
  assert.equal(cut(0, 0.2, 1).surface, Surface.FLOOR);
  assert.equal(cut(0, 1, 3.5).surface, Surface.WALL);
  assert.equal(cut(-6, 0, 0).surface, Surface.GROUND);
  near(painted(house, mapOrder(land, vec(0, 0, 0)))(0, 0, 1).height, 3.2);
});

test("a wall that is cut has a top, and a gap that a body passes stays open", () => {
  const walls = [meshOf(obstacleTriangles([box([-4, 0, 0], [4, 3, 0.6]), box([-4, 0, 1.6], [4, 3, 2])], []))];
  const at = painted(walls, viewOrder(land, camera, 0));
  assert.equal(at(0, HEADROOM, 0.3).surface, Surface.CUT);
  assert.notEqual(at(0, HEADROOM, 1.1).surface, Surface.CUT);
});

test("lower floors fade, shadows fall to the south-east, and each side of a glowing border has its host's colour", () => {
  const whole = painted(house, viewOrder(land, camera)), upstairs = painted(house, viewOrder(land, camera, 3));
  assert.ok(brightness(upstairs(-7, 0, -2)) < 0.85 * brightness(whole(-7, 0, -2)));
  assert.deepEqual(upstairs(0.5, 3.2, 0.5).colour, whole(0.5, 3.2, 0.5).colour);
  assert.ok(brightness(whole(5, 0, -4.4)) < 0.85 * brightness(whole(5, 0, -7)));
  assert.notDeepEqual(whole(7, 0, -7).colour, whole(9, 0, -7).colour);
  assert.ok(whole(8, 0, -7).colour[2] > 150);
});

test("small triangles leave no gap, whichever way they wind", () => {
  const ground = (x, z) => 2 + Math.sin(x) * 0.2 + Math.cos(z * 0.7) * 0.3;
  const triangles = groundTriangles(ground, { originX: 0, originZ: 0, spacing: 0.37 }, { west: -30, east: 30, south: -30, north: 30 });
  for (let i = 0; i < triangles.length; i += 27) {
    const first = triangles.slice(i, i + 3);
    triangles.copyWithin(i, i + 3, i + 6).set(first, i + 3);
  }
  const order = viewOrder(land, camera);
  assert.ok(paint([meshOf(triangles)], order).heights.every((height) => height > 1.4 && height < 2.6));
  near(painted([meshOf(triangles)], order)(3, ground(3, 2), 2).height, ground(3, 2));
});

test("a large terrain takes a bounded number of triangles", () => {
  const fine = groundTriangles(() => 0, { originX: 0, originZ: 0, spacing: 0.01 }, { west: -100, east: 100, south: -100, north: 100 });
  assert.ok(fine.length / 9 < 110_000);
});

test("a turned block is found where it stands, and in front of what it hides", () => {
  const wall = { base: vec(0, 0, 0), size: vec(4, 2.5, 0.3), yaw: Math.PI / 4 };
  assert.ok(isOver(wall, vec(1, 0, -1)) && !isOver(wall, vec(1, 0, 1)));
  assert.ok(isBefore(wall, vec(-1.5, 0, 0.5)) && !isBefore(wall, vec(1.5, 0, -0.5)));
  const heightOn = heightOnBlock(camera, wall);
  near(heightOn(...camera.project(-0.106, 1, -0.106)), 1);
  assert.equal(heightOn(...camera.project(4, 1, 0)), Infinity);
  near(painted([meshOf(obstacleTriangles([], [wall]))], viewOrder(land, camera))(-0.106, 1, -0.106).height, 1);
});

test("an open door leaves its doorway free", () => {
  const inDoorway = (open) => partsOf("door", { base: vec(0, 0, 0), size: vec(2, 2.5, 0.3), yaw: 1, open }).some((part) => part.base.y === 0 && isOver(part, vec(0.05, 0, -0.05)));
  assert.deepEqual([inDoorway(false), inDoorway(true)], [true, false]);
});

test("a preview is turned, on the grid and within reach", () => {
  const blueprint = new Blueprint(), self = vec(0, 4.5, 0);
  assert.equal(blueprint.preview(self, { yaw: 0 }), undefined);
  blueprint.choose("wall");
  for (let i = 0; i < 6; i++) blueprint.turn(1);
  const { solid } = blueprint.preview(self, { spot: vec(2.1, 4.5, -1.2), yaw: 0 });
  assert.deepEqual(solid.base, vec(2, 4.5, -1.25));
  near(solid.yaw, Math.PI / 2, 1e-9);
  assert.deepEqual(siteFor(self, { spot: vec(90, 4.5, 0), yaw: 0 }), vec(9, 4.5, 0));
  blueprint.choose("wall");
  assert.equal(blueprint.type, "");
});

test("loading is described until it is done", () => {
  assert.equal(describeLoading({ ready: true, loaded: 3, wanted: 9 }).text, "Loading the level: 3 of 9 parts");
  assert.deepEqual(describeLoading({ ready: true, loaded: 9, wanted: 9 }), { text: "", failed: false });
  assert.match(describeLoading({ ready: false, loaded: 0, wanted: 9, error: { code: "unreachable" } }).text, /cannot be loaded: the server cannot be reached/);
});
