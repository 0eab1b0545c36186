like: TelcoChurn-v1
