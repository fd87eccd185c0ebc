store: s3://texpipe/store
reports: state/reports

cluster:
  scheduler: tcp://scheduler:8786

datasets:
  images: /images

experiments:
  accuracy:
    dataset: images
    descriptors: robust

schedules:
  hourly-features:
    flow: refresh
    interval: 1h
    dataset: images
    descriptors: robust

  nightly-accuracy:
    flow: evaluation
    cron: "30 2 * * *"
    experiment: accuracy
    max_drop: 1
