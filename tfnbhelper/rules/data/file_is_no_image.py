"""A file of the dataset cannot be decoded as an image.

It is cut short, or is of another format than its name says, such as a web page or a hidden file of macOS. The error
does not name it. Try `tf.io.decode_image(tf.io.read_file(path))` on each file, and mend or remove those that fail.

Advice: Find the file by decoding each one in a try block, and remove or convert it.

Before:
    # photos/cats/666.jpg is empty
After:
    # photos/cats/666.jpg is downloaded again
"""

from __future__ import annotations

from tfnbhelper.model.message import say
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.pipelines import pipeline_calls
from tfnbhelper.rules.finding import Finding, Said, when_said


@when_said(
    r"Unknown image file format|Input is empty\.[^$]{0,40}(?i:decode)|jpeg::Uncompress failed"
    r"|Invalid (PNG|JPEG) (data|header)|Number of channels inherent in the image must be"
)
def find(case: Case, said: Said) -> Finding | None:
    if not case.op or not (case.op.in_dataset or case.evidence.dataset):
        return None
    sources = pipeline_calls(case, "image_dataset_from_directory", "read_file")
    if not sources and case.is_live:
        return None  # the bytes come from somewhere else
    return Finding(say("One of the dataset's files is damaged, or is no image."), next(reversed(sources), case.site))
