"""The widgets under the card: the user's frames, their code, and the tensors that were alive there."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tfnbhelper.diagnosis import Location, TensorInfo, shape_text
from tfnbhelper.display.html import render

Facts = list[tuple[str, str]]


@dataclass(frozen=True)
class FrameView:
    function: str
    location: Location
    lines: tuple[tuple[int, str], ...]
    tensors: tuple[TensorInfo, ...]


class Panel:
    """`inspect(frame, name)` reads a live tensor. Once frozen, the panel has only plain data."""

    def __init__(self, frames: Sequence[FrameView], inspect: Callable[[int, str], Facts]) -> None:
        import ipywidgets as widgets

        self._frames = frames
        self._inspect: Callable[[int, str], Facts] | None = inspect
        titles = [(f"{frame.location}, {frame.function}", index) for index, frame in enumerate(frames)]
        wide = {"width": "auto", "flex": "1 1 280px", "min_width": "0"}
        self._frame = widgets.Dropdown(options=titles, value=len(frames) - 1, description="Frame", layout=wide)
        self._frame.layout.flex = "0 0 auto"
        self._code = widgets.HTML()
        self._tensors = widgets.Select(description="Tensors", rows=5, layout=wide)
        self._facts = widgets.HTML(layout=wide)
        row = widgets.HBox([self._tensors, self._facts], layout={"flex_flow": "row wrap"})
        body = widgets.VBox([self._frame, self._code, row])
        self.widget = widgets.Accordion([body], selected_index=None, layout={"max_width": "932px"})
        self.widget.set_title(0, "Explore the shapes")
        self.widget.add_class("tfnb-panel")
        self._parts = [self.widget, body, row, self._frame, self._code, self._tensors, self._facts]
        self.widget.observe(self._show_frame, "selected_index")
        self._frame.observe(self._show_frame, "value")
        self._tensors.observe(self._show_tensor, "value")

    def _show_frame(self, _change: Any) -> None:
        frame = self._frames[self._frame.value]
        self._code.value = render("frame.html", frame=frame)
        self._tensors.options = [(f"{t.name}  {shape_text(t.shape)}", t.name) for t in frame.tensors]
        self._tensors.value = frame.tensors[0].name if frame.tensors else None
        self._show_tensor(None)

    def _show_tensor(self, _change: Any) -> None:
        index, name = self._frame.value, self._tensors.value
        info = next((t for t in self._frames[index].tensors if t.name == name), None)
        facts = [("", "No tensors were alive here.")]
        if info:
            facts = [("shape", shape_text(info.shape)), ("dtype", info.dtype or "unknown")]
            facts += self._inspect(index, name) if self._inspect else [("values", "kept for the latest error only")]
        self._facts.value = render("facts.html", facts=facts)

    def freeze(self) -> None:
        self._inspect = None

    def close(self) -> None:
        self.freeze()
        for part in self._parts:
            for owned in (part.layout, getattr(part, "style", None), part):
                if owned is not None:
                    owned.close()
