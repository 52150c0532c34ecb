"""Inception features kept on disk by content, so that memory stays flat and no picture is run twice."""

import hashlib
import logging
import sqlite3
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from tf_i2i.metrics.features import pooled_features
from tf_i2i.networks.inception import Inception

# A change to the resizing or to the network needs a new table, or old features would be taken for new ones.
TABLE = "features_1"

logger = logging.getLogger("tf_i2i")


def cache_path() -> Path:
    return user_cache_path("tf_i2i", appauthor=False) / "features.sqlite"


class CachedFeatures:
    """A growing list of pictures' [2048] features, indexed like an array. Only their keys are in memory."""

    def __init__(self, network: Inception) -> None:
        self._network = network
        self._keys: list[bytes] = []
        path = cache_path()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = _connect(path)
        except (OSError, sqlite3.Error) as error:
            logger.warning("Features are not cached: cannot use %s (%s)", path, error)
            self._database = _connect("")  # SQLite's name for a temporary file.

    def append(self, pixels: np.ndarray) -> None:
        """Adds a uint8 [H, W, 3] picture. The key is its pixels and the weights, never a name or a date."""
        digest = hashlib.sha256(f"{self._network.digest} {pixels.shape}".encode())
        digest.update(np.ascontiguousarray(pixels).data)
        key = digest.digest()
        if self._find(key) is None:
            vector = pooled_features(self._network, pixels).astype("<f4").tobytes()
            self._database.execute(f"INSERT OR IGNORE INTO {TABLE} VALUES (?, ?)", (key, vector))
        self._keys.append(key)

    def close(self) -> None:
        self._database.close()

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return np.stack([np.frombuffer(self._find(self._keys[row]) or b"", "<f4") for row in rows])

    def _find(self, key: bytes) -> bytes | None:
        found = self._database.execute(f"SELECT vector FROM {TABLE} WHERE key = ?", (key,)).fetchone()
        return found and found[0]


def _connect(path: Path | str) -> sqlite3.Connection:
    # Each insert commits on its own, so an interrupted run keeps its work and runs side by side share it.
    database = sqlite3.connect(path, timeout=600, isolation_level=None)
    try:
        database.execute(f"CREATE TABLE IF NOT EXISTS {TABLE} (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")
        database.execute("PRAGMA user_version = 1")  # A write, so that a read-only file fails now.
    except sqlite3.Error:
        database.close()
        raise
    return database
