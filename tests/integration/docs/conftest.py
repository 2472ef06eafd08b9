import pytest

from .shell import Shell


@pytest.fixture
def sh(daemon, db, workdir):
    return Shell(daemon, db, workdir)
