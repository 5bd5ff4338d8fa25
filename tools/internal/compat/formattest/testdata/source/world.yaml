# Every key of the world file, with a value that is not its default wherever there is a choice.
$schema: world.schema.json
version: 1
name: sample
max_players: 77
start: plains

outboxes: [sample_news]

indexes:
  wealth: {descending: true}

types:
  club:
    keyed: true
    records:
      roll: {visibility: owner, priority: low, volatile: true, batched: true}
  chest:
    size: [1, 0.5, 2]
    trigger: [3, 2, 3]
    traits:
      gold: 20
      lock: {default: {pins: [1, 2]}, visibility: server, priority: low, volatile: true, batched: true}
      motto: {default: Grüß dich, visibility: owner, priority: high}
    script: chest.star
  hound:
    size: [1, 1, 1]
    ai:
      speed: 3
      wander: 5
      chase: {range: 8, speed: 4, give_up: 30}
      attack: {range: 1.5, every: 2, message: damage, data: {amount: 1}}
  gate: {size: [2, 2, 0.5], solid: true}
  sentry:
    ai:
      patrol: [[0, 0, 0], [10, 0, 0]]

scenes:
  plains:
    kind: normal
    title: The Plains
    max_players: 70
    tick_rate: 30
    send_rate: 10
    view_distance: 60
    view_limit: 150
    ghost_range: 80
    spawn_points:
      - [-2, 0, 0]
    areas:
      west: &half
        min: [-200, -10, -200]
        max: [0, 50, 200]
        max_players: 40
      east:
        <<: *half
        min: [0, -10, -200]
        max: [200, 50, 200]
      quarry: {min: [-200, -10, 200], max: [200, 50, 300], physics: false, ai: no, scripting: off}
    obstacles:
      - {min: [-42, 0, 22], max: [-38, 2.5, 26]}
      - {center: [-60, 1, 40], size: [4, 2, 1], yaw: 0.5}
    level:
      - {file: deck.obj, at: [58, 1, 58], yaw: 0.25, scale: [2, 2, 3]}
    terrain:
      origin: [-100, 100]
      spacing: 20
      heights: [[0, 0, 0], [0, 2.5, 0], [0, 0, 0]]
    spawns:
      treasure: {type: chest, at: [-20, 0, 10], traits: {gold: 100}}
      pack: {type: hound, at: [-150, 0, -150], count: 2, radius: 4, respawn: 30}
      watch: {type: sentry, at: [150, 0, -150]}
    portals:
      door: {at: [-30, 0, -30], size: [3, 4, 3], to: den, room: new, arrive: [1, 0, 1]}
    script:
      file: plains.star
      source: |
        def on_request(ctx, sender, name, data):
            return "plains"
  match: {kind: multi_clone, owned: false}
  cottage: {kind: single_clone, kept: true}
  ridge:
    kind: multi_clone
    spawn_points: [[1, 0, 0]]
    areas: {all: {min: [0, -5, -4], max: [260, 40, 4]}}
    terrain: {origin: [0, -4], spacing: 1, image: ridge.png, height: 25.5}
    level: {files: [deck.obj], digest: "0000000000000000000000000000000000000000000000000000000000000000"}
  den:
    kind: multi_clone
    max_players: 4
    linger: 5
    spawn_points: [[5, 0, 5]]
    portals:
      exit: {at: [0, 0, -12], to: back}
  home:
    kind: single_clone
    physics: false
    ai: false
    scripting: false
