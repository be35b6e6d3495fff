"""Start a server, wait until it is ready, query it, read its log and take it all back."""

import re
import socket
import sys

import pinfold

SERVER = [sys.executable, "-u", "-m", "http.server", "--bind", "127.0.0.1", "0"]
CLIENT = """
import http.client, sys
connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
connection.request("GET", "/")
print(connection.getresponse().status)
"""

with pinfold.Runner(timeout=30) as runner:
    server = runner.start(SERVER)
    ready = server.wait_for(re.compile(r"Serving HTTP on \S+ port (\d+) .*\n"))
    port = int(ready.groups[0] or 0)

    query = runner.run([sys.executable, "-c", CLIENT, str(port)], check=True)
    print("reply:", query.stdout.strip())

    server.wait_for("\n", cursor=ready.cursor)
    print("new in the log:", server.read(ready.cursor).text.strip())

# This fails with EADDRINUSE if anything is left.
socket.create_server(("127.0.0.1", port)).close()
print("the port is free")
