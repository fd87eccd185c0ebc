# The ready flows, for a Prefect work pool whose workers have texpipe installed. From the top of the repository:
#   prefect deploy --all --prefect-file deploy/prefect.yaml
name: texpipe

# TEXPIPE_HOME is the workers' folder that holds flows/ and catalog.yaml.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $TEXPIPE_HOME }}"

definitions:
  defaults: &defaults
    work_pool:
      name: texpipe
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW

deployments:
  - <<: *defaults
    name: nightly-features
    entrypoint: flows/refresh.py:refresh
    parameters:
      catalog: catalog.yaml
      dataset: outex
      descriptors: [ambp, jslqp]
    schedules:
      - cron: "0 2 * * *"

  - <<: *defaults
    name: weekly-accuracy
    entrypoint: flows/evaluation.py:evaluation
    parameters:
      catalog: catalog.yaml
      experiment: outex
      max_drop: 0.5
    schedules:
      - cron: "0 4 * * mon"

  - <<: *defaults
    name: new-images
    entrypoint: flows/prediction.py:prediction
    parameters:
      catalog: catalog.yaml
      model: outex.model
      dataset: outex
      output: predictions
      max_unknown: 0.1

  - <<: *defaults
    name: jslqp-paper
    entrypoint: flows/reproduction.py:reproduction
    parameters:
      catalog: catalog.yaml
      paper: jslqp
      data: data
