"""A corpus in figures, for each split and source."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from engine.corpora.store import SPLITS, SplitReader, lifted
from engine.messages import NEGATIVE_BELOW, POSITIVE_ABOVE

ALL = "(all)"
# Each is taken over the labelled rows.
MEANS = ("mean_s1", "mean_s2", "negative", "neutral", "positive", "lifted")


def summarise(folder: Path) -> Iterator[dict[str, object]]:
    for split in SPLITS:
        sums: defaultdict[str, Counter[str]] = defaultdict(Counter)
        with closing(SplitReader(folder, split)) as reader:
            for group in range(reader.groups):
                table = reader.table(group, ("source", "s1", "s2"))
                sources, s1, s2 = (column.to_numpy() for column in table.columns)
                for source in set(sources):
                    sums[source].update(_sums(s1[sources == source], s2[sources == source]))
        whole: Counter[str] = Counter()
        for source, own in sorted(sums.items()):
            whole.update(own)
            yield _line(split, source, own)
        yield _line(split, ALL, whole)


def _sums(s1: np.ndarray, s2: np.ndarray) -> dict[str, float]:
    labelled = np.isfinite(s1 + s2)
    s1, s2 = s1[labelled], s2[labelled]
    negative, positive = s2 < np.float32(NEGATIVE_BELOW), s2 > np.float32(POSITIVE_ABOVE)
    each = s1, s2, negative, ~negative & ~positive, positive, lifted(s1, s2)
    sums = {name: values.sum().item() for name, values in zip(MEANS, each, strict=True)}
    return {"triplets": len(labelled), "labelled": len(s1), **sums}


def _line(split: str, source: str, sums: Counter[str]) -> dict[str, object]:
    counts = {"triplets": sums["triplets"], "labelled": (labelled := sums["labelled"])}
    means = {name: round(sums[name] / labelled, 3) if labelled else None for name in MEANS}
    return {"split": split, "source": source, **counts, **means}
