/** @import { AreameshError } from "./errors.js" */
/** @import * as motion from "./motion.js" */

/** @typedef {{x: number, y: number, z: number}} Vector */
/** @typedef {motion.State} State */
/** @typedef {motion.Geometry} Geometry */
/** @typedef {motion.Step} Step */
/** @typedef {Omit<State, "predicted">} Pose */
/** @typedef {"connecting" | "connected" | "reconnecting" | "closed"} ConnectionState */
/** @typedef {{id: string, name: string, host: string, min: Vector, max: Vector}} Area */
/** @typedef {{scene: string, room: string, tickRate: number, sendRate: number, viewDistance: number, geometry: Geometry, level?: Level}} Scene */
/** @typedef {{base: Vector, size: Vector, yaw: number, open: boolean}} Solid `base` is the middle of its bottom face. */
/** @typedef {{id: string, scene: string, kind: string, owner: string, players: number, maxPlayers: number}} Room */
/** @typedef {{name: string, kind?: string, visibility?: string, ownerWrites?: boolean, durable?: boolean, batched?: boolean, priority?: string}} Field */
/** @typedef {{types: {name: string, traits?: string[], records?: string[], solid?: Vector}[], traits: Field[], records: Field[]}} Manifest */
/** @typedef {{type: string, [field: string]: any}} Message A text frame. */

/**
 * @typedef {object} Input
 * @property {number} [forward] From −1 to 1.
 * @property {number} [right] From −1 to 1.
 * @property {number} [yaw] In radians.
 * @property {number} [pitch] In radians.
 * @property {boolean} [jump]
 * @property {boolean} [sprint]
 * @property {boolean} [crouch]
 * @property {boolean} [fire]
 * @property {number} [buttons] 32 bits for the game.
 * @property {Uint8Array} [data] Up to 64 bytes for the game.
 */

/**
 * @typedef {object} Entity
 * @property {string} id Temporary while the entity is pending.
 * @property {string} type
 * @property {string} key Empty unless it is a keyed entity that the player watches.
 * @property {boolean} player
 * @property {string} ownerId A player id, or empty.
 * @property {boolean} pending Placed by this client, and not yet confirmed.
 * @property {Record<string, any>} traits
 * @property {Record<string, Map<string, any>>} records
 */

/**
 * @typedef {object} Level
 * @property {string} digest Changes whenever the level does.
 * @property {number} ground The height of the flat ground, where there is no terrain.
 * @property {number} triangles In the whole level.
 * @property {{originX: number, originZ: number, spacing: number, columns: number, rows: number}} [terrain] A large terrain, which comes in patches.
 * @property {ReadonlyMap<string, LoadedTile>} tiles Those that are loaded now, by key.
 * @property {ReadonlyMap<string, LoadedPatch>} patches
 */

/**
 * A square of 32 m, which starts at 32 times x and z.
 * @typedef {object} LoadedTile
 * @property {string} key
 * @property {number} x
 * @property {number} z
 * @property {string} digest
 * @property {() => Float32Array} triangles Nine numbers each, in metres. A triangle near the tile's edge is in its neighbour too.
 */

/**
 * A square of a large terrain.
 * @typedef {object} LoadedPatch
 * @property {string} key
 * @property {number} index
 * @property {string} digest
 * @property {number} originX
 * @property {number} originZ
 * @property {number} spacing
 * @property {number} columns
 * @property {number} rows
 * @property {() => Float32Array} heights In metres. Rows run along x, in order of z.
 */

/**
 * @typedef {object} Loading
 * @property {boolean} ready False while the player stands still for want of files.
 * @property {number} wanted Counts the tiles and patches within `levelDistance`.
 * @property {number} loaded Counts those of them that have come.
 * @property {AreameshError} [error] Set while a file fails to come. The client goes on trying.
 */

/**
 * @typedef {object} QueuePlace
 * @property {number} place 1 at the front.
 * @property {boolean} full Set if the world is at its limit. Otherwise it is busy, and lets players in as fast as it can.
 * @property {number} [estimate] The wait that is left, in ms, if the queue has moved steadily enough to tell.
 */

/**
 * @typedef {object} Stats
 * @property {number} rtt In ms, smoothed; 0 until it is measured.
 * @property {number} interpolationDelay How far behind arriving snapshots others are drawn, in ms.
 * @property {number} bytesUpPerSecond Of frames' payloads.
 * @property {number} bytesDownPerSecond
 * @property {number} snapshots
 * @property {number} inputs
 * @property {number} corrections Snapshots that contradicted the prediction.
 * @property {number} handoffs
 * @property {number} resumes
 * @property {number} moves To another gateway. No event tells of them.
 */

/**
 * @typedef {object} Events
 * @property {{state: ConnectionState, error?: AreameshError}} state
 * @property {QueuePlace} queue
 * @property {Scene} scene
 * @property {Loading} loading
 * @property {LoadedTile} tile
 * @property {LoadedTile} tileDrop
 * @property {LoadedPatch} patch
 * @property {LoadedPatch} patchDrop
 * @property {Area[]} areas
 * @property {Area} area
 * @property {Manifest} manifest
 * @property {{from: Area, to: Area, gap: number}} handoff
 * @property {{area: string, areaId: string}} areaOffline
 * @property {{area: string, reason: string, message: string}} held
 * @property {Entity} enter
 * @property {Entity} leave
 * @property {{entity: Entity, name: string, value: any}} trait
 * @property {{entity: Entity, name: string, rows: Map<string, any>}} record
 * @property {{entity: Entity, pendingId: string}} confirm
 * @property {{entity: Entity, error: AreameshError}} withdraw
 * @property {{name: string, data: any, entityId?: string, entityType?: string, key?: string}} event The last two name a keyed entity.
 * @property {{entityType: string, key: string, reason: string, message: string}} withheld
 * @property {{text: string}} broadcast
 * @property {{tick: number, lastInput: number, state: State, corrected: boolean}} snapshot
 */

/** @typedef {<Name extends keyof Events>(name: Name, argument: Events[Name]) => void} Emit */
/** @typedef {{setTimeout(call: () => void, ms: number): any, clearTimeout(timer: any): void}} Timers */
/** @typedef {{now: () => number, timers: Timers}} Clock `now` is monotonic, in ms. */

/** @typedef {{character: string, name: string, playerId: string}} Character `character` is the option that chooses it. */

/**
 * @typedef {object} Options
 * @property {string} url The session service.
 * @property {string} [name]
 * @property {string} [character]
 * @property {string} [clientVersion]
 * @property {string} [guestKey]
 * @property {string | (() => string | Promise<string>)} [jwt] A JWT from the game's account system, or a function that is asked for one before each request.
 * @property {Step} [step] The game's movement.
 * @property {(predicted: State) => Input} [input] Gives each tick's input, in place of `setInput`.
 * @property {boolean} [prediction]
 * @property {boolean} [interpolation]
 * @property {number} [addedDelay] Extra round trip, in ms.
 * @property {boolean} [loadsScenes] If set, call `sceneLoaded` after each `scene` event.
 * @property {number} [levelDistance] How far around the player a level is loaded, from 48 to 512 m. By default, the view distance.
 * @property {number} [requestTimeout] In ms.
 * @property {{tries?: number, base?: number, silence?: number}} [reconnect]
 * @property {() => number} [now] A monotonic clock, in ms.
 * @property {Timers} [timers]
 * @property {typeof fetch} [fetch]
 * @property {new (url: string) => any} [WebSocket]
 */

export {};
