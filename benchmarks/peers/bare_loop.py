"""texpipe's own decoder and kernel in two processes, storing nothing: python bare_loop.py FOLDER SPEC"""

import multiprocessing
import os
import sys

from texpipe import descriptor, read_image

method = descriptor(sys.argv[2])
paths = [os.path.join(folder, name) for folder, _, names in os.walk(sys.argv[1]) for name in names]


def work(start):
    for path in paths[start::2]:
        method.describe(read_image(path))


with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(work, range(2), chunksize=1)
