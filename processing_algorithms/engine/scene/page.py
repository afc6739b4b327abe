"""The web page: the viewer, what it is told of the scene, and any files that it holds."""

from __future__ import annotations

import json
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

_MARK = "<!--scene-->"


@contextmanager
def written_page(
    path: Path, viewer: str, scene: dict[str, Any]
) -> Iterator[Callable[[str, bytes], None]]:
    """Files are held as text that the browser skips until the viewer asks for it."""
    head, tail = viewer.split(_MARK)
    settings = json.dumps(scene).replace("<", "\\u003c")  # or a name could end its script
    with path.open("w", encoding="utf-8") as page:

        def hold(name: str, deflated: bytes) -> None:
            page.write(
                f'<script type="text/plain" id="{name}">{b64encode(deflated).decode()}</script>\n'
            )

        page.write(f"{head}<title>{escape(scene['title'])}</title>\n")
        page.write(f'<script type="application/json" id="scene">{settings}</script>\n')
        yield hold
        page.write(tail)
