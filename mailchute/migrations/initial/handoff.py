"""Creates the tables of `mailchute.tables.handoff`."""


def create() -> None:
    pass
