algo: threshold-regression
steps: 10_000_000
episodes: 100
metric: player/return
model: model.zip
report: pentathlon.scripts.bench.studies.contest_report:ContestReport
