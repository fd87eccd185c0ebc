# A texpipe catalog. Paths are relative to this file.
# ${NAME} and ${NAME:-default} read environment variables.

store: texpipe-store # a folder, or a URI such as s3://bucket/features
reports: texpipe-reports

# cluster:
#   workers: 4
#   memory_limit: 2GB

datasets:
  photos: photos # one folder for each class

descriptors:
  small: lbp:rings=8x1

protocols:
  folds: kfold:k=4

experiments:
  # texpipe run compare
  compare:
    dataset: photos
    descriptors:
      - small
      - robust
    protocols: folds
    noise:
      - salt-pepper:0.05,0.2

schedules:
  # texpipe serve
  nightly:
    flow: refresh
    cron: "0 2 * * *"
    dataset: photos
    descriptors: robust
