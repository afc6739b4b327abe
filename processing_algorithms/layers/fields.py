"""Finding the `ts_` fields of a layer."""

from qgis.core import QgsFields

from ..engine.errors import TerrainError
from ..engine.translation import tr


def field_index(fields: QgsFields, name: str) -> int:
    """In any letter case and with any spaces around; -1 if there is none."""
    found = [index for index, own in enumerate(fields.names()) if own.strip().lower() == name]
    if len(found) > 1:
        raise TerrainError(
            tr("The edits have more than one field “{name}”. Remove one.").format(name=name)
        )
    return found[0] if found else -1
