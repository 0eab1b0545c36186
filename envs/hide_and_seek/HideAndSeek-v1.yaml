like: HideAndSeek-v0
