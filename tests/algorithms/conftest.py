import pytest
import terrain_smith


@pytest.fixture(scope="session", autouse=True)
def plugin(qgis_processing):
    plugin = terrain_smith.classFactory(None)
    plugin.initProcessing()
    yield plugin
    plugin.unload()


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch, qgis_new_project):
    monkeypatch.chdir(tmp_path)
