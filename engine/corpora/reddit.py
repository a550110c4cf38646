"""Rebuilds Reddit's threads, from comment dumps or PolyAI's examples, and cuts them."""

import html
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from engine.corpora.origins import Origin, most_held_out
from engine.corpora.sorter import Sorter
from engine.corpora.triplets import Triplet, triplet_at
from engine.messages import CONTEXT_EXCHANGES

SOURCE = "reddit"
_GONE = ("[deleted]", "[removed]")
# Names that many people, or none, stand behind.
_NO_PERSON = (*_GONE, "AutoModerator", "")
_QUOTED_LINE = re.compile(r"^[ \t]*>(?![!_.<:]).*", re.MULTILINE)


class _Comment(NamedTuple):
    id: str
    parent: str
    author: str
    body: str


class _Example(NamedTuple):
    """PolyAI's: `context/0`, `context` and `response`, with the authors of the last two only."""

    u1: str
    r1: str
    u2: str
    r1_author: str
    u2_author: str


def is_reddit(row: dict[str, Any]) -> bool:
    return "parent_id" in row or "response_author" in row


class Threads:
    """A thread's comments may lie anywhere in any file, so they are gathered on disk."""

    def __init__(self, folder: Path) -> None:
        self._sorter = Sorter(folder)

    def add(self, row: dict[str, Any], split: str) -> None:
        is_comment = "parent_id" in row
        if is_comment:
            thread, author = row["link_id"], row["author" if "author" in row else "author_name"]
            fields = [f"t1_{row['id']}", str(row["parent_id"]), author or "", row["body"] or ""]
        else:
            thread, texts = row["thread_id"], (row["context"], row["response"])
            fields = [row.get("context/0", ""), *texts, row["context_author"]]
            fields.append(row["response_author"])
        if not all(isinstance(field, str) for field in (thread, *fields)):
            raise ValueError("a comment, its author and its thread must be text")
        self._sorter.add((thread.removeprefix("t3_"), split, is_comment, *fields))

    def triplets(self) -> Iterator[tuple[Origin, Triplet]]:
        for thread, group in self._sorter.groups():
            records = list(group)
            origin = Origin(SOURCE, thread, most_held_out(*{record[1] for record in records}))
            comments = [_Comment(*fields) for _, _, is_comment, *fields in records if is_comment]
            examples = [_Example(*rest) for _, _, is_comment, *rest in records if not is_comment]
            for triplet in (*_from_comments(comments), *_from_examples(examples)):
                yield origin, triplet

    def close(self) -> None:
        self._sorter.close()


def _from_comments(comments: Sequence[_Comment]) -> Iterator[Triplet]:
    by_id = {c.id: c for c in comments if c.body not in _GONE and c.author != "AutoModerator"}
    for last in by_id.values():
        chain = [last]
        while len(chain) < 3 + 2 * CONTEXT_EXCHANGES and chain[0].parent in by_id:
            chain.insert(0, by_id[chain[0].parent])
        if len(chain) >= 3 and last.author == chain[-3].author and last.author not in _NO_PERSON:
            authors, texts = [c.author for c in chain], [_own_words(c.body) for c in chain]
            if triplet := triplet_at(len(chain) - 3, authors, texts):
                yield triplet


def _from_examples(examples: Sequence[_Example]) -> Iterator[Triplet]:
    # U1's author is known only from the example one step up the thread.
    first_authors = {(example.r1, example.u2): example.r1_author for example in examples}
    for u1, r1, u2, r1_author, author in examples:
        if not u1 or u1 in _GONE or author in _NO_PERSON or r1_author in (author, "AutoModerator"):
            continue
        if first_authors.get((u1, r1), author) == author:
            yield Triplet(_own_words(u1), _own_words(r1), _own_words(u2))


def _own_words(body: str) -> str:
    # Reddit's API escapes the Markdown once more than its writer did.
    return _QUOTED_LINE.sub("", html.unescape(body))
