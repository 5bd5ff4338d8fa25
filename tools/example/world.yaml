name: capture
max_players: 200
scenes:
  field:
    spawn_points:
      - [-5, 0, 30]
    areas:
      west: {min: [-60, -10, -40], max: [0, 50, 40], max_players: 200}
      east: {min: [0, -10, -40], max: [60, 50, 40], max_players: 200}
