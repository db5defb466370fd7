"""A reliable stream of bytes in both directions, over packets that may be lost or repeated.

Every packet says how far its sender has got, so a gap shows at once, and nothing is sent again
merely because a link or a reader is slow. This module does no I/O.
"""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta, Struct

PACKET_SIZE = 2**18
WINDOW = 2**22  # The most bytes, each way, that have been sent and not yet consumed.

type Position = Annotated[int, Meta(ge=0, le=2**62)]


class Packet(Struct, frozen=True):
    start: Position
    data: Annotated[bytes, Meta(max_length=PACKET_SIZE)]
    last: bool  # The stream ends after this data. Its end takes up one position.
    round: Position  # How often the sender has gone back.
    # About the opposite direction:
    consumed: Position
    gap_in_round: Position | None


class Stream:
    def __init__(self) -> None:
        self._outgoing = bytearray()  # From `_acknowledged` on.
        self._acknowledged = self._sent = self._round = 0
        self._end: int | None = None
        self._must_go_back = False

        self.incoming = bytearray()  # From `_consumed` on.
        self._consumed = self._announced = 0
        self._peer_end: int | None = None
        self._gap_in_round: int | None = None
        self._must_speak = True

    @property
    def room(self) -> int:
        """How many bytes `write` may be given."""
        return WINDOW - len(self._outgoing) if self._end is None else 0

    @property
    def finished(self) -> bool:
        """One side has ended its stream, and the other has consumed all of it."""
        delivered = self._end is not None and self._acknowledged > self._end
        return delivered or self._consumed == self._peer_end

    def write(self, data: bytes) -> None:
        self._outgoing += data

    def end(self) -> None:
        if self._end is None:
            self._end = self._written
            self._must_speak = True

    def consume(self, size: int) -> None:
        del self.incoming[:size]
        self._consumed += size

    def tick(self) -> None:
        """To be called regularly. Going back only now limits what a hostile peer can ask for."""
        self._must_speak = True
        if self._must_go_back:
            self._sent = self._acknowledged
            self._round += 1
            self._must_go_back = False

    def receive(self, packet: Packet) -> None:
        if self._acknowledged < packet.consumed <= self._written + (self._end is not None):
            del self._outgoing[: packet.consumed - self._acknowledged]
            self._acknowledged = packet.consumed
            self._sent = max(self._sent, min(packet.consumed, self._written))
        self._must_go_back |= packet.gap_in_round == self._round

        received, end = self._consumed + len(self.incoming), packet.start + len(packet.data)
        if packet.start > received:
            self._gap_in_round = packet.round
        elif received <= end <= self._consumed + WINDOW and self._peer_end is None:
            self.incoming += memoryview(packet.data)[received - packet.start :]
            if packet.last:
                self._peer_end = end

    def packets(self) -> Iterator[Packet]:
        """What there is to send now."""
        consumed = self._consumed + (self._consumed == self._peer_end)
        self._must_speak |= self.finished or consumed - self._announced >= WINDOW // 4
        while self._must_speak or self._sent < self._written:
            start, offset = self._sent, self._sent - self._acknowledged
            data = bytes(self._outgoing[offset : offset + PACKET_SIZE])
            self._sent += len(data)
            self._announced, self._must_speak = consumed, False
            last = self._sent == self._end
            yield Packet(start, data, last, self._round, consumed, self._gap_in_round)

    @property
    def _written(self) -> int:
        return self._acknowledged + len(self._outgoing) if self._end is None else self._end
