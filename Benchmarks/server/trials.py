"""What is timed and checked on both servers, by the same code. Each trial returns seconds."""

import json
import statistics
from time import perf_counter

import workload
from connection import Connection, require

TOKEN_REQUESTS = 200


def write(server, zone, documents):
    """Creates the zone, and times writing the documents to it, one batch after another."""
    requests = [server.write_request(zone, batch) for batch in workload.batches(documents)]
    with Connection(server.port) as connection:
        connection.exchange(server.create_request(zone))
        start = perf_counter()
        replies = [connection.exchange(request) for request in requests]
        seconds = perf_counter() - start
    written = [name for reply in replies for name in server.names_written(json.loads(reply))]
    require(written == [document["_id"] for document in documents], f"{server.name} did not write every document.")
    return seconds


def read_feed(server, zone, page_count):
    """Reads every byte of the feed, but looks only for the token that leads to the next page."""
    with Connection(server.port) as connection:
        start = perf_counter()
        pages_read = sum(1 for _ in _pages(server, connection, zone))
        seconds = perf_counter() - start
    require(pages_read == page_count, f"{server.name}'s feed had {pages_read} pages, after {page_count} before.")
    return seconds


def parse_feed(server, zone, document_count):
    with Connection(server.port) as connection:
        start = perf_counter()
        parsed = sum(len(server.changes(json.loads(page))) for page in _pages(server, connection, zone))
        seconds = perf_counter() - start
    require(parsed == document_count, f"{server.name}'s feed had {parsed} documents, not {document_count}.")
    return seconds


def take_token(server, zone):
    """The median time for one request."""
    request, times = server.token_request(zone), []
    with Connection(server.port) as connection:
        for _ in range(TOKEN_REQUESTS):
            start = perf_counter()
            server.token(connection.exchange(request))
            times.append(perf_counter() - start)
    return statistics.median(times)


def check_feed(server, zone, documents):
    """Requires the feed to hold exactly the documents, in pages of the agreed size. Returns the number of pages."""
    with Connection(server.port) as connection:
        pages = [documents_in(server, page) for page in _pages(server, connection, zone)]
    full = all(len(page) == workload.PAGE_SIZE for page in pages[:-1]) and len(pages[-1]) <= workload.PAGE_SIZE
    require(full, f"{server.name}'s pages are not of {workload.PAGE_SIZE} documents.")
    # CouchDB puts each batch in order of name.
    fed = _by_name(document for page in pages for document in page)
    require(fed == _by_name(documents), f"{server.name}'s feed differs from what was written.")
    return len(pages)


def check_token(server, zone):
    """Requires the token at now to lead to the next write, and to nothing before it. This adds a document."""
    latecomer = workload.latecomer(0)
    with Connection(server.port) as connection:
        token = server.token(connection.exchange(server.token_request(zone)))
        connection.exchange(server.write_request(zone, [latecomer]))
        page = connection.exchange(server.feed_request(zone, token))
    require(documents_in(server, page) == [latecomer], f"{server.name}'s token at now is not at now.")


def documents_in(server, page):
    return [server.document(change) for change in server.changes(json.loads(page))]


def _pages(server, connection, zone):
    token, more_coming = None, True
    while more_coming:
        page = connection.exchange(server.feed_request(zone, token))
        previous, (token, more_coming) = token, server.continuation(page)
        require(token != previous or not more_coming, "The feed does not advance.")
        yield page


def _by_name(documents):
    return sorted(documents, key=lambda document: document["_id"])
