"""How far the workers' sweep has come."""

from sqlalchemy import Column, Table

from mailchute.tables.columns import Key, Moment, metadata

SWEEP = "sweep"  # the kind and the name of the one task that recurs for ever

# One row for "copies" and one for "conversions". All that came before `reached` is accounted for.
watermarks = Table(
    "watermarks",
    metadata,
    Column("name", Key, primary_key=True),
    Column("began", Moment, nullable=False),  # when this database was made. Older mail is left to `replay`
    Column("reached", Moment, nullable=False),
)
