algo: horizon-index
steps: 2000
episodes: 2000
clip_steps: 30
