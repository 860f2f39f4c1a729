"""The data has the right number of values for each sample, but flat where the model wants a shape, or the reverse.

Images are often stored as rows of pixels. A model of Dense layers takes them so, and a convolutional one needs
them reshaped.

Advice: Reshape the data to the model's input, or start the model with Flatten or Reshape.

Before:
    model.fit(images, labels)  # (n, 28, 28) for Input((784,))

After:
    model.fit(np.reshape(images, (-1, 784)), labels)
"""

from __future__ import annotations

from tfnbhelper.model.shapes import batched, count, fits, missing_ones
from tfnbhelper.proposals.changes import change_data, reshape
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.mismatches.inputs import input_mismatch
from tfnbhelper.provenance.case import Case


def find(case: Case) -> Finding | None:
    fed = input_mismatch(case)
    if not fed or len(fed.has) == len(fed.wants) or 2 not in (len(fed.has), len(fed.wants)) or not count(fed.wants[1:]):
        return None
    one = count(fed.has) == count(fed.wants[1:]) and not fits(fed.has, fed.wants[1:]) and not fed.data.is_dataset
    if not one and (count(fed.has[1:]) != count(fed.wants[1:]) or missing_ones(batched(fed.has), fed.wants)):
        return None
    summary = fed.say("{data} is {has}, but {model} takes the same values shaped as {wants}.")
    changes = change_data(case, fed.data, reshape(batched(fed.wants)), keep=one)
    return Finding(summary, fed.data.origin, fed.tensors(), [fix("Reshape the data", changes)])
