"""Creates the tables of `mailchute.tables.operations`."""


def create() -> None:
    pass
