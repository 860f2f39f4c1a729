"""What TFRecords really hold. Their files are read apart from the user's pipeline, which even a peek would change."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice

from tfnbhelper._walks import first_of, unique
from tfnbhelper.evidence.datasets import stages
from tfnbhelper.evidence.introspection import fields, loaded
from tfnbhelper.evidence.values import Value
from tfnbhelper.model.diagnosis import TensorInfo
from tfnbhelper.model.message import joined, say

_MOST_RECORDS = 20
_MOST_BYTES = 32 << 20
_DTYPES = {"bytes_list": "string", "int64_list": "int64", "float_list": "float32"}
_PICTURES = {b"\x89PNG": "PNG", b"\xff\xd8\xff": "JPEG", b"GIF8": "GIF", b"BM": "BMP", b"RIFF": "WebP"}


@dataclass(frozen=True)
class Feature:
    """`lengths` and `byte_counts` are the distinct ones among the records that were read."""

    key: str
    dtype: str
    lengths: tuple[int, ...]
    byte_counts: tuple[int, ...] = ()
    pictures: tuple[str, ...] = ()  # the format of each string, or "" for one that is no picture
    steps: bool = False  # it is a feature list of a SequenceExample, and `lengths` counts its steps
    is_in_all: bool = True

    @property
    def shown(self) -> TensorInfo:
        details = [
            say("{count} steps", count=_span(self.lengths)) if self.steps else None,
            say("{count} values", count=_span(self.lengths)) if len(self.lengths) > 1 and not self.steps else None,
            say("{count} bytes", count=_span(self.byte_counts)) if self.byte_counts else None,
            *filter(None, self.pictures),
            None if self.is_in_all else say("not in every record"),
        ]
        length = self.lengths[0] if len(self.lengths) == 1 else None
        return TensorInfo(repr(self.key), (length,), self.dtype, joined(", ", details))


def _span(numbers: tuple[int, ...]) -> str:
    return say("{first} to {last}", first=numbers[0], last=numbers[-1]) if len(numbers) > 1 else str(numbers[0])


def _picture(data: bytes) -> str:
    return next((name for start, name in _PICTURES.items() if data.startswith(start)), "")


def features_of(records: Iterable[bytes]) -> list[Feature]:
    """Empty unless they are Examples. A SequenceExample's context is laid out as an Example is."""
    try:
        examples = [loaded("tensorflow").train.SequenceExample.FromString(record) for record in records]
    except loaded("google.protobuf.message").DecodeError:
        return []
    found = []
    for key in sorted({key for example in examples for key in example.context.feature}):
        stored = [example.context.feature[key] for example in examples if key in example.context.feature]
        kinds = [feature.WhichOneof("kind") or "" for feature in stored]
        values = [getattr(feature, kind).value if kind else () for feature, kind in zip(stored, kinds, strict=True)]
        strings = [string for feature in stored for string in feature.bytes_list.value[:1]]
        found.append(
            Feature(
                key,
                _DTYPES.get(max(kinds), ""),
                tuple(sorted(set(map(len, values)))),
                tuple(sorted(set(map(len, strings)))),
                tuple(unique(map(_picture, strings))),
                is_in_all=len(stored) == len(examples),
            )
        )
    for key in sorted({key for example in examples for key in example.feature_lists.feature_list}):
        lists = [example.feature_lists.feature_list[key].feature for example in examples]
        kind = first_of(step.WhichOneof("kind") for steps in lists for step in steps[:1])
        found.append(Feature(key, _DTYPES.get(kind or "", ""), tuple(sorted(set(map(len, lists)))), steps=True))
    return found


def strings_in(value: Value) -> list[bytes]:
    """The first ones of a tensor, or the bytes of a record or of an Example."""
    if type(value.live) is bytes:
        return [value.live]
    if value.is_a("Example", "SequenceExample"):
        return [value.live.SerializeToString()]
    if not value.is_a("EagerTensor") or value.dtype != "string":
        return []
    held = value.live.numpy()  # an array made of one string would lose the zeros at its end
    return [held] if type(held) is bytes else list(held.ravel()[:_MOST_RECORDS])


def first_records(dataset: Value, compression: str | None = None) -> list[bytes]:
    """Of the first local file that a pipeline reads records from, with its own compression unless one is given."""
    pipeline = stages(dataset)
    readers = [stage for stage in pipeline if stage.method == "TFRecordDataset"]
    if readers:
        pipeline = stages(Value.of(fields(readers[0].live).get("_filenames")))
    elif not any(stage.method in ("interleave", "flat_map") for stage in pipeline):
        return []
    names = [os.fsdecode(name) for stage in pipeline for held in stage.tensors for name in strings_in(held)]
    path = first_of(name for name in names if "\0" not in name and os.path.isfile(name))
    if compression is None:
        compression = first_of(Value.of(fields(reader.live).get("_compression_type")).text for reader in readers)
    return _read(path, compression or "") if path else []


def _read(path: str, compression: str) -> list[bytes]:
    records: list[bytes] = []
    open_records = loaded("tensorflow.python.lib.io._pywrap_record_io").RecordIterator
    with suppress(loaded("tensorflow").errors.OpError), closing(open_records(path, compression)) as stored:
        for record in islice(stored, _MOST_RECORDS):
            records.append(record)
            if sum(map(len, records)) > _MOST_BYTES:
                break
    return records
