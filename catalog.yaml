# An example catalog; docs/catalog.md describes every key.
# Put the corpora in data/, or name their folder in TEXPIPE_CORPORA. `texpipe run demo` needs neither.

store: ${TEXPIPE_STORE:-texpipe-store}
reports: texpipe-reports

datasets:
  outex: ${TEXPIPE_CORPORA:-data}/Outex_TC_00012
  kth: ${TEXPIPE_CORPORA:-data}/KTH-TIPS2-b

descriptors:
  ambp-16: ambp:rings=16x2,levels=0,joint=w

protocols:
  three-samples: groups:train=3

experiments:
  outex:
    dataset: outex
    descriptors: [ambp, jslqp]
    protocols: fixed

  outex-noise:
    dataset: outex
    descriptors: [ambp, jslqp, robust]
    protocols: fixed
    noise:
      - salt-pepper:0.02,0.1,0.5
      - gaussian:5,10

  outex-windows:
    dataset: outex
    descriptors:
      - spec: ambp-16
        grid:
          max_window: [3, 5, 7, 9]
    protocols: fixed

  kth:
    dataset: kth
    descriptors: [lbp, ambp, jslqp, robust]
    protocols: three-samples

  kth-training-size:
    dataset: kth
    descriptors: [jslqp, robust]
    protocols:
      - spec: groups
        grid:
          train: [1, 2, 3]

schedules:
  nightly-features:
    flow: refresh
    cron: "0 2 * * *"
    dataset: outex
    descriptors: [ambp, jslqp]

  weekly-accuracy:
    flow: evaluation
    cron: "0 4 * * mon"
    experiment: outex
    max_drop: 0.5
