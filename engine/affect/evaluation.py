"""The emoji table and sentence EPA against people's ratings."""

from collections.abc import Iterator
from pathlib import Path

from engine.affect.sentences import SentenceEPA, emoji_table
from engine.corpora.files import read_rows
from engine.evaluation.statistics import Figure, pearson
from engine.tables import File, read_table

_RANKING = {name: (name,) for name in ("Emoji", "Occurrences", "Negative", "Positive")}
# Evaluation is valence, potency is dominance and activity is arousal.
_EMOBANK = {"E": "V", "P": "D", "A": "A"}


def table_figure(data: Path) -> Figure:
    """The ranking's score is the share of positive tweets less the share of negative ones."""
    file = File.read(data / "affect" / "lexicons" / "Emoji_Sentiment_Data_v1.0.csv")
    table, ours, theirs = emoji_table(), [], []
    for cells in (row.cells for row in read_table(file, _RANKING, _RANKING)):
        if cells["Emoji"] in table:
            ours.append(table[cells["Emoji"]][0])
            balance = int(cells["Positive"]) - int(cells["Negative"])
            theirs.append(balance / int(cells["Occurrences"]))
    return pearson("emoji E with the Emoji Sentiment Ranking", ours, theirs)


def epa_figures(model: SentenceEPA, data: Path) -> Iterator[Figure]:
    yield table_figure(data)
    rows = list(read_rows(data / "affect" / "emobank.dev.jsonl.gz"))
    scores = model.score([row["text"] for row in rows])
    for (axis, key), ours in zip(_EMOBANK.items(), scores.T.tolist(), strict=True):
        yield pearson(f"sentence {axis} with EmoBank {key}", ours, [row[key] for row in rows])
