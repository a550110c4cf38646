import bz2
import lzma
import random
from pathlib import Path

import pytest
import zstandard

from engine.corpora.files import read_rows
from engine.errors import EngineError
from tests.corpora.conftest import SHARED, eem_data, imported, jsonl, needs_shared, texts


def comment(name, parent, author, body=None, thread="x"):
    place = {"id": name, "parent_id": f"t1_{parent}" if parent else f"t3_{thread}"}
    return place | {"link_id": f"t3_{thread}", "author": author, "body": body or name}


def forest(seed):
    """Random threads, and each chain of three comments in them."""
    chooser, comments, chains = random.Random(seed), {}, []
    for number in range(600):
        thread = str(chooser.randrange(20))
        earlier = [c for c in comments.values() if c["link_id"] == f"t3_{thread}"]
        parent = chooser.choice([None, *earlier[-3:]])
        author = chooser.choice(["ann", "bo", "cy", "[deleted]"])
        new = comment(f"c{number}", parent and parent["id"], author, thread=thread)
        comments[f"t1_{new['id']}"] = new
        if parent and parent["parent_id"] in comments:
            chains.append((comments[parent["parent_id"]], parent, new))
    return list(comments.values()), chains


def reactions(chains):
    return {
        (a["body"], b["body"], c["body"])
        for a, b, c in chains
        if a["author"] == c["author"] not in (b["author"], "[deleted]")
    }


@pytest.mark.parametrize("seed", range(3))
def test_threads_are_rebuilt_from_any_order_and_any_files(seed):
    comments, chains = forest(seed)
    random.Random(seed).shuffle(comments)
    rows = imported(jsonl("RC_1.json", comments[:350]), jsonl("RC_2.json", comments[300:]))
    assert len(rows) > 20
    assert texts(rows) == reactions(chains)
    assert {row["source"] for row in rows} == {"reddit"}


def test_polyais_examples_give_the_same_triplets_as_the_comments():
    comments, chains = forest(0)
    by_id = {f"t1_{c['id']}": c for c in comments}
    examples = []
    for response in comments:
        if context := by_id.get(response["parent_id"]):
            first = by_id.get(context["parent_id"])
            examples.append(
                {
                    "subreddit": "a",
                    "thread_id": response["link_id"][3:],
                    "context_author": context["author"],
                    "response_author": response["author"],
                    "context": context["body"],
                    "response": response["body"],
                    **({"context/0": first["body"]} if first else {}),
                }
            )
    rows = imported(jsonl("test-00000-of-00100.json", examples[::-1]))
    assert texts(rows) == reactions(chains)
    assert {row["split"] for row in rows} == {"test"}


def test_quotations_deletions_and_moderation_bots_are_left_out():
    thread = [
        *(comment("a", None, "ann"), comment("b", "a", "bo"), comment("c", "b", "ann")),
        comment("d", "c", "bo", "&gt; c\n\nThis &amp; that&amp;#x200B;"),
        comment("e", "d", "ann"),
        *(comment("f", "a", "bo", "[removed]"), comment("g", "f", "ann")),
        *(comment("h", "a", "AutoModerator"), comment("i", "h", "ann")),
        comment("loop", "loop", "ann"),
    ]
    rows = {row["u2"]: row for row in imported(jsonl("RC.json", thread))}
    assert set(rows) == {"c", "this & that", "e"}
    assert rows["e"]["context"] == ["a", "b"]


def long_window(content):
    """As Reddit's dumps are made, here in two frames."""
    options = zstandard.ZstdCompressionParameters.from_level(1, window_log=28)
    frames = []
    for half in (content[:999], content[999:]):
        frame = zstandard.ZstdCompressor(compression_params=options).compressobj()
        frames += frame.compress(half), frame.flush()
    return b"".join(frames)


@pytest.mark.parametrize(
    ("suffix", "compress"), [("zst", long_window), ("bz2", bz2.compress), ("xz", lzma.compress)]
)
def test_a_compressed_dump_is_read_and_one_cut_short_is_refused(suffix, compress):
    plain, packed = jsonl("RC_2006-01", forest(0)[0]), Path(f"RC_2006-01.{suffix}")
    packed.write_bytes(compress(plain.read_bytes()))
    assert list(read_rows(packed)) == list(read_rows(plain))
    packed.write_bytes(packed.read_bytes()[:-9])
    with pytest.raises(EngineError, match="Could not read"):
        imported(packed)


@needs_shared
def test_real_dumps():
    folders = SHARED / "native" / "reddit", SHARED / "native" / "reddit_cmv"
    rows = [row for folder in folders for path in folder.iterdir() for row in read_rows(path)]
    by_id = {f"t1_{r['id']}": {"author": r.get("author_name"), **r} for r in rows}
    pairs = [(by_id[c["parent_id"]], c) for c in by_id.values() if c["parent_id"] in by_id]
    chains = [(by_id[b["parent_id"]], b, c) for b, c in pairs if b["parent_id"] in by_id]
    expected = [triplet for triplet in reactions(chains) if "[deleted]" not in triplet]
    report, _ = eem_data("import", *folders, "--out", "corpus")
    assert report["read"] == len(expected) > 20
