like: Seeker-v1
model: hider-v1.zip
