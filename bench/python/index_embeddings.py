"""Usage: index_embeddings.py WAREHOUSE NAME. Builds pypaimon's default ivf-flat index for cosine, and records the true
10 nearest rows of each of the table's queries, in 64-bit floats."""

import json
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from pypaimon import CatalogFactory

warehouse, name = sys.argv[1:]
table = CatalogFactory.create({"warehouse": warehouse}).get_table(f"bench.{name}")
table.create_global_index("embedding", index_type="ivf-flat", options={"ivf-flat.metric": "cosine"})

folder = Path(warehouse, "bench.db", name)
queries = np.array(json.loads((folder / "queries.json").read_text()))
ids, scores = [], []
for file in folder.glob("bucket-0/*.parquet"):
    for batch in pq.ParquetFile(file).iter_batches(columns=["id", "embedding"]):
        vectors = batch["embedding"].flatten().to_numpy().astype(np.float64).reshape(len(batch), -1)
        ids.append(batch["id"].to_numpy())
        scores.append(queries @ vectors.T / np.linalg.norm(vectors, axis=1))
nearest = np.concatenate(ids)[np.argsort(-np.hstack(scores), axis=1)[:, :10]]
(folder / "nearest.json").write_text(json.dumps(nearest.tolist()))
