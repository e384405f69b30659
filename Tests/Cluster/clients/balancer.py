"""A load balancer on loopback, which sends each HTTP request to the next node."""

import asyncio
import contextlib
import itertools
import re
import threading

from rig.processes import HOST

CONNECTION = re.compile(rb"(?i)\r\nconnection:[^\r]*")
CLOSE = b"\r\nconnection: close"
END = b"\r\n\r\n"

_loop = asyncio.new_event_loop()
threading.Thread(target=_loop.run_forever, daemon=True).start()


class Balancer:
    """It asks the node to close each connection, so a client has to make a new one for its next request.

    `ports` are the nodes', and `answered` has the place in `ports` of each reply. `tls` is an `SSLContext`.
    """

    def __init__(self, tls=None):
        self.ports, self.answered = [], []
        self._turns = itertools.count()
        listening = asyncio.start_server(self._accept, HOST, 0, ssl=tls)
        self._server = asyncio.run_coroutine_threadsafe(listening, _loop).result()
        self.url = f"{'https' if tls else 'http'}://{HOST}:{self._server.sockets[0].getsockname()[1]}"

    def close(self):
        """Replies that are on their way still arrive."""
        _loop.call_soon_threadsafe(self._server.close)

    async def _accept(self, from_client, to_client):
        with contextlib.closing(to_client), contextlib.suppress(OSError, asyncio.IncompleteReadError):
            head = await from_client.readuntil(END)
            place = next(self._turns) % len(self.ports)
            from_node, to_node = await asyncio.open_connection(HOST, self.ports[place])
            to_node.write(CONNECTION.sub(b"", head).replace(END, CLOSE + END))
            sending = asyncio.create_task(copy(from_client, to_node))
            sending.add_done_callback(lambda _: to_node.close())

            head = await from_node.readuntil(END)
            assert CLOSE in head.lower(), "The client could send its next request to the same node."
            self.answered.append(place)
            to_client.write(head)
            await copy(from_node, to_client)
            # A node may refuse a body that is still being sent, and to close now would lose the refusal.
            await asyncio.wait([sending], timeout=5)


async def copy(reader, writer):
    """Reads to the end, even if the other side has gone."""
    with contextlib.suppress(OSError):
        while data := await reader.read(1 << 16):
            if not writer.is_closing():
                writer.write(data)
                with contextlib.suppress(OSError):
                    await writer.drain()
