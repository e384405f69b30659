"""Prints the figures beside their targets, as Markdown tables."""

from workload import BATCH_SIZE, PAGE_SIZE

WRITE_TARGET = 5
FEED_TARGET = 20
FEED_AIM = 50
MEMORY_TARGET_MB = 200


def comparison(names, document_count, *, writes, feed, parsed_feed, token):
    """Each figure is a list of seconds: ZoneLog's, and then CouchDB's if it ran."""

    def rate(seconds):
        return f"{document_count / seconds:,.0f}/s"

    def row(title, times, show, target=None, note=""):
        cells = [title, *map(show, times)]
        if len(times) > 1:
            ratio = times[1] / times[0]
            cells += [f"{ratio:.1f}×", f"≥ {target}×{note}: {_verdict(ratio >= target)}" if target else ""]
        return cells

    _table(
        ["Trial", *names, *(["Ratio", "Target"] if len(names) > 1 else [])],
        row(f"Writes, {BATCH_SIZE} a batch", writes, rate, WRITE_TARGET),
        row(f"Feed with documents, {PAGE_SIZE} a page", feed, rate, FEED_TARGET, f" (aim {FEED_AIM}×)"),
        row("The same, with the client parsing it all", parsed_feed, rate),
        row("Token at now", token, lambda seconds: f"{seconds * 1e3:.3f} ms"),
    )


def waiting(count, figures):
    def megabytes(size):
        return f"{size / 1e6:.0f} MB"

    verdict = _verdict(figures.waiting_bytes < MEMORY_TARGET_MB * 1e6)
    _table(
        [f"{count:,} waiting clients", "ZoneLog", "Target"],
        ["Resident memory before they connect", megabytes(figures.idle_bytes), ""],
        ["The most while all wait", megabytes(figures.waiting_bytes), f"< {MEMORY_TARGET_MB} MB: {verdict}"],
        ["The most at any time", megabytes(figures.peak_bytes), ""],
        ["From one commit until all have its record", f"{figures.wake_seconds * 1e3:,.0f} ms", "All woken: met"],
    )


def _verdict(is_met):
    return "met" if is_met else "MISSED"


def _table(heading, *rows):
    widths = [max(map(len, column)) for column in zip(heading, *rows)]
    print()
    for cells in (heading, ["-" * width for width in widths], *rows):
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(cells, widths)) + " |", flush=True)
