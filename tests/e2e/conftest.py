"""Fixtures for whole sessions. See projects.py for what they offer."""

import os

import pytest

from databases import provide_cluster
from projects import Home, Project, Toy, reachable_folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a module's fixture go to one worker, which makes it once."""
    for item in items:
        fixtures = item._fixtureinfo.name2fixturedefs.values()
        if any(definitions[-1].scope == "module" for definitions in fixtures):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def own_options():
    """Some programs under test are pytest too, and must not get this run's options."""
    os.environ.pop("PYTEST_ADDOPTS", None)


@pytest.fixture
def folder():
    """Like tmp_path, but PostgreSQL's user can reach it when the tests run as root."""
    with reachable_folder() as path:
        yield path


@pytest.fixture(scope="session")
def shared_home():
    with reachable_folder() as path, Home(path) as home:
        provide_cluster(home)
        yield home


@pytest.fixture
def empty_home(folder):
    """A home that was never used."""
    with Home(folder) as home:
        yield home


@pytest.fixture
def home(empty_home):
    """A home of the test's own, for tests that kill or count its processes."""
    provide_cluster(empty_home)
    return empty_home


@pytest.fixture
def project(shared_home, tmp_path):
    """An empty repository, served by a controller that tests share."""
    with Project(shared_home, tmp_path / "project") as project:
        yield project


@pytest.fixture
def toy(shared_home, tmp_path):
    with Toy(shared_home, tmp_path / "toy") as toy:
        yield toy
