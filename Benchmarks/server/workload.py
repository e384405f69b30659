"""Chats and their messages, as in Workload.swift, and the same on every run.

Every event creates a document. An update would need CouchDB's revision, so its body could not be made beforehand.
"""

import random
import uuid

BATCH_SIZE = 400
PAGE_SIZE = 200

WORDS = """
    the quick sync engine plays back every chat message while a new device waits for its token and nobody likes
    to wait so we keep one log for each zone then scan it with care before lunch tomorrow morning
    """.split()


def documents(count):
    """Plain dictionaries, with the chats first. A message's `parent` and `chat` both name its chat."""
    source = random.Random(1)
    chat_count = max(1, count // 250)
    made = []
    for number in range(count):
        document = {
            "_id": str(uuid.UUID(int=source.getrandbits(128))).upper(),
            "type": "Chat",
            "author": f"user-{source.randrange(50)}",
            "sentAt": 1_700_000_000_000 + number,
            "text": _text(30 + source.randrange(140), source),
        }
        if number >= chat_count:
            chat = made[source.randrange(chat_count)]["_id"]
            document.update(type="Message", parent=chat, chat=chat)
        made.append(document)
    return made


def batches(documents):
    return [documents[start : start + BATCH_SIZE] for start in range(0, len(documents), BATCH_SIZE)]


def latecomer(number):
    """A document that is not among `documents`."""
    return {"_id": f"late-{number}", "type": "Chat", "author": "ann", "sentAt": number, "text": "anybody there"}


def _text(length, source):
    text = source.choice(WORDS)
    while len(text) < length:
        text += " " + source.choice(WORDS)
    return text
