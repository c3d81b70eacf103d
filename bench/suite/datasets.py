"""The inputs. Each value is a hash of the seed, the record's number and the field's name."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from .answers import Columns, Kind


@dataclass(frozen=True)
class Dataset:
    name: str
    rows: int  # at scale 1
    # Each field's kind, and its SQL in terms of `n` (the record's number), `total` (of records)
    # and the macros below.
    fields: Mapping[str, tuple[Kind, str]]
    key: str = "id"  # or empty, for none
    timestamp: str | None = "ts"
    format: str = "csv"
    shuffled: bool = True
    versioned: bool = False  # whether keys repeat
    has_gaps: bool = False  # whether values can be missing

    @property
    def columns(self) -> Columns:
        return {name: kind for name, (kind, _) in self.fields.items()}

    @property
    def cells(self) -> Columns:
        """The columns that a read of a row's newest values shows."""
        return {name: kind for name, kind in self.columns.items() if name != self.timestamp}

    @property
    def order(self) -> list[str]:
        names = (self.key, self.timestamp if self.versioned else None)
        return [name for name in names if name]

    def varied(self, name: str, rows: int, **texts: str) -> "Dataset":
        """With other SQL for some text fields, or further ones."""
        changed = {field: (Kind.TEXT, sql) for field, sql in texts.items()}
        return replace(self, name=name, rows=rows, fields={**self.fields, **changed})

    def stored_as(self, file_format: str) -> "Dataset":
        return replace(self, format=file_format)


MACROS = """
CREATE MACRO pick(n, salt, count) AS (hash(hash(n, salt, {seed})) % count::UBIGINT)::BIGINT;
CREATE MACRO one_of(n, salt, items) AS items[1 + pick(n, salt, len(items))];
CREATE MACRO word(n, salt) AS one_of(n, salt, ['amber', 'birch', 'cedar', 'dune', 'elm', 'fjord',
    'grove', 'heath', 'iris', 'juniper', 'kelp', 'larch', 'moss', 'nettle', 'oak', 'pine', 'quince',
    'reed', 'sage', 'thyme', 'umber', 'vale', 'willow', 'yew']);
"""

SHOP = "pick(n, 'shop', total // 5)"
COUNTRY = "pick(n, 'country', 200)"
ID = "(n * 97 + pick(n, 'id', 97))"
# 2024-01-01, and then a different time for each record.
TIME = "1704067200000 + n * 3000"

ORDERS = Dataset(
    "orders",
    10_000_000,
    {
        "id": (Kind.TEXT, f"printf('u%010d', {ID})"),
        "ts": (Kind.LONG, "1704067200000 + pick(n, 'ts', 31536000000)"),
        "country": (
            Kind.CATEGORY,
            f"chr(65 + ({COUNTRY} // 20)::INT) || chr(65 + ({COUNTRY} % 20)::INT)",
        ),
        "device": (Kind.CATEGORY, "one_of(n, 'device', ['desktop', 'phone', 'tablet', 'tv'])"),
        "email": (
            Kind.TEXT,
            "concat(word(n, 'name'), '.', pick(n, 'email', 1000000), '@', word(n, 'domain'), "
            "pick(n, 'host', 40), one_of(n, 'top', ['.com', '.org', '.net']))",
        ),
        "shop": (Kind.TEXT, f"printf('shop%07d', {SHOP})"),
        "amount": (Kind.DOUBLE, "pick(n, 'amount', 100000) * 0.01"),
        "qty": (Kind.LONG, "1 + pick(n, 'qty', 20)"),
    },
)

SITE = "https://www.example.com/catalogue/departments"
URLS = ORDERS.varied(
    "urls",
    2_000_000,
    id=f"concat('{SITE}/', word(n, 'path'), '/products/item-', {ID}, '.html')",
    shop=f"concat('{SITE}/sellers/', {SHOP})",
)
SORTED = replace(ORDERS, name="sorted", rows=2_000_000, shuffled=False)
VERSIONS = replace(
    ORDERS,
    name="versions",
    rows=2_000_000,
    fields={
        **ORDERS.fields,
        "id": (Kind.TEXT, "printf('u%010d', pick(n, 'id', 1000))"),
        "ts": (Kind.LONG, TIME),
    },
    versioned=True,
)
QUOTED = ORDERS.varied(
    "quoted",
    2_000_000,
    shop=f"concat('Shop ', {SHOP}, ', Ltd')",
    note="""concat(word(n, 1), ', "', word(n, 2), ' ', word(n, 3), '" ', word(n, 4),
        one_of(n, 'break', [' ', ', ', ' – ', chr(10)]), word(n, 5), ' ', word(n, 6))""",
)
GAPS = replace(
    ORDERS,
    name="gaps",
    has_gaps=True,
    rows=2_000_000,
    fields={
        name: (
            kind,
            sql if name in ("id", "ts") else f"if(pick(n, '{name}?', 10) < 3, NULL, {sql})",
        )
        for name, (kind, sql) in ORDERS.fields.items()
    },
)
WIDE_KINDS = [
    (Kind.CATEGORY, "word(n, {})"),
    (Kind.DOUBLE, "pick(n, {}, 100000) * 0.01"),
    (Kind.LONG, "pick(n, {}, 1000000)"),
    (Kind.TEXT, "concat('t', pick(n, {}, 1000000))"),
]
WIDE = Dataset(
    "wide",
    200_000,
    {"id": ORDERS.fields["id"]}
    | {f"c{c}": (WIDE_KINDS[c % 4][0], WIDE_KINDS[c % 4][1].format(c)) for c in range(99)},
    timestamp=None,
)
# Nine values in ten are missing.
SPARSE = replace(
    WIDE,
    name="sparse",
    rows=1_000_000,
    has_gaps=True,
    fields={
        name: (kind, sql if name == "id" else f"if(pick(n, '{name}?', 10) = 0, {sql}, NULL)")
        for name, (kind, sql) in WIDE.fields.items()
    },
)
# Zipf's law: the first of two million ids, and of as many shops, has a twentieth of the records.
RANK = "floor(pow(total, pick(n, '{}', 1000000000) / 1e9))::BIGINT"
SKEWED = VERSIONS.varied(
    "skewed",
    2_000_000,
    id=f"printf('u%010d', pick({RANK.format('id')}, 'name', 10000000000))",
    shop=f"printf('shop%07d', pick({RANK.format('shop')}, 'name', 10000000))",
)
# Two records for each id, on average.
UPDATES = VERSIONS.varied("updates", 2_000_000, id="printf('u%010d', pick(n, 'id', total // 2))")
TINY = ORDERS.varied("tiny", 1000)
LINES = ORDERS.varied("lines", 1_000_000)

# Of 100 users, two have no birthday and two a shop that is not among SHOPS. One birthday in 1,000
# is no date.
USERS = Dataset(
    "users",
    10_000_000,
    {name: ORDERS.fields[name] for name in ("id", "ts", "country")}
    | {
        "birthday": (
            Kind.TEXT,
            "CASE WHEN pick(n, 'known', 1000) = 0 THEN '0000-00-00' "
            "WHEN pick(n, 'known', 1000) > 20 "
            "THEN (DATE '1940-01-01' + pick(n, 'birthday', 25000)::INT)::VARCHAR END",
        ),
        "shop": (Kind.TEXT, "printf('shop%07d', pick(n, 'shop', total * 102 // 1000))"),
    },
    has_gaps=True,
)
SHOPS = Dataset(
    "shops",
    1_000_000,
    {
        "shop": (Kind.TEXT, "printf('shop%07d', n)"),
        "owner": (Kind.TEXT, "concat(word(n, 'owner'), '.', pick(n, 'number', 1000000))"),
    },
    key="shop",
    timestamp=None,
)

RECORDS = ORDERS.varied("records", 3_000_000)
XML = ORDERS.varied("elements", 5_000_000).stored_as("xml")
SMALL_FILES = ORDERS.varied("pieces", 1_000_000).stored_as("files")
ROWS_IN_SMALL_FILE = 100
CLIENT = "pick(n, 'host', total // 10)"
LOG = Dataset(
    "access",
    2_000_000,
    {
        "host": (
            Kind.TEXT,
            f"concat_ws('.', 10, {CLIENT} % 256, {CLIENT} // 256 % 256, {CLIENT} // 65536)",
        ),
        "time": (Kind.LONG, TIME),
        "request": (
            Kind.TEXT,
            "concat(one_of(n, 'method', ['GET', 'GET', 'GET', 'POST']), ' /', word(n, 'path'), "
            "'/', pick(n, 'page', 100000), ' HTTP/1.1')",
        ),
        "status": (Kind.LONG, "one_of(n, 'status', [200, 200, 200, 200, 302, 404, 500])"),
        "bytes": (Kind.LONG, "pick(n, 'bytes', 100000)"),
        "referer": (Kind.TEXT, "concat('https://example.com/', word(n, 1), '/', word(n, 2))"),
        "agent": (
            Kind.CATEGORY,
            "concat('Mozilla/5.0 (', one_of(n, 'system', ['X11; Linux x86_64', 'Windows NT 10.0', "
            "'Macintosh']), ') Gecko/20100101 Firefox/', 100 + pick(n, 'version', 30), '.0')",
        ),
    },
    key="host",
    timestamp="time",
    format="log",
    shuffled=False,
    versioned=True,
)
# A log's lines split at spaces, which is the quickest way for a tool with no reader for logs.
LOG_AS_CSV: Columns = {
    "host": Kind.TEXT,
    "ident": Kind.CATEGORY,
    "user": Kind.CATEGORY,
    "time": Kind.TEXT,
    "zone": Kind.TEXT,
} | {name: kind for name, kind in LOG.columns.items() if name not in ("host", "time")}
