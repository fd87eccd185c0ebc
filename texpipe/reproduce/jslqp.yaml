# Laid out as ambp.yaml. The accuracies are those that the paper prints; none was measured by texpipe.
citation: >-
  Song, Xu, Huang and Luo, Texture representation via joint statistics of local quantized patterns,
  IEICE Transactions on Information and Systems E97-D, 2014
studies:
  table1:
    title: Table 1, rotation and illumination
    columns:
      - {corpus: Outex TC10, protocol: fixed, problem: "000"}
      - {corpus: Outex TC12, protocol: fixed, problem: "000"}
      - {corpus: Outex TC12, protocol: fixed, problem: "001"}
    rows:
      - ["LTP (16,2)", "ltp:rings=16x2", 96.95, 90.16, 86.94]
      - ["LTP (24,3)", "ltp:rings=24x3", 98.20, 93.59, 89.42]
      - ["Proposed LTP", "jslqp-ternary", 96.90, 95.65, 95.46]
      - ["CLBP_S (16,2)", "clbp:joint=s,rings=16x2", 89.40, 82.27, 75.21]
      - ["CLBC_S (16,2)", "clbc:joint=s,rings=16x2", 88.67, 82.57, 77.41]
      - ["CLBP_S (24,3)", "clbp:joint=s,rings=24x3", 95.08, 85.05, 80.79]
      - ["CLBC_S (24,3)", "clbc:joint=s,rings=24x3", 91.35, 83.82, 82.75]
      - ["CLBP_S/M/C (16,2)", "clbp:rings=16x2", 98.72, 93.54, 93.91]
      - ["CLBC_S/M/C (16,2)", "clbc:rings=16x2", 98.54, 93.26, 94.07]
      - ["CLBP_S/M/C (24,3)", "clbp:rings=24x3", 98.93, 95.32, 94.54]
      - ["CLBC_S/M/C (24,3)", "clbc:rings=24x3", 98.78, 94.00, 93.24]
      - ["CLBC_CLBP (16,2)", "clbc-clbp:rings=16x2", 98.83, 93.59, 94.26]
      - ["CLBC_CLBP (24,3)", "clbc-clbp:rings=24x3", 98.96, 95.37, 94.72]
      - ["Multi-scale CLBP", "clbp", 99.17, 95.23, 95.58]
      - ["Multi-scale CLBC", "clbc", 99.04, 94.10, 95.14]
      - ["DLBP+NGF (16,2)", "dlbp-ngf:rings=16x2", 99.1, 93.2, 90.4]
      - ["DLBP+NGF (24,3)", "dlbp-ngf:rings=24x3", 98.2, 91.6, 87.4]
      - ["DNS+LBP (16,2)", "dns-lbp:rings=16x2", 98.90, 93.22, 92.13]
      - ["DNS+LBP (24,3)", "dns-lbp:rings=24x3", 99.27, 94.40, 92.85]
      - ["VZ_MR8", "vz-mr8", 93.59, 92.55, 92.82]
      - ["VZ_Joint", "vz-joint", 92.00, 91.41, 92.06]
      - ["jsLQP", "jslqp", 99.95, 98.96, 99.26]
  table2:
    title: Table 2, training set size
    columns:
      - {corpus: CUReT, protocol: "random:train=46,repeats=100"}
      - {corpus: CUReT, protocol: "random:train=23,repeats=100"}
      - {corpus: CUReT, protocol: "random:train=12,repeats=100"}
      - {corpus: CUReT, protocol: "random:train=6,repeats=100"}
    rows:
      - ["LTP (16,2)", "ltp:rings=16x2", 91.56, 86.15, 78.79, 68.65]
      - ["LTP (24,3)", "ltp:rings=24x3", 92.51, 87.69, 80.89, 71.31]
      - ["Proposed LTP", "jslqp-ternary", 89.86, 84.28, 77.33, 68.36]
      - ["CLBP_S (16,2)", "clbp:joint=s,rings=16x2", 84.95, 79.28, 72.02, 62.91]
      - ["CLBC_S (16,2)", "clbc:joint=s,rings=16x2", 78.92, 73.99, 67.86, 59.88]
      - ["CLBP_S (24,3)", "clbp:joint=s,rings=24x3", 87.14, 81.74, 75.26, 66.84]
      - ["CLBC_S (24,3)", "clbc:joint=s,rings=24x3", 78.19, 73.29, 67.74, 60.51]
      - ["CLBP_S/M/C (16,2)", "clbp:rings=16x2", 95.65, 91.74, 85.45, 75.91]
      - ["CLBC_S/M/C (16,2)", "clbc:rings=16x2", 95.48, 91.19, 84.27, 74.00]
      - ["CLBP_S/M/C (24,3)", "clbp:rings=24x3", 95.76, 91.98, 85.90, 76.60]
      - ["CLBC_S/M/C (24,3)", "clbc:rings=24x3", 95.05, 90.66, 83.55, 73.13]
      - ["CLBC_CLBP (16,2)", "clbc-clbp:rings=16x2", 96.01, 92.01, 85.57, 75.76]
      - ["CLBC_CLBP (24,3)", "clbc-clbp:rings=24x3", 96.11, 92.29, 85.95, 76.26]
      - ["Multi-scale CLBP", "clbp", 97.00, 93.57, 87.66, 78.26]
      - ["Multi-scale CLBC", "clbc", 96.76, 93.01, 86.34, 76.17]
      - ["DNS+LBP (16,2)", "dns-lbp:rings=16x2", 95.00, null, null, null]
      - ["DNS+LBP (24,3)", "dns-lbp:rings=24x3", 94.52, null, null, null]
      - ["VZ_MR8", "vz-mr8:textons=40", 97.79, 95.03, 90.48, 82.90]
      - ["VZ_Joint", "vz-joint:textons=40,aligned=false", 97.66, 94.58, 89.40, 81.06]
      - ["jsLQP", "jslqp", 98.43, 96.12, 91.68, 83.86]
  table3:
    title: Table 3, training set size
    columns:
      - {corpus: UIUC, protocol: "random:train=20,repeats=100"}
      - {corpus: UIUC, protocol: "random:train=15,repeats=100"}
      - {corpus: UIUC, protocol: "random:train=10,repeats=100"}
      - {corpus: UIUC, protocol: "random:train=5,repeats=100"}
    rows:
      - ["LTP (16,2)", "ltp:rings=16x2", 78.75, 75.60, 70.41, 60.06]
      - ["LTP (24,3)", "ltp:rings=24x3", 82.08, 78.91, 73.42, 62.56]
      - ["Proposed LTP", "jslqp-ternary", 84.35, 81.68, 77.61, 69.22]
      - ["CLBP_S (16,2)", "clbp:joint=s,rings=16x2", 60.49, 56.67, 51.19, 42.09]
      - ["CLBC_S (16,2)", "clbc:joint=s,rings=16x2", 62.80, 59.07, 53.26, 43.14]
      - ["CLBP_S (24,3)", "clbp:joint=s,rings=24x3", 64.06, 60.16, 54.16, 44.63]
      - ["CLBC_S (24,3)", "clbc:joint=s,rings=24x3", 67.10, 63.02, 57.32, 47.22]
      - ["CLBP_S/M/C (16,2)", "clbp:rings=16x2", 91.32, 89.46, 86.34, 79.01]
      - ["CLBC_S/M/C (16,2)", "clbc:rings=16x2", 90.98, 89.44, 86.71, 79.79]
      - ["CLBP_S/M/C (24,3)", "clbp:rings=24x3", 91.42, 89.37, 85.93, 78.01]
      - ["CLBC_S/M/C (24,3)", "clbc:rings=24x3", 91.51, 89.82, 86.93, 79.70]
      - ["CLBC_CLBP (16,2)", "clbc-clbp:rings=16x2", 91.46, 89.82, 86.92, 80.07]
      - ["CLBC_CLBP (24,3)", "clbc-clbp:rings=24x3", 92.22, 90.38, 87.26, 79.97]
      - ["Multi-scale CLBP", "clbp", 91.56, 89.75, 86.62, 79.23]
      - ["Multi-scale CLBC", "clbc", 92.30, 90.69, 87.81, 80.80]
      - ["VZ_MR8", "vz-mr8:textons=100", 92.94, 91.16, 88.29, 81.12]
      - ["VZ_Joint", "vz-joint:textons=100", 97.83, 96.94, 95.18, 90.17]
      - ["jsLQP", "jslqp", 94.22, 92.46, 89.23, 81.19]
  figure3:
    title: Figure 3, the gradient map that is coded
    anywhere: true
    columns:
      - {corpus: Outex TC10, protocol: fixed, problem: "000"}
      - {corpus: Outex TC12, protocol: fixed, problem: "000"}
      - {corpus: Outex TC12, protocol: fixed, problem: "001"}
      - {corpus: CUReT, protocol: "random:train=46,repeats=100"}
      - {corpus: CUReT, protocol: "random:train=23,repeats=100"}
      - {corpus: CUReT, protocol: "random:train=12,repeats=100"}
      - {corpus: CUReT, protocol: "random:train=6,repeats=100"}
      - {corpus: UIUC, protocol: "random:train=20,repeats=100"}
      - {corpus: UIUC, protocol: "random:train=15,repeats=100"}
      - {corpus: UIUC, protocol: "random:train=10,repeats=100"}
      - {corpus: UIUC, protocol: "random:train=5,repeats=100"}
    rows:
      - ["R1", "jslqp:gradient=1"]
      - ["R2", "jslqp:gradient=2"]
      - ["R3", "jslqp:gradient=3"]
