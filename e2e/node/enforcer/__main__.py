"""Enforces the cluster's NetworkPolicies on this node."""

import argparse
import logging
import os
import ssl
import threading
from functools import partial
from pathlib import Path

from .control import ControlServer
from .firewall import Firewall
from .watch import Collection


def exit_on_thread_failure(failure: threading.ExceptHookArgs) -> None:
    """Without one of its watches, the enforcer would look healthy while its rules went stale."""
    logging.getLogger(__name__).critical("a thread failed", exc_info=failure.exc_value)
    os._exit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--node", required=True)
    parser.add_argument("--server", required=True, metavar="HOST:PORT")
    for option in ("--ca", "--certificate", "--key", "--socket"):
        parser.add_argument(option, type=Path, required=True)
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    threading.excepthook = exit_on_thread_failure

    tls = ssl.create_default_context(cafile=options.ca)
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    tls.load_cert_chain(options.certificate, options.key)
    collections = {
        "policies": Collection(options.server, tls, "/apis/networking.k8s.io/v1/networkpolicies"),
        "pods": Collection(options.server, tls, "/api/v1/pods"),
        "namespaces": Collection(options.server, tls, "/api/v1/namespaces"),
    }
    firewall = Firewall(options.node)
    for kind, collection in collections.items():
        threading.Thread(target=collection.follow, args=[partial(firewall.update, kind)], daemon=True).start()
    threading.Thread(target=firewall.run, daemon=True).start()

    firewall.ready.wait()
    ControlServer(options.socket, firewall).serve_forever()


if __name__ == "__main__":
    main()
