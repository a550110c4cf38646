"""`eem data fetch`, `import` and `label`. They need no database."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from bot.cli.common import JsonOption, as_json, configure
from bot.errors import UserError
from engine.errors import EngineError
from engine.messages import CONTEXT_EXCHANGES

if TYPE_CHECKING:
    from engine.emotion.classifier import Classifier


def register(data_app: typer.Typer) -> None:
    data_app.command()(fetch)
    data_app.command("import")(import_)
    data_app.command()(label)


def fetch(
    names: Annotated[list[str] | None, Argument(help="What to get. Default: all.")] = None,
    out: Annotated[
        Path | None, Option(file_okay=False, help="Default: `corpora` in the data folder.")
    ] = None,
    copy: Annotated[
        str | None,
        Option("--from", help="A file, folder or mirror's address, in place of the publisher."),
    ] = None,
    show: Annotated[bool, Option("--list", help="Only list the names and their terms.")] = False,
    json: JsonOption = False,
) -> None:
    """Download the openly licensed dialogue corpora and the Warriner norms, and check them."""
    from engine.corpora import fetching
    from engine.corpora.publishers import PUBLICATIONS

    chosen = dict.fromkeys(name.lower() for name in names or PUBLICATIONS)
    if unknown := [name for name in chosen if name not in PUBLICATIONS]:
        known = ", ".join(PUBLICATIONS)
        raise UserError(f"There is no {unknown[0]} to fetch. Choose from: {known}.")
    if copy and len(chosen) > 1 and Path(copy).expanduser().is_file():
        raise UserError(f"Say which one {copy} is, as in: eem data fetch warriner --from FILE")
    settings = configure()
    failures = []
    for name in chosen:
        each, data = PUBLICATIONS[name], out or settings.data_dir / "corpora"
        try:
            files = [] if show else [str(file) for file in fetching.fetch(name, each, data, copy)]
        except EngineError as error:
            failures.append(str(error))  # One publisher's trouble does not hold up the others.
            continue
        record = {"name": name, "credit": each.credit, "licence": each.licence, "files": files}
        lines = [f"{name}: {each.credit} ({each.licence})", *files]
        typer.echo(as_json(record) if json else "\n  ".join(lines))
    if failures:
        raise UserError("\n".join(dict.fromkeys(failures)))


def import_(
    paths: Annotated[list[Path], Argument(help="JSON Lines, CSV or xlsx files, or folders.")],
    out: Annotated[Path, Option(file_okay=False, help="The corpus's folder.")],
    weight: Annotated[
        list[str] | None, Option(metavar="SOURCE=SHARE", help="Keep a share of a source, 0 to 1.")
    ] = None,
    max_words: Annotated[int, Option(min=1, help="The longest turn that is kept.")] = 20,
    keep_unicode: Annotated[bool, Option("--keep-unicode", help="Keep emoji and accents.")] = False,
    keep_case: Annotated[bool, Option("--keep-case", help="Keep capital letters.")] = False,
    context: Annotated[
        int, Option(min=0, max=CONTEXT_EXCHANGES, help="Earlier exchanges to keep.")
    ] = CONTEXT_EXCHANGES,
    replace: Annotated[bool, Option("--replace", help="Overwrite a corpus in --out.")] = False,
    json: JsonOption = False,
) -> None:
    """Cut, filter and shuffle (U1, R1, U2) triplets into a corpus, split 8:1:1 by conversation."""
    from engine.corpora.cleaning import Filters
    from engine.corpora.importing import FATES, import_corpus
    from engine.corpora.store import SPLITS
    from engine.corpora.summary import ALL

    weights = dict(map(_parse_weight, weight or ()))
    configure()
    filters = Filters(max_words, not keep_unicode, not keep_case, context)
    sources = import_corpus(paths, out, filters, weights, replace)
    counts = {
        name: {"read": own.total(), **{str(fate): own[fate] for fate in FATES}}
        for name, own in sources.items()
    }
    whole = {key: sum(own[key] for own in counts.values()) for key in ("read", *FATES)}
    print_records([{"source": name, **own} for name, own in {**counts, ALL: whole}.items()], json)
    if empty := [split for split in SPLITS if not whole[split]]:
        typer.echo(
            f"Nothing is in {' or '.join(empty)}. Conversations are never divided, and a file "
            "with `test` or `valid` in its name goes wholly to that split.",
            err=True,
        )


def _parse_weight(text: str) -> tuple[str, float]:
    source, _, typed = text.rpartition("=")
    try:
        share = float(typed.replace(",", "."))
    except ValueError:
        share = math.nan
    if not source.strip() or not 0 <= share <= 1:
        raise UserError(
            f"--weight {text}: give a source and a share from 0 to 1, as in reddit=0.25"
        )
    return source.strip(), share


def label(
    paths: Annotated[
        list[Path], Argument(help="A corpus's folder, or JSON Lines of conversations or triplets.")
    ],
    limit: Annotated[
        int | None, Option(min=1, help="Stop once this many, of each split, have scores.")
    ] = None,
    split: Annotated[
        Literal["train", "validation", "test"] | None, Option(help="Label only this split.")
    ] = None,
    out: Annotated[
        Path | None, Option(file_okay=False, help="Also make a corpus of only the labelled rows.")
    ] = None,
    classifier: Annotated[
        Path | None, Option(exists=True, file_okay=False, help="Default: the shipped one.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Give triplets their scores s1 and s2: a corpus's in place, and files' on standard output."""
    if not (out or split or any(path.is_dir() for path in paths)):
        _label_files(paths, limit, classifier)
        return
    if len(paths) > 1 or paths[0].is_file():
        raise UserError(
            "Give either one corpus's folder, or JSON Lines files and no --out or --split."
        )
    from engine.corpora.labelling import copy_labelled, label_corpus
    from engine.corpora.store import SPLITS, holds_corpus

    if out and holds_corpus(out):
        raise UserError(f"{out} holds a corpus. Delete it, or give another --out.")
    configure()
    splits = [split] if split else SPLITS
    labelled = label_corpus(paths[0], lambda: _load_classifier(classifier), limit, splits)
    print_records([asdict(each) for each in labelled], json)
    if out:
        copy_labelled(paths[0], out)


def _label_files(files: Sequence[Path], limit: int | None, folder: Path | None) -> None:
    from engine.corpora import triplets

    if missing := [file for file in files if not file.exists()]:
        raise UserError(f"There is no file {missing[0]}.")
    unlabelled = chain.from_iterable(map(triplets.stream_triplets, files))
    classifier, left = None, limit or math.inf
    while batch := list(islice(unlabelled, int(min(left, triplets.LABEL_BATCH)))):
        classifier = classifier or _load_classifier(folder)
        for triplet in triplets.label(batch, classifier):
            print(as_json(asdict(triplet)))
            left -= 1


def _load_classifier(folder: Path | None) -> "Classifier":
    from engine.emotion.classifier import HEADS, Classifier

    classifier = Classifier.load(folder) if folder else Classifier.load()
    if not set(HEADS) <= set(classifier.model.heads):
        raise UserError(f"{folder} is not from `eem train --target classifier`.")
    return classifier


def print_records(records: Sequence[Mapping[str, object]], json: bool) -> None:
    """As JSON Lines, or as a table with names to the left and numbers to the right."""
    if json:
        typer.echo("\n".join(map(as_json, records)))
        return
    columns = []
    for key, first in records[0].items():
        cells = [key.replace("_", " "), *(_cell(record[key]) for record in records)]
        align = str.ljust if isinstance(first, str) else str.rjust
        columns.append([align(cell, max(map(len, cells))) for cell in cells])
    typer.echo("\n".join(map("  ".join, zip(*columns, strict=True))))


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
    return str(value or "-")
