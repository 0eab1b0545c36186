like: HideAndSeek-v0
steps: 10_000_000

settings:
  self-play: pqn
