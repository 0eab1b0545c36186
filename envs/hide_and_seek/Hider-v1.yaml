like: Seeker-v1
role: hider
