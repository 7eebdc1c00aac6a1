"""Fixtures for whole sessions. See projects.py for what they offer."""

import pytest

from projects import Home, Project, Toy, reachable_folder


@pytest.fixture
def folder():
    """Like tmp_path, but PostgreSQL's user can reach it when the tests run as root."""
    with reachable_folder() as path:
        yield path


@pytest.fixture(scope="session")
def shared_home():
    with reachable_folder() as path, Home(path) as home:
        yield home


@pytest.fixture
def home(folder):
    """A home of the test's own, for tests that kill or count its processes."""
    with Home(folder) as home:
        yield home


@pytest.fixture
def project(shared_home, tmp_path):
    """An empty repository, served by a controller that tests share."""
    with Project(shared_home, tmp_path / "project") as project:
        yield project


@pytest.fixture
def toy(shared_home, tmp_path):
    with Toy(shared_home, tmp_path / "toy") as toy:
        yield toy
