"""The data has other sizes than the model's input.

The number of features, the image size or the number of channels in `Input` must be that of the data. A model
that is not yet trained can simply be given the data's shape. A trained one needs data prepared as its training
data was. The data is looked at first: channels that are constant or copies are dropped, and one row of n values
with n targets is n samples.

Advice: Prepare the data in the shape that the model takes, or build the model for the data's shape.

Before:
    keras.Input((8,))  # the data has 10 columns

After:
    keras.Input((10,))
"""

from __future__ import annotations

from dataclasses import replace

from tfnbhelper.model.fix_plan import FixPlan
from tfnbhelper.model.message import say
from tfnbhelper.proposals.changes import Change, change_data, reshape
from tfnbhelper.proposals.finding import Finding, fix
from tfnbhelper.proposals.mismatch import made_unlike
from tfnbhelper.proposals.mismatches.inputs import InputMismatch, input_mismatch
from tfnbhelper.proposals.mismatches.reading import mismatch_of
from tfnbhelper.proposals.sizes import Correction, correct, correct_shape
from tfnbhelper.proposals.surplus import in_view_of_data
from tfnbhelper.provenance.case import Case
from tfnbhelper.provenance.data import run_data
from tfnbhelper.source import edits
from tfnbhelper.source.lineage import calls_behind
from tfnbhelper.source.refs import Ref

PRIORITY = -1


def _at_loader(case: Case, fed: InputMismatch) -> Correction | None:
    """Where the code itself chooses the images' size or colours."""
    for call in reversed(calls_behind(fed.data.ref)):
        size = call.arg(None, "image_size", "target_size")
        if call.last_identifier.startswith("resize") and call.args:
            size = call.arg(int(len(call.args) > 1), "size", "dsize")
        loader = size or call.last_identifier in (
            "image_dataset_from_directory",
            "flow_from_directory",
            "flow_from_dataframe",
        )
        if fed.has[-1] != fed.wants[-1] and (mode := {1: "grayscale", 3: "rgb", 4: "rgba"}.get(fed.wants[-1] or 0)):
            if loader and not call.last_identifier.startswith("resize"):
                return Correction(
                    call.arg(None, "color_mode") or call, edits.set_argument(call, "color_mode", f'"{mode}"')
                )
            if call.last_identifier in ("decode_png", "decode_jpeg", "decode_image"):
                return Correction(call, edits.set_argument(call, "channels", str(fed.wants[-1]), 1))
        elif size:
            step = (
                -1
                if call.last_identifier == "resize" and not case.is_from(call, "tensorflow", "keras", "skimage")
                else 1
            )
            return correct_shape(case, size, fed.has[1:3][::step], fed.wants[1:3][::step])
        elif loader:
            return Correction(
                call,
                edits.set_argument(
                    call, "target_size" if "flow" in call.last_identifier else "image_size", str(fed.wants[1:3])
                ),
            )
    return None


def _converted(case: Case, fed: InputMismatch) -> FixPlan | None:
    if fed.has[1:3] != fed.wants[1:3] and None not in fed.wants[1:3]:
        change, title, cost = (
            f"{{tf}}.image.resize({{}}, {fed.wants[1:3]})",
            "Resize the images",
            "The images are resampled, and stretched if their proportions differ.",
        )
    elif (fed.has[-1], fed.wants[-1]) == (1, 3):
        change, title, cost = "{tf}.repeat({}, 3, axis=-1)", "Repeat the grey channel", None
    elif (fed.has[-1], fed.wants[-1]) == (3, 1):
        change, title, cost = "{tf}.image.rgb_to_grayscale({})", "Convert the images to grey", "The colours are lost."
    elif (fed.has[-1], fed.wants[-1]) == (4, 3):
        change, title, cost = "{}[..., :3]", "Drop the alpha channel", "Transparency is ignored."
    else:
        return None
    return fix(title, change_data(case, fed.data, Change(change), keep=True), cost)


def _one_sample(case: Case, fed: InputMismatch, usual: Finding) -> Finding:
    """Nobody trains on one sample. If there is a target for each of its values, those are the samples."""
    targets, samples = run_data(case, "y"), fed.has[-1]
    if not targets or not targets.shape == fed.has == (1, samples) or fed.wants[1:] != (1,):
        meaning = "The model is then trained on a single sample."
        return replace(usual, fixes=[r and replace(r, choice=True, consequence=meaning) for r in usual.fixes])
    summary = fed.say(
        "{data} and {targets} are {has}: one sample of {n} values, where {model} takes {n} samples of one.",
        targets=targets.label,
        n=samples,
    )
    column = reshape((None, 1))
    changes = change_data(case, fed.data, column, keep=True) + change_data(case, targets, column, keep=True)
    return Finding(summary, fed.data.origin, usual.tensors, [fix("Put each sample in a row of its own", changes)])


def find(case: Case) -> Finding | None:
    fed = input_mismatch(case)
    if not fed:
        return None
    summary = fed.say("{data} is {has}, but {model} takes {wants}.")
    declared = fed.declaration(case) if fed.may_change_model(case) else None
    options: list[tuple[Ref | None, FixPlan | None]] = []
    if declared and len(fed.has) == len(fed.wants):
        sample = tuple(
            None if wanted is None else size for size, wanted in zip(fed.has[1:], fed.wants[1:], strict=True)
        )
        number = case.integer(declared) is not None
        fitted = (
            correct(case, declared, sample[0] or 0) if number else correct_shape(case, declared, fed.wants[1:], sample)
        )
        options.append((fitted.origin, fix(say("Give the model the input shape {shape}", shape=sample), fitted.edits)))
    elif declared and len(fed.has) > 1 and fed.model and fed.model.layers and fed.model.layers[0].is_a("Flatten"):
        options.append(
            (
                declared,
                fix(
                    say("Give the model the input shape {shape}", shape=fed.has[1:]),
                    edits.replace(declared, str(fed.has[1:])),
                ),
            )
        )
    if len(fed.has) == len(fed.wants) == 4:
        if loader := _at_loader(case, fed):
            default = not any(key in loader.origin.statement.text for key in ("size", "SIZE", "color_mode", "channels"))
            options.insert(
                0 if default else len(options),
                (loader.origin, fix("Load the images as the model takes them", loader.edits)),
            )
        mismatch = mismatch_of(case)
        options.append((made_unlike(mismatch.has, mismatch.wants) if mismatch else None, _converted(case, fed)))
    origin = next((ref for ref, recipe in options if recipe), None) or fed.data.origin
    usual = Finding(summary, origin, fed.tensors(), [recipe for _, recipe in options])
    if fed.has[:1] == (1,) and not fed.data.is_dataset and case.run and case.run.method == "fit":
        return _one_sample(case, fed, usual)
    return in_view_of_data(case, fed.data, fed.has, fed.wants, usual) if len(fed.has) == len(fed.wants) else usual
