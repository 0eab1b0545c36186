like: Seeker-v0
algo: drqn
role: hider
