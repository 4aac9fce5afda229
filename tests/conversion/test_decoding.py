"""Excel and most accounting programs save CSV in the code page of the computer's language."""

import pytest

from mailchute.errors import BadInput
from mailchute_worker.conversion.tabular import read_table


def read_name(name, encoding, rows_before=0):
    text = "Name;Total\r\n" + "Acme Ltd;12,50\r\n" * rows_before + f"{name};7,00\r\n"
    return read_table(text.encode(encoding), "csv")["rows"][-1]["Name"]


@pytest.mark.parametrize("rows_before", [0, 20_000])
@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1250", "Usługa, część zamienna"),
        ("cp1250", "Jiří Růžička"),
        ("cp1251", "Почта России"),
        ("koi8_r", "Почта России"),
        ("cp1253", "Ελληνικά Ταχυδρομεία"),
        ("cp1254", "Doğan Danışmanlık"),
        ("cp1255", "דואר ישראל"),
        ("cp1256", "شركة النور"),
        ("cp1257", "Rīgas ūdens piegāde"),
        ("cp874", "ไปรษณีย์ไทย"),
        ("cp932", "株式会社髙橋の部品①"),
        ("gbk", "北京华信有限公司"),
        ("cp950", "台北大同有限公司"),
        ("cp949", "주식회사 똠방 서울상사"),
    ],
)
def test_other_code_pages(encoding, name, rows_before):
    assert read_name(name, encoding, rows_before) == name


@pytest.mark.parametrize(
    "name",
    ["Größe", "3 m³", "12 €", "Pièces", "Château", "Maître", "Sœurs", "Muñoz", "nº 3", "£12", "5 µm", "Forlì", "João"],
)
def test_a_western_file_with_one_accent_or_sign(name):
    assert read_name(name, "cp1252") == name


@pytest.mark.parametrize(("encoding", "name"), [("cp1250", "Dvořák"), ("cp1252", "Tromsø Bil")])
def test_one_letter_that_could_be_either_is_refused(encoding, name):
    with pytest.raises(BadInput, match=r"windows-1252 or windows-125\d.*UTF-8"):
        read_name(name, encoding)
