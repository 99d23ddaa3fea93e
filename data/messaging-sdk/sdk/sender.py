"""Part of a synthetic messaging SDK, for source analysis to find."""

MESSAGE_TOO_LARGE = 4130
QUEUE_CORRUPT = 5300


class RelayError(Exception):
    pass


class Sender:
    def __init__(self):
        self.queue = []

    def send(self, sequence, text):
        if len(text.encode()) > 5120:
            raise RelayError(MESSAGE_TOO_LARGE)
        self.enqueue(sequence, text)

    def enqueue(self, sequence, text):
        if self.queue and sequence <= self.queue[-1][0]:
            raise RelayError(QUEUE_CORRUPT)
        self.queue.append((sequence, text))
