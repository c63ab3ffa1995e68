import json
import os
import subprocess

import pytest

from testing import engines


class Runner:
    """Runs the command in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, code=0, stdin=b"", **environment):
        result = subprocess.run(
            [engines.CLI, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | environment,
            capture_output=True,
            input=stdin,
        )
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        assert result.returncode == code, result.stderr
        return result

    def json(self, *arguments, code=0):
        return json.loads(self(*arguments, "--json", code=code).stdout)

    def error(self, *arguments, code=1, **environment):
        """Returns the one line of a failure."""
        result = self(*arguments, code=code, **environment)
        assert result.stdout == ""
        (line,) = [line for line in result.stderr.splitlines() if "assuming" not in line]
        return line

    def save(self, name, content):
        (self.folder / name).write_bytes(content)
        return name


@pytest.fixture
def cli(tmp_path):
    return Runner(tmp_path)
