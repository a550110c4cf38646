import csv
import random
import string
from collections import Counter
from contextlib import closing
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.errors import UserError
from engine.corpora.cleaning import Cleaner, Dropped, Filters, normalise
from engine.corpora.locking import changing
from engine.corpora.origins import find_inputs
from engine.corpora.sorter import Sorter
from engine.corpora.triplets import Triplet
from engine.errors import EngineError
from tests.corpora.conftest import (
    SHARED,
    chats,
    eem_data,
    imported,
    jsonl,
    needs_shared,
    rows_of,
    run,
    texts,
)


def shares(rows, key="split"):
    return {name: n / len(rows) for name, n in Counter(row[key] for row in rows).items()}


def is_divided_by_conversation(rows):
    splits = {(row["conversation"], row["split"]) for row in rows}
    return len(splits) == len(dict(splits))


def test_the_split_is_8_1_1_by_conversation_and_the_same_each_time():
    rows = imported(jsonl("talk.jsonl", chats("a", 3000)))
    assert len(rows) == 6000
    assert shares(rows) == pytest.approx({"train": 0.8, "validation": 0.1, "test": 0.1}, abs=0.015)
    assert is_divided_by_conversation(rows)
    assert imported(jsonl("talk.jsonl", chats("a", 3000)[::-1])) == rows


def test_a_sources_own_splits_stand_and_the_missing_one_is_drawn():
    own_test = chats("b", 200)
    # A copy of a test conversation is in the train file, as often happens.
    jsonl("in/talk.train.jsonl", chats("a", 1800) + own_test[:1])
    jsonl("in/talk.test.jsonl", own_test)
    jsonl("in/talk.more.jsonl", [chat | {"official_split": "test_rare"} for chat in chats("c", 9)])
    rows = imported("in")
    assert {row["split"] for row in rows if row["u1"][0] in "bc"} == {"test"}
    drawn = shares([row for row in rows if row["u1"][0] == "a"])
    assert drawn == pytest.approx({"train": 8 / 9, "validation": 1 / 9}, abs=0.02)
    assert len(rows) == 2 * 2009


@pytest.mark.parametrize(
    ("name", "source", "split"),
    [
        ("reddit_cmv.valid.jsonl.gz", "reddit_cmv", "validation"),
        ("Chats - TEST (1).CSV", "Chats", "test"),
        ("latest_contests.jsonl", "latest_contests", "train"),
        ("poly/test-00001-of-00100.json", "poly", "test"),
        ("chats/dev/2020/1.xlsx", "chats", "validation"),
        ("RC_2006-01.zst", "RC_2006-01", "train"),
    ],
)
def test_a_files_name_gives_its_source_and_split(name, source, split):
    for path in (name, "README.md", ".hidden.jsonl", "~$open.xlsx"):
        jsonl(f"in/{path}", [])
    assert [(file.source, file.split) for file in find_inputs([Path("in")])] == [(source, split)]


def test_a_test_folder_stays_held_out_when_it_is_given_itself():
    jsonl("talk/train/1.jsonl", chats("a", 40))
    jsonl("talk/test/1.jsonl", chats("b", 40))
    rows = imported("talk/train", "talk/test")
    assert {(row["source"], row["split"]) for row in rows if row["u1"][0] == "b"} == {
        ("talk", "test")
    }
    assert rows == imported("talk")


def test_a_bot_gives_no_reaction_however_its_name_is_written():
    turns = [{"speaker": s, "text": f"t{n}"} for n, s in enumerate(["User", "Assistant"] * 2)]
    assert texts(imported(jsonl("t.jsonl", [{"turns": turns}]))) == {("t0", "t1", "t2")}


def test_sources_are_weighed_and_mixed_through_the_file():
    files = jsonl("big.jsonl", chats("a", 2000)), jsonl("small.jsonl", chats("b", 500))
    train = [row for row in imported(*files, "--weight", "big=0.25") if row["split"] == "train"]
    for part in (train[:500], train[-500:]):
        assert shares(part, "source")["big"] == pytest.approx(0.5, abs=0.07)


def test_overlapping_triplets_without_a_name_are_one_conversation():
    rows = [
        {"u1": f"{chat} {t}", "r1": f"{chat} {t + 1}", "u2": f"{chat} {t + 2}"}
        for chat in range(50)
        for t in (0, 1, 3)
    ]
    found = {(row["u1"].split()[0], row["conversation"]) for row in imported(jsonl("t.json", rows))}
    assert len(found) == len({name for _, name in found}) == 50


def test_the_report_accounts_for_every_triplet():
    said = ["word " * 20, "word " * 21, "café", "<url>", "Fine", "fine"]
    turns = [{"speaker": s, "text": f"t{n}"} for n, s in enumerate(["user", "bot"] * 2)]
    jsonl("t.jsonl", [*({"u1": "a", "r1": "b", "u2": text} for text in said), {"turns": turns}])
    report, _ = eem_data("import", "t.jsonl", "--out", "corpus")
    dropped = {"too_long": 1, "not_ascii": 1, "empty": 1, "bot": 1, "duplicate": 1, "weight": 0}
    assert report.items() >= {"source": "t", "read": 8, **dropped}.items()
    assert {row["u2"] for row in rows_of(Path("corpus"))} == {"word " * 19 + "word", "fine", "t2"}
    loose = imported("t.jsonl", "--max-words", 21, "--keep-unicode", "--keep-case")
    assert {row["u2"] for row in loose} >= {"word " * 20 + "word", "café", "Fine"}


def test_context_stops_at_the_first_exchange_that_fails():
    triplet = Triplet("u", "r", "v", ("a", "b", "c", "é", "E", "F"))
    assert Cleaner(Filters()).turns(triplet) == ("e", "f", "u", "r", "v")
    assert Cleaner(Filters(context_exchanges=0)).turns(triplet) == ("u", "r", "v")


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("It’s “fine” — really…", 'It\'s "fine" - really...'),
        ("see [this](https://a.example/x_(y)) or www.a.example/b !!!", "see this or!"),
        ("**so** *very* ~~bad~~ `x` ^tiny", "so very bad x tiny"),
        ("R&amp;D&#x200B; <br/>this&nothing", "R&D this&nothing"),
        ("@sam: ask /u/kim or a@b.example , ok", "ask or, ok"),
        ("i <3 you :) 2 * 3, f**k ^_^ and/or", "i <3 you :) 2 * 3, f**k ^_^ and/or"),
        ("\x1b[32mgreen\x1b[0m (^o^) it`s", "green (^o^) it`s"),
        ("wait..... what??\n\tcut \ud83d", "wait... what? cut"),
    ],
)
def test_web_symbols_go_and_punctuation_is_plain(typed, clean):
    assert normalise(typed) == clean


@given(st.lists(st.text(string.printable + "é’\0\ud83d\xa0"), min_size=3, max_size=3))
def test_whatever_passes_the_filters_is_short_lowercase_ascii(turns):
    kept = Cleaner(Filters(max_words=3)).turns(Triplet(*turns))
    for turn in () if isinstance(kept, Dropped) else kept:
        assert turn.isascii() and turn.isprintable() and turn == turn.lower().strip()
        assert 1 <= len(turn.split()) <= 3


@pytest.mark.parametrize("count", [0, 1, 7, 63, 64, 1000])
def test_the_sorter_agrees_with_sorting_in_memory(tmp_path, count):
    chooser = random.Random(count)
    records = [(chooser.randrange(50), at) for at in range(count)]
    with closing(Sorter(tmp_path, run=7, fan_in=3)) as sorter:
        for record in records:
            sorter.add(record)
        assert [record for _, group in sorter.groups() for record in group] == sorted(records)


def test_tables_as_people_save_them_give_the_same_corpus():
    heading = ["Message", "Reply", "Reaction", "S1", "s2", "Conversation ID", "Split"]
    body = [["Hi; you", "NULL", 42, "0,25", 1, 7.0, "Test"], ["a", "b", "c", "NA", None, 8, None]]
    with Path("t.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["Our chats"], heading, [], *body])
    book = openpyxl.Workbook()
    for row in (heading, *body):
        book.active.append(row)
    book.save("t.xlsx")
    rows = imported("t.csv")
    assert imported("t.xlsx") == rows
    assert texts(rows) == {("hi; you", "null", "42"), ("a", "b", "c")}
    assert rows[-1].items() >= {"s1": 0.25, "s2": 1, "conversation": "7", "split": "test"}.items()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.jsonl", b"", "holds no triplet"),
        ("t.jsonl", b'{"text": "hi"}', "record 1: expected a triplet.*It has no `u1`"),
        ("t.jsonl", b'{"u1": "a", "r1": "b", "u2": "c", "s1": "1"}', "must be numbers"),
        ("t.json", b"[\n{}]", "line 1: expected one JSON object.*a list's items"),
        ("t.jsonl", b'{"turns": []}', "Found no triplet"),
        ("t.jsonl", b'{"u1": "a", "r1": "b", "u2": ""}', r"filters \(empty: 1\)"),
        ("t.jsonl", b'{"u1": "a", "r1": "b", "u2": "c", "split": "x"}', "`split` is 'x', but"),
        ("t.jsonl.gz", b"{}", "Could not read"),
        ("t.jsonl.xz", b"{}" * 20, "Could not read"),
        ("t.zst", b"{}" * 20, "Could not read"),
        ("t.csv", b"a,b,c\n1,2,3", "no row of headings with: u1, r1, u2"),
        ("t.csv", b"u1,r1,u2,s1\na,b,c,high", "row 2: s1 is 'high'"),
    ],
)
def test_a_bad_file_is_explained_and_the_old_corpus_kept(name, content, message):
    before = imported(jsonl("good.jsonl", chats("a", 3)))
    Path(name).write_bytes(content)
    with pytest.raises(EngineError, match=message):
        imported(name)
    assert rows_of(Path("corpus")) == before


def test_mistakes_on_the_command_line():
    imported(jsonl("t.jsonl", chats("a", 1)))
    with pytest.raises(EngineError, match="--replace"):
        eem_data("import", "t.jsonl", "--out", "corpus")
    with pytest.raises(EngineError, match="Another command"), changing(Path("corpus")):
        imported("t.jsonl")
    with pytest.raises(EngineError, match="Could not write"):
        eem_data("import", "t.jsonl", "--out", "t.jsonl/corpus")
    for source in ("typo", "reddit"):
        with pytest.raises(EngineError, match=f"no source {source}"):
            imported("t.jsonl", "--weight", f"{source}=0.5")
    for weight in ("t", "t=2", "t=nan", "=0.5"):
        with pytest.raises(UserError, match="from 0 to 1"):
            imported("t.jsonl", "--weight", weight)
    held_out = run("import", jsonl("test.jsonl", chats("a", 30)), "--out", "other")
    assert "Nothing is in train or validation" in held_out.stderr


@needs_shared
def test_real_dialogues_and_a_real_table():
    files = SHARED / "dialogues" / "reddit.train.jsonl.gz", SHARED / "native/emocontext/train.txt"
    report = eem_data("import", *files, "--out", "corpus")
    assert [line["read"] for line in report] == [500, 3106, 3606]
    assert is_divided_by_conversation(rows_of(Path("corpus")))
