like: Seeker-v0
