"""Libraries that open files in native code, unseen, and the files that they may have opened."""

import os
import re
from collections.abc import Iterable

MAX_ENTRIES = 50_000

_TABLES = ".arrow .feather .ipc .orc .parquet .pq"
_SUFFIXES = {
    **dict.fromkeys(("polars", "pyarrow", "read_feather", "read_orc", "read_parquet"), _TABLES),
    **dict.fromkeys(("h5py", "netCDF4", "read_hdf", "tables", "xarray"), ".h5 .hdf .hdf5 .nc"),
    **dict.fromkeys(("annoy", "faiss", "hnswlib", "usearch"), ".ann .bin .faiss .index .usearch"),
    **dict.fromkeys(("catboost", "lightgbm", "xgboost"), ".bst .cbm .model .ubj"),
    **dict.fromkeys(("fasttext", "sentencepiece"), ".bin .ftz .model"),
    **dict.fromkeys(("keras", "tensorflow"), ".h5 .keras .pb .tflite"),
    **dict.fromkeys(("lance", "lancedb"), ".lance .manifest"),
    "chromadb": ".bin .sqlite3",
    "cv2": ".bmp .jpeg .jpg .mp4 .png .tif .tiff .webp",
    "duckdb": f"{_TABLES} .db .duckdb",
    "llama_cpp": ".gguf",
    "lmdb": ".mdb",
    "onnxruntime": ".onnx .ort",
    "safetensors": ".safetensors",
}
# What is left in the code of `f"{name}.csv"`, `name + "_v2.csv"` or `"*.csv"`.
_END_OF_A_NAME = re.compile(r"(?:^(?:[_-]\w*)?|\*)(\.[a-z]\w{0,11})\b", re.IGNORECASE)
_PASSED_OVER = {"__pycache__", "node_modules", "site-packages"}


def native_suffixes(readers: set[str], literals: Iterable[str]) -> list[str]:
    """The kinds of file that these packages and functions read, in code with these strings."""
    suffixes = {suffix for name in readers & _SUFFIXES.keys() for suffix in _SUFFIXES[name].split()}
    if suffixes:
        suffixes.update(end.lower() for text in literals for end in _END_OF_A_NAME.findall(text))
    return sorted(suffixes - {".log", ".py"})


def files_ending_in(suffixes: tuple[str, ...], folder: str) -> list[str] | None:
    """At any depth, hidden folders aside. `None` if there is too much to search."""
    found, entries = [], 0
    for parent, folders, names in os.walk(folder, followlinks=True):
        if "pyvenv.cfg" in names:
            folders.clear()
        folders[:] = [name for name in folders if name[0] != "." and name not in _PASSED_OVER]
        entries += len(folders) + len(names)
        if entries > MAX_ENTRIES:
            return None
        found += [os.path.join(parent, n) for n in names if n.lower().endswith(suffixes)]
    return sorted(found)
