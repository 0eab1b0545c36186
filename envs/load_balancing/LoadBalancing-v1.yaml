like: LoadBalancing-v0
metric: agent/return
minimize: false
settings:
  co-learning:
    sharing: novel
