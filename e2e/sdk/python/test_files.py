import io
import os

import e2b
import httpx
import pytest
from support import IS_ASYNC, awaited, eventually, output_of


def test_a_file_comes_back_as_it_was_written_in_every_form(sandbox):
    async def joined(stream):
        return b"".join([piece async for piece in stream])

    content = os.urandom(1_000_000)
    for data, options in [(content, {}), (io.BytesIO(content), {}), (content, {"gzip": True})]:
        assert sandbox.files.write("new/data", data, **options).path == "/home/user/new/data"
        assert sandbox.files.read("new/data", format="bytes") == content
    stream = sandbox.files.read("new/data", format="stream")
    assert (awaited(joined(stream)) if IS_ASYNC else b"".join(stream)) == content


def test_names_stay_as_they_are(sandbox):
    names = ["per%22cent", "é 日本 & ?#+.txt"]
    sandbox.files.write_files([{"path": f"odd/{name}", "data": name} for name in names])
    assert {each.name: sandbox.files.read(each.path) for each in sandbox.files.list("odd")} == {
        each: each for each in names
    }


def test_folders_and_links_are_made_described_moved_and_removed(sandbox):
    files = sandbox.files
    assert files.make_dir("tree/a") and not files.make_dir("tree/a")
    output_of(sandbox, "ln -s a tree/link")
    assert (files.get_info("tree/a").mode, files.get_info("tree/link").symlink_target) == (0o755, "/home/user/tree/a")
    assert files.rename("tree/a", "tree/b").path == "/home/user/tree/b"
    files.remove("tree")
    assert not files.exists("tree")
    with pytest.raises(e2b.NotFoundException):
        files.read("tree")


def test_metadata_stays_with_a_file_until_it_is_written_again(sandbox):
    files = sandbox.files
    assert files.write("tagged/a", "x", metadata={"Author": "me"}).metadata == {"author": "me"}
    files.rename("tagged/a", "tagged/b")
    assert [each.metadata for each in files.list("tagged")] == [{"author": "me"}]
    files.write("tagged/b", "y")
    assert files.get_info("tagged/b").metadata is None


def test_a_watch_tells_of_a_write_with_the_files_entry(sandbox):
    sandbox.files.make_dir("watched")
    events = []
    watch = sandbox.files.watch_dir("watched", include_entry=True, **({"on_event": events.append} if IS_ASYNC else {}))
    sandbox.files.write("watched/a", "12345")

    def has_all():
        events.extend([] if IS_ASYNC else watch.get_new_events())
        return len(events) >= 3

    eventually("three events", has_all)
    assert [(each.type.value, each.name, each.entry.size) for each in events] == [
        (kind, "a", 5) for kind in ("create", "chmod", "write")
    ]
    watch.stop()


def test_signed_urls_upload_and_download_a_range(sandbox):
    assert httpx.post(sandbox.upload_url("signed"), files={"file": b"0123456789"}).status_code == 200
    url = sandbox.download_url("signed", use_signature_expiration=600)
    replies = [httpx.get(url, headers={"Range": f"bytes={each}"}) for each in ("2-4", "-3", "8-", "8-99", "0-1,4-5")]
    assert [(each.status_code, each.text, each.headers.get("Content-Range")) for each in replies] == [
        (206, "234", "bytes 2-4/10"),
        (206, "789", "bytes 7-9/10"),
        (206, "89", "bytes 8-9/10"),
        (206, "89", "bytes 8-9/10"),
        (200, "0123456789", None),
    ]
    assert httpx.get(url, headers={"Range": "bytes=10-"}).status_code == 416
