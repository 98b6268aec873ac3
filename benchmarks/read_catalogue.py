"""Time reading a folder's items.csv and interactions.csv, beside the usual pandas recipe.

pip install pandas
python benchmarks/read_catalogue.py DIR
"""

import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from crschat.catalog.raw import FileOptions, Report
from crschat.catalog.raw.items import read_items
from crschat.catalog.raw.likes import read_likes
from crschat.catalog.sources import read_folder


def with_pandas(path: Path, item_ids: list[str]) -> int:
    """As RecBole loads interactions: ids as strings, duplicates dropped, ids factorised."""
    rows = pd.read_csv(path, dtype=str).drop_duplicates()
    items = pd.Index(item_ids).get_indexer(rows["item"])
    users, _ = pd.factorize(rows["user"][items >= 0])
    return int(csr_array((np.ones(len(users), np.float32), (users, items[items >= 0]))).nnz)


def best_of_three(name: str, job: Callable[[], int]) -> None:
    times = []
    for _ in range(3):
        start = time.process_time()
        likes = job()
        times.append(time.process_time() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{name:34}{min(times):6.2f} s  {likes:,} likes  peak so far {peak:.2f} GB")


def main(folder: Path) -> None:
    path, items = (
        folder / "interactions.csv",
        read_items(folder / "items.csv", FileOptions(), Report()),
    )
    best_of_three(
        "interactions, crschat", lambda: read_likes([path], items, FileOptions(), Report())[1].nnz
    )
    best_of_three("both files and cleaning, crschat", lambda: read_folder(folder).likes.nnz)
    best_of_three("interactions, pandas", lambda: with_pandas(path, items.ids))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
