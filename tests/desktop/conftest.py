"""These tests run inside the QGIS desktop; tests/test_desktop.py starts it."""

import sys

import numpy as np
import pytest
from support.arrays import hills
from support.files import write_dem
from support.hands import Hands
from support.user import User, pause


@pytest.fixture
def user(monkeypatch, tmp_path):
    """A fresh project. An exception in any slot fails the test."""
    raised = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: raised.append(error))
    user = User()
    user.start_afresh()
    yield user
    user.start_afresh()
    pause(0.05)
    if raised:
        raise raised[0]


@pytest.fixture
def hands(user):
    return Hands(user)


@pytest.fixture
def ground():
    return (hills((100, 100)).repeat(3, 0).repeat(3, 1) + np.arange(300) / 20).astype(np.float32)


@pytest.fixture
def dem(user, tmp_path, ground):
    (tmp_path / "job").mkdir()
    return user.open_dem(write_dem(tmp_path / "job" / "dem.tif", ground))
