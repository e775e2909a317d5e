import json
import subprocess

import pytest


@pytest.fixture
def make(tmp_path):
    """Write a project. A list is a notebook's cells; `git=True` commits the files to an index."""

    def write(files, git=False):
        for name, content in files.items():
            if isinstance(content, list):
                cells = [{"cell_type": "code", "source": c.splitlines(True)} for c in content]
                content = json.dumps({"cells": [{"cell_type": "markdown", "source": []}, *cells]})
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        if git:
            for command in (["init", "-q"], ["add", "."]):
                subprocess.run(["git", *command], cwd=tmp_path, check=True)
        return tmp_path

    return write
