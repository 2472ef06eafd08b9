import pytest

from support.migrations import seem_empty


@pytest.fixture
def db(db):
    return seem_empty(db)
