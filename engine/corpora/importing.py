"""Builds a corpus: filters triplets, shuffles them on disk and divides them into splits."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from engine.corpora import reddit
from engine.corpora.cleaning import Cleaner, Dropped, Filters
from engine.corpora.locking import changing
from engine.corpora.origins import Origin, digest, final_split, find_inputs, fraction
from engine.corpora.reading import Found, read_inputs
from engine.corpora.scorer import set_scorer
from engine.corpora.sorter import Record, Sorter
from engine.corpora.store import SPLITS, SplitWriter, holds_corpus
from engine.errors import EngineError

log = logging.getLogger(__name__)

# What becomes of the triplets that are read.
FATES = (*Dropped, *SPLITS)
_PROGRESS_EVERY = 1_000_000


def import_corpus(
    paths: Sequence[Path],
    folder: Path,
    filters: Filters = Filters(),  # noqa: B008 (frozen)
    weights: Mapping[str, float] | None = None,
    replace: bool = False,
) -> dict[str, Counter[str]]:
    """Returns how many triplets of each source met each of FATES."""
    inputs, weights = find_inputs(paths), weights or {}
    _check_weights(weights, {reddit.SOURCE, *(file.source for file in inputs)})
    if not replace and holds_corpus(folder):
        raise EngineError(f"{folder} holds a corpus. Add --replace to lose it and its labels.")
    with changing(folder), closing(_Pool(folder)) as pool:
        pool.fill(read_inputs(inputs, folder), Cleaner(filters), weights)
        pool.refuse_if_empty()
        _check_weights(weights, pool.fates)
        log.info("Writing %s", folder)
        with ExitStack() as stack:
            writers = {split: stack.enter_context(SplitWriter(folder, split)) for split in SPLITS}
            for split, row in pool.shuffled():
                writers[split].write_row(row)
        set_scorer(folder, None)
    return dict(sorted(pool.fates.items()))


def _check_weights(weights: Mapping[str, float], sources: Collection[str]) -> None:
    if unknown := [source for source in weights if source not in sources]:
        known = ", ".join(sorted(sources))
        raise EngineError(f"There is no source {unknown[0]} to weigh. Choose from: {known}.")


class _Pool:
    """Ordering triplets by a hash of their text both shuffles them and brings copies together."""

    def __init__(self, folder: Path) -> None:
        self.fates: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._own_splits: defaultdict[str, set[str]] = defaultdict(set)
        self._sorter = Sorter(folder)
        self._is_empty = True

    def fill(self, found: Iterable[Found], cleaner: Cleaner, weights: Mapping[str, float]) -> None:
        for count, (origin, triplet) in enumerate(found, 1):
            if not count % _PROGRESS_EVERY:
                log.info("Read %s triplets", f"{count:,}")
            fates = self.fates[origin.source]
            self._own_splits[origin.source].add(origin.split)
            if isinstance(triplet, Dropped):
                fates[triplet] += 1
            elif isinstance(turns := cleaner.turns(triplet), Dropped):
                fates[turns] += 1
            # Not the key's first bytes, or a light source would crowd the front of the file.
            elif fraction((key := digest(*turns[-3:]))[-4:]) >= weights.get(origin.source, 1):
                fates[Dropped.weight] += 1
            else:
                self._sorter.add((key, *origin, turns, triplet.s1, triplet.s2))
                self._is_empty = False

    def refuse_if_empty(self) -> None:
        if not self._is_empty:
            return
        if not self.fates:
            raise EngineError("Found no triplet: no three turns in a row are by X, Y and X.")
        dropped = sum(self.fates.values(), Counter[str]())
        causes = ", ".join(f"{cause.replace('_', ' ')}: {n:,}" for cause, n in dropped.items())
        raise EngineError(f"No triplet passed the filters ({causes}). See --help.")

    def shuffled(self) -> Iterator[tuple[str, Record]]:
        """Each row after its split. Of a triplet's copies, the most held out is kept."""
        for _, records in self._sorter.groups():
            copies = ((self._split_of(record), record) for record in records)
            split, kept = next(copies)
            for other_split, other in copies:
                if SPLITS.index(other_split) > SPLITS.index(split):
                    split, kept, other = other_split, other, kept
                self.fates[other[1]][Dropped.duplicate] += 1
            _, source, conversation, _, turns, s1, s2 = kept
            self.fates[source][split] += 1
            yield split, (*turns[-3:], source, conversation, turns[:-3], s1, s2)

    def close(self) -> None:
        self._sorter.close()

    def _split_of(self, record: Record) -> str:
        origin = Origin(*record[1:4])
        return final_split(origin, self._own_splits[origin.source])
