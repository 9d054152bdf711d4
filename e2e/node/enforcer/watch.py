"""Follows a collection of the Kubernetes API."""

import json
import logging
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPException, HTTPResponse, HTTPSConnection
from typing import NoReturn
from urllib.parse import urlencode

from .labels import Json

WATCH_SECONDS = 300
RETRY_SECONDS = 0.5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Collection:
    server: str
    tls: ssl.SSLContext
    path: str

    def follow(self, publish: Callable[[list[Json]], None]) -> NoReturn:
        """Publishes the whole collection after each change. Lists again whenever a watch ends, for any reason."""
        while True:
            try:
                self._list_and_watch(publish)
            except (OSError, HTTPException, ValueError) as error:
                log.warning("watch of %s failed: %s", self.path, error)
                time.sleep(RETRY_SECONDS)

    def _list_and_watch(self, publish: Callable[[list[Json]], None]) -> None:
        with self._get() as response:
            listing = json.load(response)
        items = {item["metadata"]["uid"]: item for item in listing["items"]}
        publish(list(items.values()))

        version = listing["metadata"]["resourceVersion"]
        with self._get(watch="true", resourceVersion=version, timeoutSeconds=str(WATCH_SECONDS)) as response:
            for line in response:
                event = json.loads(line)
                item = event["object"]
                if event["type"] == "ERROR":
                    raise HTTPException(item.get("message"))
                if event["type"] == "DELETED":
                    items.pop(item["metadata"]["uid"], None)
                else:
                    items[item["metadata"]["uid"]] = item
                publish(list(items.values()))

    @contextmanager
    def _get(self, **query: str) -> Iterator[HTTPResponse]:
        with closing(HTTPSConnection(self.server, context=self.tls, timeout=WATCH_SECONDS + 30)) as connection:
            connection.request("GET", f"{self.path}?{urlencode(query)}")
            response = connection.getresponse()
            if response.status != 200:
                raise HTTPException(f"{response.status} {response.reason}")
            yield response
