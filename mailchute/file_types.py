"""The friendly names by which a mailbox accepts files, and the sniffed types that each stands for."""

from collections.abc import Iterable

PDF = "application/pdf"
XML = "text/xml"
CSV = "text/csv"
UNKNOWN = "application/octet-stream"

DOC = "application/msword"
XLS = "application/vnd.ms-excel"
PPT = "application/vnd.ms-powerpoint"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
PPTX = "application/vnd.openxmlformats-officedocument.presentationml.presentation"
VSDX = "application/vnd.ms-visio.drawing.main+xml"
ODT = "application/vnd.oasis.opendocument.text"
ODS = "application/vnd.oasis.opendocument.spreadsheet"
ODP = "application/vnd.oasis.opendocument.presentation"
RTF = "text/rtf"
LOCKED_OFFICE = "application/encrypted"
COMPOUND_FILE = "application/x-ole-storage"
IWORK = "application/vnd.apple.iwork"
XPS = "application/vnd.ms-xpsdocument"
OFD = "application/ofd"
WEB_ARCHIVE = "application/x-mimearchive"

MAIL = "message/rfc822"
OUTLOOK = "application/vnd.ms-outlook"
TNEF = "application/vnd.ms-tnef"
PASTED_OBJECT = "application/x-oleobject"
ZIP = "application/zip"
SIGNED = "application/pkcs7-mime"
APPLE_SINGLE = "application/applefile"
APPLE_DOUBLE = "multipart/appledouble"

SMIME_SIGNATURE = "application/pkcs7-signature"
SMIME_ENCRYPTED = "application/x-pkcs7-enveloped"
PGP_SIGNATURE = "application/pgp-signature"
PGP_ENCRYPTED = "application/pgp-encrypted"
RIGHTS_MANAGED = "application/x-microsoft-rpmsg-message"

ANY = "any"
DEFAULT_TYPES = ("pdf", "jpeg", "png")
FILE_TYPES: dict[str, frozenset[str]] = {
    "pdf": frozenset({PDF}),
    "jpeg": frozenset({"image/jpeg"}),
    "png": frozenset({"image/png"}),
    "heic": frozenset({"image/heic", "image/heif", "image/heic-sequence", "image/heif-sequence"}),
    "tiff": frozenset({"image/tiff"}),
    "webp": frozenset({"image/webp"}),
    "xml": frozenset({XML}),
    "csv": frozenset({CSV}),
    "office": frozenset({DOC, XLS, PPT, DOCX, XLSX, PPTX, VSDX, ODT, ODS, ODP, RTF, LOCKED_OFFICE}),
}
EXTENSIONS = {
    PDF: ".pdf",
    "image/jpeg": ".jpg",
    "image/png": ".png",
    "image/gif": ".gif",
    "image/heic": ".heic",
    "image/heif": ".heif",
    "image/tiff": ".tiff",
    "image/webp": ".webp",
    "text/plain": ".txt",
    "text/html": ".html",
    "text/calendar": ".ics",
    XML: ".xml",
    CSV: ".csv",
    DOC: ".doc",
    XLS: ".xls",
    PPT: ".ppt",
    DOCX: ".docx",
    XLSX: ".xlsx",
    PPTX: ".pptx",
    VSDX: ".vsdx",
    ODT: ".odt",
    ODS: ".ods",
    ODP: ".odp",
    RTF: ".rtf",
    XPS: ".xps",
    OFD: ".ofd",
    WEB_ARCHIVE: ".mht",
    MAIL: ".eml",
    OUTLOOK: ".msg",
    TNEF: ".dat",
    ZIP: ".zip",
    SIGNED: ".p7m",
    SMIME_ENCRYPTED: ".p7m",
    SMIME_SIGNATURE: ".p7s",
    PGP_SIGNATURE: ".asc",
    PGP_ENCRYPTED: ".asc",
    UNKNOWN: ".bin",
}
_FRIENDLY_NAMES = {content_type: name for name, group in FILE_TYPES.items() for content_type in group}


def friendly_name(content_type: str) -> str | None:
    return _FRIENDLY_NAMES.get(content_type)


def accepts(names: Iterable[str], content_type: str) -> bool:
    return not {ANY, friendly_name(content_type)}.isdisjoint(names)
