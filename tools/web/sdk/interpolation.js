import { Fade, add, clamp } from "./smoothing.js";
import { trackState } from "./snapshot.js";

/** @import { Pose } from "./types.js" */
/** @import { Track } from "./snapshot.js" */

// How far past the newest snapshot others are drawn, in seconds.
const maxExtrapolation = 0.25;
// How much faster or slower than real time others may be drawn.
const maxSlew = 0.1;
// Covers the longest delay at which others are drawn.
const keptTracks = 16;

/** Maps the client's clock, in ms, to the room's ticks. Its own figures are in ticks. */
export class Timeline {
  /** The newest snapshot's. */
  tick = 0;
  jitter = 0;
  #started = false;
  #offset = 0;
  #shown = 0;
  #shownAt = 0;
  #wanted = 0;

  /** @param {{tickRate: number, sendRate: number}} rates */
  constructor({ tickRate, sendRate }) {
    this.rate = tickRate;
    this.period = tickRate / sendRate;
  }

  /**
   * @param {number} tick
   * @param {number} now
   */
  observe(tick, now) {
    const sample = tick - (now / 1000) * this.rate;
    if (this.#started && Math.abs(sample - this.#offset) <= this.rate) {
      this.#shown = this.#shownOffset(now);
    } else {
      this.#started = true;
      this.#offset = sample;
      this.#shown = sample - 1.5 * this.period;
      this.jitter = 0;
    }
    this.tick = tick;
    this.#shownAt = now;
    this.jitter += (Math.abs(sample - this.#offset) - this.jitter) / 16;
    this.#offset += (sample - this.#offset) / 16;
    this.#wanted = this.#offset - Math.min(1.25 * this.period + 3 * this.jitter, this.period + this.rate / 2);
  }

  /**
   * The tick at which others are drawn: far enough back that the next snapshot has usually arrived.
   * @param {number} now
   */
  viewTick(now) {
    if (!this.#started) return 0;
    return Math.min((now / 1000) * this.rate + this.#shownOffset(now), this.tick + maxExtrapolation * this.rate);
  }

  /** In ms. */
  get delay() {
    return ((this.#offset - this.#shown) / this.rate) * 1000;
  }

  /** @param {number} now */
  #shownOffset(now) {
    const reach = ((now - this.#shownAt) / 1000) * this.rate * maxSlew;
    return this.#shown + clamp(this.#wanted - this.#shown, -reach, reach);
  }
}

/** Another entity's recent tracks. */
export class Trail {
  #tracks;
  #timeline;
  #late = new Fade();

  /**
   * @param {Track} first
   * @param {Timeline} timeline
   */
  constructor(first, timeline) {
    this.#tracks = [first];
    this.#timeline = timeline;
  }

  /**
   * Adds a track. If it comes too late to be drawn in its turn, the jump is smoothed.
   * @param {Track} track
   * @param {number} now
   */
  follow(track, now) {
    const view = this.#timeline.viewTick(now);
    const before = view > track.tick - this.#timeline.period ? this.#at(view) : undefined;
    const tracks = this.#tracks.filter(({ tick }) => tick < track.tick);
    while (tracks.length >= keptTracks || (tracks.length > 1 && tracks[1].tick <= view)) tracks.shift();
    this.#tracks = [...tracks, track];
    if (before) this.#late.hide(before, this.#at(view), now);
  }

  /**
   * @param {number} now
   * @returns {Pose}
   */
  shown(now) {
    const pose = this.#at(this.#timeline.viewTick(now));
    return { ...pose, position: this.#late.apply(pose.position, now) };
  }

  /** @returns {Pose} */
  latest() {
    const newest = this.#tracks[this.#tracks.length - 1];
    return trackState(newest, Math.max(this.#timeline.tick, newest.tick), this.#timeline.rate);
  }

  /**
   * Follows a track up to the snapshot before the next one, and blends from there.
   * @param {number} view
   * @returns {Pose}
   */
  #at(view) {
    const { rate, period } = this.#timeline;
    const index = Math.max(0, this.#tracks.findLastIndex(({ tick }) => tick <= view));
    const [track, next] = [this.#tracks[index], this.#tracks.at(index + 1)];
    const tick = Math.max(view, track.tick);
    if (!next) return trackState(track, tick, rate);
    const start = Math.max(track.tick, next.tick - period);
    const from = trackState(track, Math.min(tick, start), rate);
    if (tick <= start || next.teleports !== track.teleports) return from;
    return blend(from, trackState(next, next.tick, rate), (tick - start) / (next.tick - start));
  }
}

/** @type {(from: Pose, to: Pose, share: number) => Pose} */
function blend(from, to, share) {
  /** @type {(a: number, b: number) => number} */
  const turn = (a, b) => a + (b - a - 2 * Math.PI * Math.round((b - a) / (2 * Math.PI))) * share;
  const position = add(from.position, add(to.position, from.position, -1), share);
  return { ...from, position, yaw: turn(from.yaw, to.yaw), pitch: turn(from.pitch, to.pitch), roll: turn(from.roll, to.roll) };
}
