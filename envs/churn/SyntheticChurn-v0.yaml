like: TelcoChurn-v0
