"""The friendly names by which a mailbox accepts files, and the sniffed types that each stands for."""

ANY = "any"
DEFAULT_TYPES = ("pdf", "jpeg", "png")
FILE_TYPES: dict[str, frozenset[str]] = {
    "pdf": frozenset({"application/pdf"}),
    "jpeg": frozenset({"image/jpeg"}),
    "png": frozenset({"image/png"}),
}
