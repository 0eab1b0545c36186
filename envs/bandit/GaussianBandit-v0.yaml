like: CandyBandit-v0
steps: 1000
