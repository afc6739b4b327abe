"""In the desktop, since a headless QGIS crashes at exit if a layer with a login is still open."""

import subprocess
import sys
from pathlib import Path

import pytest
import shapely
from qgis.core import QgsApplication, QgsAuthMethodConfig, QgsProcessingException, QgsRasterLayer
from support.arrays import hills
from support.files import edit, placed, run, write_dem, write_edits
from support.log import snapshot

SERVER = """
import http.server, sys
data = open(sys.argv[1], "rb").read()
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        is_known = self.headers["Authorization"] == "Basic dXNlcjpzZWNyZXQ="
        first, _, last = self.headers.get("Range", "bytes=0-")[6:].partition("-")
        part = data[int(first) : int(last or len(data)) + 1]
        status = 206 if "Range" in self.headers else 200
        self.send_response(404 if "a.tif" != self.path[-5:] else status if is_known else 401)
        self.send_header("Content-Length", len(part))
        self.send_header("Content-Range", f"bytes {first}-{int(first) + len(part) - 1}/{len(data)}")
        self.end_headers()
        self.wfile.write(part * (self.command == "GET"))
    do_HEAD = do_GET
server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
"""


@pytest.fixture
def url(tmp_path):
    """Of the DEM, on a local server that wants a login."""
    dem = write_dem(tmp_path / "remote.tif", hills((80, 100)))
    with subprocess.Popen([sys.executable, "-c", SERVER, dem], stdout=subprocess.PIPE) as server:
        yield f"/vsicurl/http://127.0.0.1:{int(server.stdout.readline())}/a.tif"
        server.kill()


@pytest.fixture
def pad(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_edits(tmp_path / "pad.gpkg", [placed(shapely.box(30.2, 20.2, 60.2, 50.2))])


def test_a_dem_with_credentials_is_read(url, pad):
    layer = QgsRasterLayer(f"{url}|credential:GDAL_HTTP_USERPWD=user:secret")
    assert edit(layer, pad, HEIGHT=1)[45, 45] == 1


def test_a_dem_with_a_stored_login_is_read_and_the_login_reaches_no_file(url, pad):
    logins, login = QgsApplication.authManager(), QgsAuthMethodConfig("Basic")
    logins.setMasterPassword("master", True)
    login.setName("test")
    login.setConfigMap({"username": "user", "password": "secret"})
    logins.storeAuthenticationConfig(login)
    layer = QgsRasterLayer(f"{url} authcfg='{login.id()}'", "remote")
    assert edit(layer, pad, HEIGHT=1)[45, 45] == 1
    before = snapshot(Path.cwd())
    with pytest.raises(QgsProcessingException, match="would hold the login"):
        run("editdem", INPUT=layer, EDITS=pad, HEIGHT=1, OUTPUT="out.vrt")
    assert snapshot(Path.cwd()) == before
