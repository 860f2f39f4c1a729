"""Reads the records or batches of a failing pipeline, which the kernel must not: even a peek changes a dataset."""

from __future__ import annotations

import os
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from unittest import mock

from tfnbhelper._walks import only_one
from tfnbhelper.evidence.channels import raw_bytes
from tfnbhelper.evidence.datasets import Stage, stages
from tfnbhelper.evidence.failure import RecordScan
from tfnbhelper.evidence.graphs import nodes_named
from tfnbhelper.evidence.records import features_of
from tfnbhelper.evidence.values import Value
from tfnbhelper.model.message import say
from tfnbhelper.model.shapes import known_count
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.requirements.of_reshapes import read_reshape
from tfnbhelper.trial.worker.libraries import tf

_MOST_RECORDS = 200_000


def _shards(pipeline: list[Stage]) -> list[tuple[str, Any]]:
    """The raw records file by file, where the pipeline reads TFRecord files and changes nothing first."""
    reader = only_one([s.live for s in pipeline if isinstance(s.live, tf.data.TFRecordDataset)])
    if reader is None or any(stage.method in ("map", "batch", "filter") for stage in pipeline):
        return []
    files = [os.fsdecode(name.numpy()) for name in reader._filenames]
    return [(os.path.basename(f), tf.data.TFRecordDataset(f, reader._compression_type)) for f in files]


def _reshape_sizes(mapped: Any, fitting: int) -> Iterator[int]:
    """An iterator goes on after a record that fails, and the error says how large that one was."""
    records = iter(mapped)
    while True:
        try:
            next(records)
            yield fitting
        except StopIteration:
            return
        except tf.errors.InvalidArgumentError as error:
            said = re.search(r"tensor with (\d+) values", error.message)
            yield int(said[1]) if said else fitting


def _feature_lengths(raw: Any, key: str) -> Iterator[int]:
    records = raw.unbatch() if raw.element_spec.shape.rank else raw
    for record in records.as_numpy_iterator():
        yield next((feature.lengths[0] for feature in features_of([record]) if feature.key == key), 0)


def _decoded(source: Any, function: Any) -> bytes:
    """The bytes that the map function gives `decode_raw` for the first record."""
    operations = sys.modules["tensorflow.python.ops.gen_parsing_ops"]
    seen: list[bytes] = []

    def note(raw: Any) -> bool:
        seen.append(raw if type(raw) is bytes else raw_bytes(Value("array", (), "string", raw)))
        return True

    def decode(raw: Any, *args: Any, original: Any = operations.decode_raw, **kwargs: Any) -> Any:
        with tf.control_dependencies([tf.numpy_function(note, [raw], tf.bool)]):
            return original(tf.identity(raw), *args, **kwargs)

    with mock.patch.object(operations, "decode_raw", decode), suppress(tf.errors.OpError):
        list(source.take(1).map(function))
    return only_one(seen) or b""


def scan(case: Case, seconds: float) -> RecordScan | None:
    pipeline = stages(case.evidence.dataset) if case.evidence.dataset else []
    node = case.op.node if case.op else ""
    mapped = only_one([stage for stage in pipeline if stage.method == "map" and nodes_named([stage.graph], node)])
    need = read_reshape(case)
    reshape = known_count(need.wants.sizes) if need and -1 not in need.wants.sizes else None  # to a fixed size
    key = case.match_message(r"(?:Key|Feature): (\S+?)[.,]? ")
    if not mapped or not (key or reshape):
        return None
    source = mapped.live._input_dataset
    decoded = _decoded(source, mapped.function) if reshape else b""
    deadline = time.monotonic() + seconds
    counts = Counter[int]()
    firsts = dict[int, str]()
    for file, raw in _shards(stages(Value.of(source))) or [("", source)]:
        if reshape:
            sizes = _reshape_sizes(raw.map(mapped.function), reshape)
        else:
            sizes = _feature_lengths(raw, key[1] if key else "")
        for number, size in enumerate(sizes, start=1):
            counts[size] += 1
            if size not in firsts:
                firsts[size] = _record(number, file)
            if time.monotonic() > deadline or number >= _MOST_RECORDS:
                return RecordScan(dict(counts), firsts, complete=False, decoded=decoded)
    return RecordScan(dict(counts), firsts, complete=True, decoded=decoded) if counts else None


def _record(number: int, file: str) -> str:
    if file:
        return say("record {number:,} of {file}", number=number, file=file)
    return say("record {number:,}", number=number)
