name: accounts
scenes:
  overworld:
    spawn_points: [[0, 0, 0]]
    areas:
      meadow: {min: [-100, -10, -100], max: [100, 50, 100], max_players: 2}
