algo: co-learning
steps: 10_000
episodes: 10
metric: agent/service_time
minimize: true
