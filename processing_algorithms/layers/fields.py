"""Finding the `ts_` fields of a layer."""

from qgis.core import QgsFields

from ..engine.errors import TerrainError
from ..engine.translation import tr


def plain_name(name: str) -> str:
    """The same for ts_height and for a heading such as " TS Height"."""
    return "_".join(name.lower().split())


def field_index(fields: QgsFields, name: str) -> int:
    """-1 if there is none."""
    found = [index for index, own in enumerate(fields.names()) if plain_name(own) == name]
    if len(found) > 1:
        raise TerrainError(
            tr("The edits have more than one field “{name}”. Remove one.").format(name=name)
        )
    return found[0] if found else -1
