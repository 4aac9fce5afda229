import pytest

from mailchute.errors import BadInput
from mailchute.mailboxes.whitelist import matching_entries, parse_entries


@pytest.mark.parametrize(
    ("pasted", "entries"),
    [
        ("  AR@Vendor.Example ", ["ar@vendor.example"]),
        ("\ufeff@vendor.example.", ["vendor.example"]),
        ("*@vendor.example *.Vendor.example", ["vendor.example", "*.vendor.example"]),
        ("mailto:ar@vendor.example", ["ar@vendor.example"]),
        ("info@Bücher.example;faß.example", ["info@xn--bcher-kva.example", "xn--fa-hia.example"]),
        ("Vendor.Example Billing <ar@vendor.example>", ["ar@vendor.example"]),
        ('"Billing, a.example" <ar@vendor.example>, b.example', ["ar@vendor.example", "b.example"]),
        (
            "a.example; Billing, Vendor Ltd. <ar@vendor.example>\r\nb@b.example",
            ["a.example", "ar@vendor.example", "b@b.example"],
        ),
        ("ar@vendor.example <ar@vendor.example>", ["ar@vendor.example"]),
        ("a@a.example, Name <b@b.example>, c.example", ["a@a.example", "b@b.example", "c.example"]),
        ("c.example, @a.example, Major, Mary <b@b.example>", ["c.example", "a.example", "b@b.example"]),
        ('c.example, "St.John, Mary" <b@b.example>', ["c.example", "b@b.example"]),
        ("Amazon.com <ar@amazon.example>", ["ar@amazon.example"]),
        ("'a@a.example' <A@a.example>, m.major <m.major@b.example>", ["a@a.example", "m.major@b.example"]),
        ("@a.example @b.example", ["a.example", "b.example"]),
        ("a.example,,a.example;\n", ["a.example"]),
    ],
)
def test_entries_as_people_paste_them(pasted, entries):
    assert list(parse_entries([pasted])) == entries


@pytest.mark.parametrize(
    "pasted", ["vendor", "*", "*.com", "ar@", "ar@*.a.example", "a*@a.example", "https://a.example"]
)
def test_what_is_no_entry_is_named(pasted):
    with pytest.raises(BadInput, match="is not an address"):
        parse_entries([pasted])


@pytest.mark.parametrize(
    ("entry", "address", "matches"),
    [
        ("vendor.example", "AR@Vendor.Example", True),
        ("vendor.example", "ar@evilvendor.example", False),
        ("vendor.example", "ar@mail.vendor.example", False),
        ("vendor.example", "vendor.example", False),
        ("vendor.example", '"ar@vendor.example"@forger.example', False),
        ("*.vendor.example", "ar@a.b.vendor.example", True),
        ("*.vendor.example", "ar@vendor.example", True),
        ("*.vendor.example", "ar@evilvendor.example", False),
        ("xn--bcher-kva.example", "ar@bücher.example", True),
        ("kim@vendor.example", "\u212aim@vendor.example", False),
    ],
)
def test_matching(entry, address, matches):
    assert bool(matching_entries([entry], address)) is matches


@pytest.mark.parametrize(
    ("pasted", "advice"),
    [
        ("Vendor.com, Inc. <ar@vendor.example>", "double quotes"),
        ("St.John, Mary <m@b.example>", "double quotes"),
        ("vendor.example Billing <ar@paper.example>", "semicolon"),
        ("vendor.example, Billing <ar@paper.example>", "semicolon"),
        ("mail.vendor.example <ar@mail.paper.example>", "semicolon"),
        ("a@a.example <b@b.example>", "semicolon"),
        ("a@a.example via Portal <b@b.example>", "semicolon"),
        ("john.smith @vendor.example", "Take out the space"),
        ("john.smith @vendor.example, Name <b@b.example>", "Take out the space"),
        ("vendor, a@a.example, Name <b@b.example>", "is not an address"),
    ],
)
def test_what_could_be_read_two_ways_is_refused(pasted, advice):
    with pytest.raises(BadInput, match=advice):
        parse_entries([pasted])
