"""The publishers are stood in for by a loopback server."""

import hashlib
import io
import json
import tarfile
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from bot.errors import UserError
from engine.corpora.files import read_rows
from engine.corpora.publishers import PUBLICATIONS, Download
from tests.corpora.conftest import SHARED, eem_data, imported, needs_shared

NORMS = b"Word,V.Mean.Sum\r\nnull,4\r\n"
EMPATHETIC = """conv_id,utterance_idx,context,prompt,speaker_idx,utterance,selfeval,tags
hit:1,1,proud,I won_comma_ at last,7,"Winner_comma_ they said,5|5|5_2|2|5,
hit:1,2,proud,I won_comma_ at last,9,Well done!,5|5|5_2|2|5,,other|candidates
hit:1,3,proud,I won_comma_ at last,7,Thanks ,5|5|5_2|2|5,
"""


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def tar(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


class Publisher(HTTPServer):
    def __init__(self, folder):
        folder.mkdir()
        super().__init__(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"

    def publish(self, name, *contents):
        downloads = []
        for download, content in zip(PUBLICATIONS[name].downloads, contents, strict=False):
            (self.folder / download.name).write_bytes(content)
            downloads.append(replace(download, sha256=download.sha256 and sha256(content)))
        PUBLICATIONS[name] = replace(PUBLICATIONS[name], downloads=tuple(downloads))


@pytest.fixture(autouse=True)
def publisher(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Publisher(tmp_path / "site") as server:
        for name, each in PUBLICATIONS.items():
            local = tuple(Download(f"{server.url}/{d.name}", d.sha256) for d in each.downloads)
            monkeypatch.setitem(PUBLICATIONS, name, replace(each, downloads=local))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def fetched(*arguments):
    (record,) = eem_data("fetch", *arguments, "--out", "got")
    return list(map(Path, record["files"]))


def publish_empathetic(publisher):
    members = {
        f"empatheticdialogues/{split}.csv": EMPATHETIC.encode() for split in ("train", "test")
    }
    publisher.publish("empatheticdialogues", tar(members | {"../stray.txt": b"x"}))
    return publisher.folder / "empatheticdialogues.tar.gz"


def test_a_corpus_is_fetched_once_and_imports(publisher):
    archive = publish_empathetic(publisher)
    test, train = fetched("EmpatheticDialogues")
    assert train == Path("got/dialogues/empatheticdialogues.train.jsonl.gz")
    said = [("speaker", '"Winner, they said'), ("listener", "Well done!"), ("speaker", "Thanks")]
    turns = [{"speaker": speaker, "text": text} for speaker, text in said]
    labels = {"emotion": "proud", "situation": "I won, at last"}
    assert list(read_rows(test)) == [{"id": "hit:1", "turns": turns, **labels}]
    assert [row["split"] for row in imported("got/dialogues")] == ["test"]
    assert fetched("empatheticdialogues", "--from", str(publisher.folder)) == [test, train]
    archive.unlink()
    assert fetched("empatheticdialogues") == [test, train]


def test_a_changed_file_is_refused_from_anywhere(publisher):
    archive = publish_empathetic(publisher)
    archive.write_bytes(tar({"train.csv": EMPATHETIC.encode()}))
    for origin in ((), ("--from", archive), ("--from", f"{publisher.url}/")):
        with pytest.raises(UserError, match="SHA-256"):
            fetched("empatheticdialogues", *origin)
    assert not list(Path("got").rglob("*.gz"))


def test_one_publishers_trouble_does_not_stop_the_rest(publisher, tmp_path):
    publish_empathetic(publisher)
    publisher.publish("selfdialogue", b"<html>Log in to this network</html>")
    with pytest.raises(UserError, match=r"(?s)dataset.json \(HTTP 404\).*not selfdialogue as"):
        eem_data("fetch")
    kept = {path.parent.name for path in (tmp_path / "data" / "corpora").rglob("*.gz")}
    assert kept == {"dialogues", "empatheticdialogues"}
    with pytest.raises(UserError, match="Choose from: empatheticdialogues"):
        fetched("dailydialog")


def test_a_wrong_local_copy_deletes_no_download(publisher):
    PUBLICATIONS["warriner"] = replace(PUBLICATIONS["warriner"], sha256=sha256(NORMS))
    publisher.publish("warriner", NORMS)
    fetched("warriner")
    Path("other.csv").write_text("Word")
    with pytest.raises(UserError, match="not warriner as published"):
        fetched("warriner", "--from", "other.csv")
    assert [path.read_bytes() for path in Path("got/downloads/warriner").iterdir()] == [NORMS]


def test_the_norms_come_from_the_zip_or_a_local_copy(publisher):
    PUBLICATIONS["warriner"] = replace(PUBLICATIONS["warriner"], sha256=sha256(NORMS))
    with zipfile.ZipFile("norms.zip", "w") as archive:
        archive.writestr("folder/any name.csv", NORMS)
    publisher.publish("warriner", Path("norms.zip").read_bytes())
    Path("unix.csv").write_bytes(NORMS.replace(b"\r", b""))
    for origin in ((), ("--from", "norms.zip"), ("--from", "unix.csv")):
        (path,) = fetched("warriner", *origin)
        assert path == Path("got/affect/lexicons/BRM-emot-submit.csv")
        assert path.read_bytes() == NORMS
    Path("edited.csv").write_bytes(NORMS.replace(b"4", b"5"))
    with pytest.raises(UserError, match="must have the SHA-256"):
        fetched("warriner", "--from", "edited.csv")
    assert path.read_bytes() == NORMS


@needs_shared
def test_the_real_norms_have_the_listed_hash():
    real = SHARED / "affect" / "lexicons" / "BRM-emot-submit.csv"
    assert fetched("warriner", "--from", real)[0].read_bytes() == real.read_bytes()


@needs_shared
@pytest.mark.parametrize(
    ("name", "folder"),
    [
        ("casino", None),
        ("chitchat", None),
        ("topicalchat", None),
        ("personachat", ""),
        ("selfdialogue", "repository/corpus/movies/"),
    ],
)
def test_each_publishers_sample_reads_as_the_prepared_corpus(publisher, name, folder):
    samples = {path.name: path.read_bytes() for path in (SHARED / "native" / name).iterdir()}
    archive = folder is not None and tar({f"{folder}{n}": own for n, own in samples.items()})
    publisher.publish(name, *([archive] if archive else samples.values()))
    ours = [letters(chat) for chat in read_rows(*fetched(name)) if len(chat["turns"]) > 2]
    prepared = read_rows(SHARED / "dialogues" / f"{name}.train.jsonl.gz")
    openings = {chat[0] for chat in ours}
    theirs = {letters(chat) for chat in prepared if letters(chat, 1)[0] in openings}
    # The prepared ones have links and numbers masked.
    assert sum(chat in theirs for chat in ours) >= 0.8 * len(ours) > 0


def letters(chat, turns=None):
    return tuple("".join(filter(str.isalpha, turn["text"])) for turn in chat["turns"][:turns])


@needs_shared
def test_reply_chains_are_cut_from_a_real_irc_log(publisher):
    log = {f"r/data/dev/{p.name}": p.read_bytes() for p in (SHARED / "native/ubuntu_irc").iterdir()}
    publisher.publish("ubuntu_irc", tar(log))
    (path,) = fetched("ubuntu_irc")
    assert path.name == "ubuntu_irc.valid.jsonl.gz"
    chains = {chat["id"]: [turn["text"] for turn in chat["turns"]] for chat in read_rows(path)}
    assert chains["2005-05-19.train-a-1003"][:2] == [
        "that is the problem",
        "u dont want it in sudoers?",
    ]
    assert "user53" not in json.dumps(next(read_rows(path)))
