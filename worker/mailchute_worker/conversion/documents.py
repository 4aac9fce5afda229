"""Reads documents as markdown with Docling. Only a converter process imports this module.

Docling gets bytes under a name of ours, and its options for fetching remote and local files stay off.
"""

from io import BytesIO

from docling.datamodel.base_models import InputFormat
from docling.datamodel.document import ConversionResult
from docling.datamodel.pipeline_options import NativePdfPipelineOptions
from docling.document_converter import DocumentConverter, NativePdfFormatOption
from docling.exceptions import ConversionError
from docling_core.types.doc.common.content_layer import ContentLayer
from docling_core.types.doc.document import DoclingDocument
from docling_core.types.io import DocumentStream

from mailchute.errors import BadInput
from mailchute.text import storable
from mailchute_worker.conversion.model import Answer
from mailchute_worker.conversion.routing import LOCKED, MODELS_HINT

_PLAIN_FORMATS = [InputFormat.PDF, InputFormat.DOCX, InputFormat.XLSX, InputFormat.PPTX, InputFormat.HTML]
_MODEL_FORMATS = [InputFormat.PDF, InputFormat.IMAGE]
# Furniture is headers, footers and what precedes a page's first heading: where invoices keep addresses and accounts.
_LAYERS = {ContentLayer.BODY, ContentLayer.FURNITURE}


class DocumentReader:
    def __init__(self, use_models: bool) -> None:
        self._use_models = use_models
        self._docling = DocumentConverter(_MODEL_FORMATS) if use_models else _model_free_converter()
        for input_format in self._docling.allowed_formats:
            self._docling.initialize_pipeline(input_format)  # now, so that no file is blamed for a missing model

    def read(self, content: bytes, file_format: str) -> Answer:
        result = self._convert(content, file_format)
        may_be_scanned = file_format == "pdf" and not self._use_models
        scans = _pages_of_pictures_only(result.document) if may_be_scanned else set()
        if markdown := _markdown(result.document):
            unread = scans | {error.page_no for error in result.errors if error.page_no}
            return {"markdown": markdown + _note_on(unread), "has_scans": bool(scans)}
        if result.errors:
            raise ConversionError(result.errors[0].error_message)
        if may_be_scanned:
            return {"error": f"The PDF has no text, so it is probably a scan. {MODELS_HINT}", "has_scans": True}
        return {"error": "No text was found in the file. Ask the sender for a copy with text, or a clearer picture."}

    def _convert(self, content: bytes, file_format: str) -> ConversionResult:
        try:
            return self._docling.convert(DocumentStream(name=f"file.{file_format}", stream=BytesIO(content)))
        except ConversionError as fault:
            if "password" in f"{fault} {fault.__cause__}".lower():
                raise BadInput(LOCKED) from fault
            raise


def _model_free_converter() -> DocumentConverter:
    options = NativePdfPipelineOptions(generate_page_images=False, generate_picture_images=False, parser_threads=1)
    return DocumentConverter(_PLAIN_FORMATS, {InputFormat.PDF: NativePdfFormatOption(pipeline_options=options)})


def _markdown(document: DoclingDocument) -> str:
    markdown = document.export_to_markdown(
        included_content_layers=_LAYERS,
        image_placeholder="",
        compact_tables=True,
        escape_underscores=False,  # or a search for INV_001 would miss INV\_001
    )
    return storable(markdown).strip()


def _pages_of_pictures_only(document: DoclingDocument) -> set[int]:
    with_text = {place.page_no for item in document.texts if item.text.strip() for place in item.prov}
    return {place.page_no for picture in document.pictures for place in picture.prov} - with_text


def _note_on(unread_pages: set[int]) -> str:
    numbers = ", ".join(map(str, sorted(unread_pages)))
    return numbers and f"\n\n*Pages that are scanned or damaged, and were not read: {numbers}.*"
