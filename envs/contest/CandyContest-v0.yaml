algo: threshold-regression
steps: 20_000_000
episodes: 100
metric: player/return
