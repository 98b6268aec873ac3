import hashlib
import io
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from crschat import CrschatError
from crschat.catalog import sources


@pytest.fixture
def served(write, monkeypatch):
    """The file that the data set "toy" is downloaded from, on a server of our own."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("toy/items.csv", "id,tags\n1,a\n")
    content = packed.getvalue()
    path = write("site/toy.zip", content)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=path.parent))
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    url = f"http://127.0.0.1:{server.server_port}/toy.zip"
    toy = sources.Archive(url, len(content), hashlib.sha256(content).hexdigest())
    monkeypatch.setattr(sources, "ARCHIVES", {"toy": toy})
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield path
    server.shutdown()
    server.server_close()


def test_a_set_is_downloaded_once(served):
    first = sources.find_data("toy")
    served.unlink()
    assert sources.find_data("toy") == first
    assert sources.read_folder(first).catalog.ids == ["1"]


@pytest.mark.parametrize(
    ("content", "message"), [(b"other", "checksum"), (None, "Cannot download")]
)
def test_a_failed_download_leaves_nothing(served, home, content, message):
    served.write_bytes(content) if content else served.unlink()
    with pytest.raises(CrschatError, match=message):
        sources.find_data("toy")
    assert not list((home / "downloads").iterdir())


def test_an_unknown_name_lists_the_known(served):
    with pytest.raises(CrschatError, match="one of toy"):
        sources.find_data("tyo")
