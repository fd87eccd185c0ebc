store: s3://${BUCKET}/store
reports: /app/state/reports

cluster:
  scheduler: tcp://texpipe-scheduler:8786

datasets:
  images: s3://${BUCKET}/images

schedules:
  nightly-features:
    flow: refresh
    cron: "0 2 * * *"
    dataset: images
    descriptors: robust
