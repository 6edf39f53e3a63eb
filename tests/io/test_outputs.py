"""Nothing is lost, and nothing is left half written."""

import json
import threading
from pathlib import Path

import pytest

from nocsim.base.errors import InputError
from nocsim.io import (
    MANIFEST,
    check_file_target,
    read_manifest,
    writing_file,
    writing_folder,
)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def write_folder(path, kind="result", **files):
    with writing_folder(path, kind, 1) as scratch:
        for name, text in files.items():
            (scratch / name).write_text(text)


def test_a_file_replaces_only_an_earlier_output(tmp_path):
    for text in "a,b\n1", "a,b\n2":
        with writing_file(tmp_path / "out.csv", b"a,b\n") as scratch:
            scratch.write_text(text)

    with pytest.raises(InputError, match="exists"), writing_file(tmp_path / "out.csv", b"c,d\n"):
        pass
    assert contents(tmp_path) == {"out.csv": "a,b\n2"}


@pytest.mark.parametrize("failure", [KeyboardInterrupt, RuntimeError])
def test_a_failed_write_leaves_what_was_there(tmp_path, failure):
    write_folder(tmp_path / "old", table="first")

    for writing in (
        writing_file(tmp_path / "new.csv", b"x"),
        writing_folder(tmp_path / "new", "result", 1),
        writing_folder(tmp_path / "old", "result", 1),
    ):
        with pytest.raises(failure), writing as scratch:
            (scratch / "table" if scratch.is_dir() else scratch).write_text("half")
            raise failure
    assert contents(tmp_path) == {"old/table": "first"}
    assert [path.name for path in tmp_path.iterdir()] == ["old"]


def test_a_folder_keeps_what_the_user_added_or_edited(tmp_path):
    write_folder(tmp_path, table="1", stale="1", edited="1")
    (tmp_path / "edited").write_text("mine")
    (tmp_path / "notes").write_text("mine")

    write_folder(tmp_path, table="2")
    with pytest.raises(InputError, match="edited exists"):
        write_folder(tmp_path, table="3", edited="3")

    assert contents(tmp_path) == {"table": "2", "edited": "mine", "notes": "mine"}


def test_another_kind_or_a_newer_format_is_refused(tmp_path):
    write_folder(tmp_path, "trace", table="1")
    with pytest.raises(InputError, match="holds a stored trace, not a result"):
        write_folder(tmp_path, table="2")

    (tmp_path / MANIFEST).write_text(json.dumps({"kind": "trace", "format_version": 2}))
    with pytest.raises(InputError, match=r"format version 2.*upgrade nocsim"):
        read_manifest(tmp_path, "trace", 1)


@pytest.mark.parametrize("text", ["name,a,b\nx,1,2\n", "# Mine. The columns:\na,b\n1,2\n"])
def test_a_header_counts_only_as_the_whole_first_line(tmp_path, text):
    (tmp_path / "mine.csv").write_text(text)
    with pytest.raises(InputError, match="not an earlier output"):
        check_file_target(tmp_path / "mine.csv", b"a,b\n")


@pytest.mark.parametrize("name", ["", "table.csv", "FIGURE.PDF"])
def test_a_new_folder_needs_the_name_of_a_folder(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="give"):
        write_folder(name, table="1")
    write_folder("run-1.5", table="1")
    assert contents(tmp_path) == {"run-1.5/table": "1"}


def test_a_writer_killed_while_moving_its_files_in_does_not_block_the_next(tmp_path, monkeypatch):
    write_folder(tmp_path, a="1", b="1")
    replace = Path.replace

    def die_at_b(path, target):
        if path.name == "b":
            raise SystemExit
        replace(path, target)

    with monkeypatch.context() as killed, pytest.raises(SystemExit):
        killed.setattr(Path, "replace", die_at_b)
        killed.setattr("shutil.rmtree", lambda *_, **__: None)
        write_folder(tmp_path, a="2", b="2")
    assert [(tmp_path / name).read_text() for name in "ab"] == ["2", "1"]

    write_folder(tmp_path, a="3", b="3")
    assert [(tmp_path / name).read_text() for name in "ab"] == ["3", "3"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b", MANIFEST]


def test_the_next_writer_clears_what_a_killed_one_left(tmp_path, monkeypatch):
    with monkeypatch.context() as killed, pytest.raises(SystemExit):
        killed.setattr("shutil.rmtree", lambda *_, **__: None)
        with writing_folder(tmp_path / "out", "result", 1):
            raise SystemExit
    assert len(list(tmp_path.glob(".*.partial"))) == 1

    write_folder(tmp_path / "out", a="1")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize("name", ["", "new"])
def test_a_second_writer_of_a_folder_waits_for_the_first(tmp_path, name):
    second = threading.Thread(target=write_folder, args=[tmp_path / name], kwargs={"a": "second"})
    with writing_folder(tmp_path / name, "result", 1) as scratch:
        second.start()
        second.join(0.2)
        assert second.is_alive()
        (scratch / "a").write_text("first")
        (scratch / "b").write_text("first")
    second.join()
    assert contents(tmp_path) == {Path(name, "a").as_posix(): "second"}


def test_a_failed_write_names_the_real_path(tmp_path):
    with (
        pytest.raises(InputError) as error,
        writing_folder(tmp_path / "out", "result", 1) as scratch,
        writing_file(scratch / "t.csv", b"a\n"),
    ):
        raise OSError(28, "No space left on device")
    assert (
        str(error.value) == f"{tmp_path / 'out' / 't.csv'}: cannot write: No space left on device"
    )


@pytest.mark.parametrize("text", ["[" * 100_000, "[]", '{"kind": "trace"}'], ids=range(3))
def test_a_damaged_manifest_is_refused(tmp_path, text):
    (tmp_path / MANIFEST).write_text(text)
    with pytest.raises(InputError, match="damaged"):
        read_manifest(tmp_path, "trace", 1)


def test_a_pdf_is_known_by_the_tag_before_its_long_table(tmp_path):
    filler, tag, table = b"x" * 9000, b"/Creator (drawn by us)", b"\nxref\n" + b"0" * 9000
    (tmp_path / "ours.pdf").write_bytes(b"%PDF-1.4" + filler + tag + table)
    (tmp_path / "paper.pdf").write_bytes(b"%PDF-1.4" + filler + tag + filler + table)
    check_file_target(tmp_path / "ours.pdf", b"drawn by us")
    with pytest.raises(InputError, match="not an earlier output"):
        check_file_target(tmp_path / "paper.pdf", b"drawn by us")
