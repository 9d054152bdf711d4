"""Serves /chat.Chat/Talk, which answers each message as it comes, and ends with a trailer.

usage: grpc_server.py CERTIFICATE_FOLDER TLS_ADDRESS PLAIN_ADDRESS
"""

import concurrent.futures
import sys
from pathlib import Path

import grpc


def talk(messages, context):
    for message in messages:
        yield message.upper()
    context.set_trailing_metadata([("farewell", "bye")])


folder, tls_address, plain_address = sys.argv[1:]
handler = grpc.method_handlers_generic_handler("chat.Chat", {"Talk": grpc.stream_stream_rpc_method_handler(talk)})
server = grpc.server(concurrent.futures.ThreadPoolExecutor(4), [handler])
identity = [(Path(folder, "upstream.key").read_bytes(), Path(folder, "upstream.crt").read_bytes())]
server.add_secure_port(tls_address, grpc.ssl_server_credentials(identity))
server.add_insecure_port(plain_address)
server.start()
server.wait_for_termination()
