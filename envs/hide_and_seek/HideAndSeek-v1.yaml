like: HideAndSeek-v0
steps: 10_000_000
model: pair-v1.zip

settings:
  self-play: pqn
