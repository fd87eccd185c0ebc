"""The least CPU seconds that Nyxus takes for the co-occurrence features of the image and labels on stdin."""

import pickle
import sys
import time
import timeit

import numpy as np
from nyxus import Nyxus

image, labels = (np.array(each, np.uint32) for each in pickle.load(sys.stdin.buffer))
nyxus = Nyxus(["*ALL_GLCM*"], coarse_gray_depth=32, n_feature_calc_threads=1)
assert len(nyxus.featurize(image, labels)) == labels.max()
print(
    min(timeit.repeat(lambda: nyxus.featurize(image, labels), timer=time.process_time, number=1, repeat=20))
)
