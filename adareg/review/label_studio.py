"""Writes the next suspects as Label Studio's tasks, with our suggestions as its predictions."""

import base64
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from adareg.errors import InputError
from adareg.files import write_bytes, write_json
from adareg.io.tables.spelling import cell_text
from adareg.review.session import Session
from adareg.review.views import Views

CONTROL, OBJECT = "label", "example"  # Its export then serves as --verified, as it is.


def write_tasks(session: Session, path: Path, count: int) -> int:
    """Also writes the labeling configuration, beside them as `.xml`. Returns how many they are."""
    if session.material.parts:
        raise InputError("--label-studio is for one label a row. Leave it out, and use the page.")
    views, material, queue = Views(session), session.material, session.queue
    is_open = queue.unanswered(session.log.answers)
    rows = [row for row in (-queue.chances).argsort(kind="stable").tolist() if is_open[row]][:count]

    def task(row: int) -> dict[str, Any]:
        shown = views.whole(row)
        if views.images:
            example = (
                "data:image/png;base64," + base64.b64encode(views.images.png(row, 384)).decode()
            )
        else:
            lines = [f"{name}: {text}" for name, text in shown["cells"]]
            example = shown["cells"][0][1] if len(lines) == 1 else "\n".join(lines)
        kind = "choices" if material.classes else "number"
        value = [shown["suggested"]] if material.classes else float(shown["suggested"])
        result = {"from_name": CONTROL, "to_name": OBJECT, "type": kind, "value": {kind: value}}
        data = {OBJECT: example, "row": row, "given": cell_text(shown["label"]), "random": False}
        prediction = {"model_version": "adareg", "score": shown["score"], "result": [result]}
        return {"data": data, "predictions": [prediction]}

    path.parent.mkdir(parents=True, exist_ok=True)
    write_json(path, list(map(task, rows)))
    write_bytes(path.with_suffix(".xml"), _configuration(material.classes, bool(views.images)))
    return len(rows)


def _configuration(classes: list[str] | None, has_images: bool) -> bytes:
    view, add = ElementTree.Element("View"), ElementTree.SubElement
    add(view, "Image" if has_images else "Text", name=OBJECT, value=f"${OBJECT}")
    add(view, "Header", value="Labelled: $given")
    control = add(view, "Choices" if classes else "Number", name=CONTROL, toName=OBJECT)
    for label in classes or ():
        add(control, "Choice", value=label)
    ElementTree.indent(view)
    return ElementTree.tostring(view, "unicode").encode() + b"\n"
