#!/usr/bin/env python3
"""Scores the digit reader on a Dask cluster: evaluate.py MODEL [SCHEDULER_ADDRESS]

Without an address it starts two worker processes on this machine. Needs `pip install distributed`.
"""

import os
import sys

import edgewise
import numpy as np
from distributed import Client, LocalCluster

BATCHES, BATCH_SIZE = 16, 250


def score_batch(seed: int, model: edgewise.Model) -> tuple[int, int]:
    """Draws upright strokes. Returns how many were read as a 1, and in which process."""
    pictures = np.zeros((BATCH_SIZE, 28, 28, 1), np.float32)
    strokes = np.random.default_rng(seed).integers((3, 21, 12), (7, 25, 16), (BATCH_SIZE, 3))
    for picture, (top, bottom, left) in zip(pictures, strokes, strict=True):
        picture[top:bottom, left : left + 2] = 1
    result = edgewise.evaluate(model, (pictures, np.ones(BATCH_SIZE)))
    return round(result["models"][0]["top1"] * result["inputs"]), os.getpid()


def main(model: str, address: str | None = None) -> None:
    cluster = address or LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with Client(cluster) as client:
        client.wait_for_workers(1)
        # The pickle holds the model, so the workers need no copy of the file.
        loaded = client.scatter(edgewise.Model(model), broadcast=True, hash=False)
        counts, processes = zip(*client.gather(client.map(score_batch, range(BATCHES), model=loaded)), strict=True)
    print(f"{sum(counts)} of {BATCHES * BATCH_SIZE} right, on {len(set(processes))} workers")


if __name__ == "__main__":
    main(*sys.argv[1:])
