"""cmake/sources.cmake, against a mirror on the disk."""

import hashlib
import subprocess
import tarfile
from pathlib import Path

import pytest

SOURCES = Path(__file__).parents[2] / "cmake/sources.cmake"


@pytest.fixture
def archive(tmp_path):
    (tmp_path / "tiny.h").write_text("the header")
    path = tmp_path / "mirror/pool/main/t/tiny.tar.gz"
    path.parent.mkdir(parents=True)
    with tarfile.open(path, "w:gz") as file:
        file.add(tmp_path / "tiny.h", "tiny-1.0/tiny.h")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(trial NONE)
        include("{SOURCES}")
        edgewise_pin(tiny t/tiny.tar.gz {hashlib.sha256(path.read_bytes()).hexdigest()} LICENSE)
        edgewise_unpack(tiny)
        if(tiny_SOURCE)
          file(READ "${{tiny_SOURCE}}/tiny.h" text)
          message(NOTICE "found ${{text}}")
        endif()""")
    return path


def configure(folder, *options):
    mirrors = f"-DEDGEWISE_MIRRORS={(folder / 'absent').as_uri()};{(folder / 'mirror').as_uri()}"
    command = ["cmake", "-S", folder, "-B", folder / "build", mirrors, f"-DEDGEWISE_SOURCES={folder}/kept", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, " ".join(done.stderr.split())


def test_the_next_mirror_is_tried_and_the_download_is_kept(archive, tmp_path):
    assert "found the header" in configure(tmp_path)[1]
    assert [path.name for path in (tmp_path / "kept").iterdir()] == [archive.name]


def test_offline_only_local_copies_serve(archive, tmp_path):
    assert configure(tmp_path, "-DEDGEWISE_OFFLINE=ON") == (0, "")
    assert not (tmp_path / "kept").exists()
    assert configure(tmp_path, "-DEDGEWISE_OFFLINE=ON", f"-DEDGEWISE_SOURCES={archive.parent}") == (
        0,
        "found the header",
    )


def test_other_content_is_refused(archive, tmp_path):
    archive.write_bytes(archive.read_bytes() + b"\0")
    status, message = configure(tmp_path)
    assert status != 0 and "is not the pinned archive" in message
    assert not (tmp_path / "build/sources/tiny").exists()


def test_an_offline_build_names_all_that_it_lacks(tmp_path):
    options = ["-DEDGEWISE_OFFLINE=ON", "-DEDGEWISE_SOURCES=", "-DCMAKE_IGNORE_PATH=/usr/include"]
    done = subprocess.run(["cmake", "-S", SOURCES.parents[1], "-B", tmp_path, *options], capture_output=True, text=True)
    assert done.returncode != 0 and "libfmt-dev" in done.stderr and "zlib1g-dev" in done.stderr
