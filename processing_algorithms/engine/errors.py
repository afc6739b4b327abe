"""The errors that the product reports to its users."""


class TerrainError(Exception):
    """Something the user can mend. The message says what is wrong, where, and what to do."""


class CancelledError(Exception):
    """The user cancelled, or newer work superseded this."""
