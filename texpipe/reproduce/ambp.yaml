# Each row: the paper's name for a method, the spec that runs it, and then the accuracy (%) that the paper
# prints in each column. Nothing here was measured by texpipe. The paper's figures are plots, so their rows
# have no numbers. `anywhere` marks the studies that make sense on any dataset.
citation: >-
  Hafiane, Palaniappan and Seetharaman, Joint adaptive median binary patterns for texture classification,
  Pattern Recognition 48, 2015
studies:
  table2:
    title: Table 2, rings and levels
    columns: &tc12
      - {corpus: Outex TC12, protocol: fixed, problem: "000"}
      - {corpus: Outex TC12, protocol: fixed, problem: "001"}
    rows:
      - ["LBP (8,1) L0", "lbp:rings=8x1,levels=0", 67.5, 64.2]
      - ["LBP (16,2) L0", "lbp:rings=16x2,levels=0", 81.7, 74.7]
      - ["LBP (24,3) L0", "lbp:rings=24x3,levels=0", 83.9, 79.1]
      - ["LBP 2 rings L0", "lbp:rings=8x1+16x2,levels=0", 84.2, 79.7]
      - ["LBP 3 rings L0", "lbp:rings=8x1+16x2+24x3,levels=0", 88.8, 84.0]
      - ["MBP (8,1) L0", "mbp:rings=8x1,levels=0", 53.8, 55.8]
      - ["MBP (16,2) L0", "mbp:rings=16x2,levels=0", 82.7, 76.6]
      - ["MBP (24,3) L0", "mbp:rings=24x3,levels=0", 85.8, 83.3]
      - ["MBP 2 rings L0", "mbp:rings=8x1+16x2,levels=0", 83.2, 79.1]
      - ["MBP 3 rings L0", "mbp:rings=8x1+16x2+24x3,levels=0", 89.7, 84.1]
      - ["AMBP (8,1) L0", "ambp:joint=none,rings=8x1,levels=0", 64.4, 63.2]
      - ["AMBP (16,2) L0", "ambp:joint=none,rings=16x2,levels=0", 84.2, 78.6]
      - ["AMBP (24,3) L0", "ambp:joint=none,rings=24x3,levels=0", 87.0, 84.6]
      - ["AMBP 2 rings L0", "ambp:joint=none,rings=8x1+16x2,levels=0", 87.5, 82.7]
      - ["AMBP 3 rings L0", "ambp:joint=none,rings=8x1+16x2+24x3,levels=0", 91.6, 86.9]
      - ["AMBP/W (8,1) L0", "ambp:joint=w,rings=8x1,levels=0", 74.7, 75.5]
      - ["AMBP/W (16,2) L0", "ambp:joint=w,rings=16x2,levels=0", 88.3, 86.8]
      - ["AMBP/W (24,3) L0", "ambp:joint=w,rings=24x3,levels=0", 92.1, 90.0]
      - ["AMBP/W 2 rings L0", "ambp:joint=w,rings=8x1+16x2,levels=0", 91.1, 90.1]
      - ["AMBP/W 3 rings L0", "ambp:joint=w,rings=8x1+16x2+24x3,levels=0", 94.9, 91.6]
      - ["AMBP/W/Γ (8,1) L0", "ambp:joint=w+g,rings=8x1,levels=0", 87.3, 91.0]
      - ["AMBP/W/Γ (16,2) L0", "ambp:joint=w+g,rings=16x2,levels=0", 94.3, 93.0]
      - ["AMBP/W/Γ (24,3) L0", "ambp:joint=w+g,rings=24x3,levels=0", 95.6, 94.0]
      - ["AMBP/W/Γ 2 rings L0", "ambp:joint=w+g,rings=8x1+16x2,levels=0", 95.3, 94.7]
      - ["AMBP/W/Γ 3 rings L0", "ambp:joint=w+g,rings=8x1+16x2+24x3,levels=0", 96.9, 95.3]
      - ["LBP (8,1) L1", "lbp:rings=8x1,levels=1", 81.9, 76.0]
      - ["LBP (16,2) L1", "lbp:rings=16x2,levels=1", 88.8, 85.9]
      - ["LBP (24,3) L1", "lbp:rings=24x3,levels=1", 89.0, 86.0]
      - ["LBP 2 rings L1", "lbp:rings=8x1+16x2,levels=1", 92.2, 87.5]
      - ["LBP 3 rings L1", "lbp:rings=8x1+16x2+24x3,levels=1", 93.4, 88.8]
      - ["MBP (8,1) L1", "mbp:rings=8x1,levels=1", 69.4, 69.9]
      - ["MBP (16,2) L1", "mbp:rings=16x2,levels=1", 89.6, 85.6]
      - ["MBP (24,3) L1", "mbp:rings=24x3,levels=1", 91.8, 90.1]
      - ["MBP 2 rings L1", "mbp:rings=8x1+16x2,levels=1", 91.5, 89.1]
      - ["MBP 3 rings L1", "mbp:rings=8x1+16x2+24x3,levels=1", 94.3, 90.9]
      - ["AMBP (8,1) L1", "ambp:joint=none,rings=8x1,levels=1", 81.0, 77.5]
      - ["AMBP (16,2) L1", "ambp:joint=none,rings=16x2,levels=1", 89.1, 86.5]
      - ["AMBP (24,3) L1", "ambp:joint=none,rings=24x3,levels=1", 91.5, 90.1]
      - ["AMBP 2 rings L1", "ambp:joint=none,rings=8x1+16x2,levels=1", 92.0, 89.4]
      - ["AMBP 3 rings L1", "ambp:joint=none,rings=8x1+16x2+24x3,levels=1", 93.0, 91.3]
      - ["AMBP/W (8,1) L1", "ambp:joint=w,rings=8x1,levels=1", 86.0, 83.6]
      - ["AMBP/W (16,2) L1", "ambp:joint=w,rings=16x2,levels=1", 92.7, 90.6]
      - ["AMBP/W (24,3) L1", "ambp:joint=w,rings=24x3,levels=1", 94.0, 93.0]
      - ["AMBP/W 2 rings L1", "ambp:joint=w,rings=8x1+16x2,levels=1", 93.9, 93.0]
      - ["AMBP/W 3 rings L1", "ambp:joint=w,rings=8x1+16x2+24x3,levels=1", 96.4, 94.6]
      - ["AMBP/W/Γ (8,1) L1", "ambp:joint=w+g,rings=8x1,levels=1", 92.2, 92.2]
      - ["AMBP/W/Γ (16,2) L1", "ambp:joint=w+g,rings=16x2,levels=1", 95.8, 93.7]
      - ["AMBP/W/Γ (24,3) L1", "ambp:joint=w+g,rings=24x3,levels=1", 97.2, 95.4]
      - ["AMBP/W/Γ 2 rings L1", "ambp:joint=w+g,rings=8x1+16x2,levels=1", 97.1, 95.1]
      - ["AMBP/W/Γ 3 rings L1", "ambp:joint=w+g,rings=8x1+16x2+24x3,levels=1", 98.0, 96.7]
  table3:
    title: Table 3, other methods
    columns: *tc12
    rows:
      - ["LBP/VAR", "lbp-var", 87.3, 86.4]
      - ["VZ_MR8", "vz-mr8", 92.6, 92.8]
      - ["VZ_Joint", "vz-joint", 91.4, 92.1]
      - ["PLBP", "plbp", 88.9, 86.6]
      - ["DLBP (with NGF)", "dlbp-ngf", 93.2, 90.4]
      - ["CLBP S/M/C (24,3)", "clbp:rings=24x3", 95.3, 94.5]
      - ["dis(S+M)", "dis-clbp", 97.0, 96.5]
      - ["AMBP/W/Γ L1", "ambp", 98.0, 96.7]
  table4:
    title: Table 4, training set size
    columns:
      - {corpus: CUReT, protocol: "random:train=46,repeats=100"}
      - {corpus: CUReT, protocol: "random:train=23,repeats=100"}
      - {corpus: CUReT, protocol: "random:train=12,repeats=100"}
      - {corpus: CUReT, protocol: "random:train=6,repeats=100"}
    rows:
      - ["AMBP L0", "ambp:joint=none,levels=0", 92.8, 86.8, 78.3, 65.3]
      - ["AMBP/W L0", "ambp:joint=w,levels=0", 94.3, 88.7, 80.1, 66.4]
      - ["AMBP/W/Γ L0", "ambp:levels=0", 95.7, 90.6, 82.1, 68.3]
      - ["AMBP/W/Γ ri L0", "ambp:mapping=ri,rings=8x1+8x3+8x5,levels=0", 96.7, 92.2, 84.3, 71.0]
      - ["AMBP L1", "ambp:joint=none,levels=1", 94.7, 89.5, 81.7, 69.2]
      - ["AMBP/W L1", "ambp:joint=w,levels=1", 95.5, 90.4, 82.3, 68.9]
      - ["AMBP/W/Γ L1", "ambp:levels=1", 96.0, 91.0, 82.7, 69.0]
      - ["AMBP/W/Γ ri L1", "ambp:mapping=ri,rings=8x1+8x3+8x5,levels=1", 97.0, 92.4, 84.6, 71.1]
  table5:
    title: Table 5, other methods
    columns:
      - {corpus: CUReT, protocol: "random:train=46,repeats=100"}
    rows:
      - ["VZ_MR8", "vz-mr8:textons=40", 97.8]
      - ["VZ_Joint", "vz-joint:textons=40,aligned=false", 97.7]
      - ["DLBP", "dlbp", 84.1]
      - ["CLBP S/M/C", "clbp", 97.4]
      - ["dis(S+M)", "dis-clbp", 98.3]
      - ["CS", "random-projections:textons=40", 98.5]
      - ["BIF", "bif", 98.6]
      - ["AMBP/W/Γ ri L1", "ambp:mapping=ri,rings=8x1+8x3+8x5,levels=1", 97.0]
  table6:
    title: Table 6, training on one to three physical samples
    also: [KTH-TIPS2-a]  # the paper names this edition, but prints no figure for it
    columns:
      - {corpus: KTH-TIPS2-b, protocol: "groups:train=1"}
      - {corpus: KTH-TIPS2-b, protocol: "groups:train=2"}
      - {corpus: KTH-TIPS2-b, protocol: "groups:train=3"}
    rows:
      - ["LBP", "lbp", 52.0, 56.5, 60.2]
      - ["VZ_MR8", "vz-mr8", 46.1, 52.0, 55.3]
      - ["VZ_Joint", "vz-joint:aligned=false", 53.5, 60.0, 61.0]
      - ["DLBP", "dlbp", 49.3, 55.1, 58.0]
      - ["CLBP S/M/C", "clbp", 55.0, 61.1, 67.7]
      - ["Gabor", "gabor", 45.0, 48.5, 50.1]
      - ["AMBP L0", "ambp:joint=none,levels=0", 57.2, 60.2, 66.4]
      - ["BIF", "bif", 50.9, 60.0, 61.8]
      - ["AMBP/W L0", "ambp:joint=w,levels=0", 59.3, 61.2, 66.7]
      - ["AMBP/W/Γ L0", "ambp:levels=0", 60.1, 64.0, 70.3]
      - ["AMBP L1", "ambp:joint=none", 58.3, 63.1, 67.7]
      - ["AMBP/W L1", "ambp:joint=w", 59.3, 63.4, 68.7]
      - ["AMBP/W/Γ L1", "ambp", 60.2, 64.2, 70.3]
  figure5:
    title: Figure 5, the threshold chosen
    anywhere: true
    counts: threshold
    columns: &curet [{corpus: CUReT}]
    rows:
      - ["AMBP", "ambp"]
  figure6:
    title: Figure 6, the window chosen
    anywhere: true
    counts: window
    columns: *curet
    rows:
      - ["AMBP", "ambp:max_window=11"]
  figure10:
    title: Figure 10, the largest window
    anywhere: true
    columns: *tc12
    rows:  # the paper does not say which joint histogram it plots
      - ["AMBP/W L0, Wmax 3", "ambp:joint=w,levels=0,max_window=3"]
      - ["AMBP/W L0, Wmax 5", "ambp:joint=w,levels=0,max_window=5"]
      - ["AMBP/W L0, Wmax 7", "ambp:joint=w,levels=0,max_window=7"]
      - ["AMBP/W L0, Wmax 9", "ambp:joint=w,levels=0,max_window=9"]
      - ["AMBP/W L0, Wmax 11", "ambp:joint=w,levels=0,max_window=11"]
      - ["AMBP/W L1, Wmax 3", "ambp:joint=w,levels=1,max_window=3"]
      - ["AMBP/W L1, Wmax 5", "ambp:joint=w,levels=1,max_window=5"]
      - ["AMBP/W L1, Wmax 7", "ambp:joint=w,levels=1,max_window=7"]
      - ["AMBP/W L1, Wmax 9", "ambp:joint=w,levels=1,max_window=9"]
      - ["AMBP/W L1, Wmax 11", "ambp:joint=w,levels=1,max_window=11"]
      - ["AMBP/W/Γ L0, Wmax 3", "ambp:joint=w+g,levels=0,max_window=3"]
      - ["AMBP/W/Γ L0, Wmax 5", "ambp:joint=w+g,levels=0,max_window=5"]
      - ["AMBP/W/Γ L0, Wmax 7", "ambp:joint=w+g,levels=0,max_window=7"]
      - ["AMBP/W/Γ L0, Wmax 9", "ambp:joint=w+g,levels=0,max_window=9"]
      - ["AMBP/W/Γ L0, Wmax 11", "ambp:joint=w+g,levels=0,max_window=11"]
      - ["AMBP/W/Γ L1, Wmax 3", "ambp:joint=w+g,levels=1,max_window=3"]
      - ["AMBP/W/Γ L1, Wmax 5", "ambp:joint=w+g,levels=1,max_window=5"]
      - ["AMBP/W/Γ L1, Wmax 7", "ambp:joint=w+g,levels=1,max_window=7"]
      - ["AMBP/W/Γ L1, Wmax 9", "ambp:joint=w+g,levels=1,max_window=9"]
      - ["AMBP/W/Γ L1, Wmax 11", "ambp:joint=w+g,levels=1,max_window=11"]
  figure11:
    title: Figure 11, pyramid levels
    anywhere: true
    columns: *tc12
    rows:
      - ["L0", "ambp:levels=0"]
      - ["L1", "ambp:levels=1"]
      - ["L2", "ambp:levels=2"]
      - ["L3", "ambp:levels=3"]
  figure13:
    title: Figure 13, impulse noise
    anywhere: true
    noise: &impulses salt-pepper:0.02,0.04,0.06,0.08,0.1,0.12,0.14,0.16,0.18,0.2
    columns: &same [{corpus: CUReT, protocol: same-images}]
    rows:
      - ["AMBP L0", "ambp:rings=8x1,mapping=none,levels=0,joint=none"]
      - ["AMBP L2", "ambp:rings=8x1,mapping=none,levels=2,joint=none"]
      - ["MBP L0", "mbp:rings=8x1,mapping=none,levels=0"]
      - ["MBP L2", "mbp:rings=8x1,mapping=none,levels=2"]
      - ["LBP L0", "lbp:rings=8x1,mapping=none,levels=0"]
      - ["CLBP", "clbp"]
      - ["DLBP", "dlbp"]
      - ["Gabor", "gabor"]
      - ["VZ_MR8", "vz-mr8"]
  figure14:
    title: Figure 14, impulse noise after a 3x3 median
    anywhere: true
    noise: *impulses
    columns: *same
    rows:
      - ["AMBP L0", "ambp:rings=8x1,mapping=none,levels=0,joint=none,prefilter=median3"]
      - ["AMBP L2", "ambp:rings=8x1,mapping=none,levels=2,joint=none,prefilter=median3"]
      - ["MBP L0", "mbp:rings=8x1,mapping=none,levels=0,prefilter=median3"]
      - ["MBP L2", "mbp:rings=8x1,mapping=none,levels=2,prefilter=median3"]
      - ["LBP L0", "lbp:rings=8x1,mapping=none,levels=0,prefilter=median3"]
