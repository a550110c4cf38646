import csv
import io
import zipfile
from collections import Counter

import openpyxl
import pytest

from bot.errors import UserError
from bot.studies import inputs, sheets
from bot.studies.files import File
from db import study_tables
from tests.studies.making import arm, export, fill, make, read, table, take, warm_and_flat


async def test_sheets_are_blind_shuffled_and_dealt_evenly(world):
    study = await make(world, arms=warm_and_flat(15))
    dealt = [await export(world, study, name, 10) for name in "ABCDEF"]
    assert set(Counter(row[0] for sheet in dealt for row in sheet.rows).values()) == {2}
    assert (await export(world, study, "a", 10)).rows == dealt[0].rows
    first, second = [await export(world, study) for _ in range(2)]
    assert first.rows != second.rows and sorted(first.rows) == sorted(second.rows)
    assert not any(word in sheets.as_csv(first) for word in (b"warm", b"flat"))


async def test_a_workbook_comes_back_with_changes_and_text_stays_text(world):
    study = await make(world, arms=[arm("a", {"=1+1": "@SUM(A1)\x07;=2"})])
    sheet = await export(world, study, "A")
    [_, row] = csv.reader(io.StringIO(sheets.as_csv(sheet).decode("utf-8-sig")))
    assert row[2:4] == ["'=1+1", "'@SUM(A1);=2"]
    book = openpyxl.load_workbook(io.BytesIO(sheets.as_xlsx(sheet)))
    assert (book.active["C2"].value, book.active["C2"].data_type) == ("=1+1", "s")
    book.create_sheet("Notes", 0)["A1"] = "Done on Monday"
    for score in (1.0, "2"):
        book["Ratings"]["E2"], book["Ratings"]["F2"] = 0, score
        book.save(saved := io.BytesIO())
        assert (await take(world, study, File("back.xlsx", saved.getvalue()))).votes == 1
    assert [(v.s_c, v.s_e) for v in await world.rows(study_tables.votes)] == [(0, 2)]
    assert (await export(world, study, "A")).rows[0][-2:] == [0, 2]


async def test_csv_as_people_save_it(world):
    study = await make(world, arms=warm_and_flat(1))
    first, second = (row[0] for row in (await export(world, study)).rows)
    forms = [
        f"sep=;\r\nItem;Rater;S_C;s e;\r\n{first};Zoë;2,0;1;ok\r\n;;;;\r\n{second}".encode(),
        f"My ratings\n\ns_e\ts_c\titem\trater\n1\t 2 \t{first.upper()}\tZoë\n".encode(),
        f'item, rater, s_c, s_e\r{first}, "Zoë", agree, 1 partly agree'.encode("utf-8-sig"),
        f"item,rater,s_c（note）,s_e\n{first},Zoë,２,1.00E+00".encode(),
        f"item,rater,s_c,s_e\n,,-,-\n{first},Zoë,Agree.,1\nTotal:,,2,1".encode(),
        f"```csv\nitem,rater,s_c,s_e\n{first},Zoë,2,1\n```\n".encode(),
    ]
    for content in forms:
        assert (await take(world, study, File("s.csv", content))).votes == 1
        assert [(v.item_id, v.s_c, v.s_e) for v in await world.rows(study_tables.votes)] == [
            (first, 2, 1)
        ]


async def test_every_bad_row_is_named_and_nothing_is_imported(world):
    study, other = [await make(world, name, arms=warm_and_flat(2)) for name in ("one", "two")]
    a, b, c, d = (row[0] for row in (await export(world, study)).rows)
    foreign = (await export(world, other)).rows[0][0]
    rows = [(a, 2, 2), (b, 3, 1), (c, 1, ""), (d, "1.5", 1), (foreign, 1, 1), (a, 0, 0)]
    rows.append(("", 1, 1))
    with pytest.raises(UserError) as refusal:
        await take(world, study, table([("item", "s_c", "s_e"), *rows]), "A")
    lines = str(refusal.value).splitlines()[1:]
    assert [line.partition(":")[0] for line in lines] == [
        f"sheet.csv, row {n}" for n in range(3, 9)
    ]
    assert await world.rows(study_tables.votes) == await world.rows(study_tables.raters) == []


async def test_a_sheet_cannot_change_hands_by_mistake(world):
    study = await make(world, arms=warm_and_flat(1))
    await fill(world, study, "A", lambda *_: (1, 1))
    filled = File("a.csv", sheets.as_csv(await export(world, study, "A")))
    with pytest.raises(UserError, match="someone other than B"):
        await take(world, study, filled, "B")
    with pytest.raises(UserError, match="A is a person"):
        await take(world, study, filled, None, True)
    assert list((await read(world, study)).panels) == ["people"]


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("m.txt", b" \n", "no messages"),
        ("m.txt", b"\x00\x01\x02\xff\x00\x81", "not text"),
        ("m.csv", b"words\nhello", "no row of headings with: message"),
        ("m.csv", b"id,message\n1,hello, you", "row 2 has more cells"),
        ("m.csv", b'message\nfine\n"open\nlost', "row 3: a quotation mark"),
        ("m.csv", b"message,text\na,b", "two columns"),
        ("m.json", b'[{"text": "a"}]', "in a .jsonl file"),
        ("m.xlsx", b"PK\x03\x04cut", "no readable workbook"),
        ("m.jsonl", b'{"text": "a"}\n{"words": "b"}', "line 2 has no"),
    ],
)
def test_a_bad_file_of_messages_is_explained(name, content, complaint):
    with pytest.raises(UserError, match=complaint):
        inputs.read_messages(File(name, content))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_refused_with_the_remedy(encoding):
    with pytest.raises(UserError, match="Save it as CSV UTF-8"):
        File("messages.txt", "café".encode(encoding)).lines()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_messages_keep_their_letters(encoding):
    content = "café…\r\n\r\n¿qué?!?! :-)\r\ncafé…".encode(encoding)
    assert list(inputs.read_messages(File("m.txt", content))) == ["café…", "¿qué?!?! :-)"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.txt", b"```\r\nhello\r\n```"),
        ("m.csv", b"```csv\nmessage\n\x1b[32mhello\x1b[0m\n```\n"),
        ("m.jsonl", b'```jsonl\n{"text": "hello\\u0000"}\n```\n'),
    ],
)
def test_what_copying_leaves_around_a_message_is_dropped(name, content):
    [(message, where)] = inputs.read_messages(File(name, content)).items()
    assert message == "hello" and where[-1] == ("3" if name == "m.csv" else "2")


def test_a_file_without_replies_or_past_the_limits_is_refused(tmp_path):
    with pytest.raises(UserError, match="no message with a reply"):
        inputs.read_replies(File("r.csv", b"message,reply\nhello,"))
    with (tmp_path / "large.txt").open("wb") as large:
        large.truncate(21 * 2**20)
    with pytest.raises(UserError, match="limit of 20 MB"):
        File.read(tmp_path / "large.txt")
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as book:
        book.writestr("sheet.xml", b"")
        book.infolist()[0].file_size = 101 * 2**20
    with pytest.raises(UserError, match="limit of 100 MB"):
        inputs.read_messages(File("m.xlsx", packed.getvalue()))
