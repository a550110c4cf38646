import pytest

from engine.corpora.store import SplitReader, SplitWriter
from engine.corpora.triplets import Triplet
from engine.errors import EngineError
from engine.extras import research_extra


def test_triplets_come_back_in_row_groups_of_ten_thousand(tmp_path):
    labelled = [Triplet(f"é{n}", "b", "c", ("x", "y"), 0.35, 0.9876) for n in range(12_000)]
    bare = [Triplet(str(n), "b", "") for n in range(9_000)]
    with SplitWriter(tmp_path, "train") as writer:
        writer.write(labelled, "one")
        writer.write([], "none")
        writer.write(bare, "two")
    reader = SplitReader(tmp_path, "train")
    assert list(reader) == labelled + bare
    assert len(reader) == 21_000
    assert [len(reader.triplets(group)) for group in range(3)] == [10_000, 10_000, 1000]
    assert [reader.labelled(group) for group in range(reader.groups)] == [10_000, 2000, 0]


def test_a_failed_write_leaves_the_old_split(tmp_path):
    with SplitWriter(tmp_path, "test") as writer:
        writer.write([Triplet("a", "b", "c")], "old")
    with pytest.raises(KeyboardInterrupt), SplitWriter(tmp_path, "test") as writer:
        writer.write([Triplet("d", "e", "f")] * 10_001, "new")
        raise KeyboardInterrupt
    assert list(SplitReader(tmp_path, "test")) == [Triplet("a", "b", "c")]
    assert [path.name for path in tmp_path.iterdir()] == ["test.parquet"]


def test_what_is_no_corpus_is_explained(tmp_path):
    with pytest.raises(EngineError, match="eem data import"):
        SplitReader(tmp_path, "train")
    (tmp_path / "train.parquet").write_text("u1,r1,u2")
    with pytest.raises(EngineError, match="not a corpus file"):
        SplitReader(tmp_path, "train")


def test_a_missing_library_names_the_extra():
    with pytest.raises(EngineError, match=r"no_such_library.*install research"), research_extra():
        import no_such_library  # noqa: F401
