like: Seeker-v0
role: hider
