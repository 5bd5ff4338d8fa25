// What tools/internal/ops/dashboard/view.go sends. Zeros and empty lists are left out.

/** @typedef {{x?: number, y?: number, z?: number}} Vector */
/**
 * @typedef {{id: string, name: string, host?: string, online?: boolean, players?: number, entities?: number, load?: number,
 *   box?: {min?: Vector, max?: Vector}}} Area
 */
/** @typedef {{id: string, areas?: number, load?: number, cpu?: number, memory_mib?: number, draining?: boolean}} Host */
/** @typedef {{id: string, kind?: string, players?: number, closing?: boolean}} Room */
/** @typedef {{name: string, room: string, area: string, heading: string}} Player */
/** @typedef {{sources?: string[], target: string, cause: string, status: string, entity_count?: number, age_ms?: number}} Pending */
/** @typedef {{number: number, at: number, kind: string, text: string, routine: boolean, areas?: string[], entities?: string[]}} WorldEvent */
/**
 * @typedef {{uptime_seconds?: number, players?: number, max_players?: number, areas?: number, areas_online?: number,
 *   entities?: number, average_load?: number, start_room?: string, counters?: Record<string, number>}} Status
 */
/** @typedef {{room: string, position: number, length: number, speed: number, paused: boolean, seeking: boolean, jumps: number}} Playback */
/** @typedef {[seconds: number, mean: number, peak: number]} TickSample */
/**
 * @typedef {{world: string, room: string, seconds: number, status?: Status, areas?: Area[], ticks: Record<string, TickSample[] | null> | null,
 *   hosts?: Host[], rooms?: Room[], players?: Player[], pending?: Pending[], events?: WorldEvent[], partial?: string[],
 *   needs_focus?: boolean, troubles?: string[], playback?: Playback}} World
 */
/** @typedef {{id: string, type: string, x: number, z: number, name?: string}} Dot */
/** @typedef {{west: number, east: number, south: number, north: number}} Bounds */

export {};
