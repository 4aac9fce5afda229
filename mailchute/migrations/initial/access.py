"""Creates the tables of `mailchute.tables.access`."""


def create() -> None:
    pass
