"""How many requests an endpoint takes at once, and how that answers to a 429."""

import asyncio
from collections import deque


class Throttle:
    """Admits requests in order of arrival, `limit` at once.

    A 429 pauses everyone and halves the window. Each success widens it again by a fraction, so
    that it settles at what the server takes (additive increase, multiplicative decrease).
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._window = float(limit)
        self._active = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._pause: asyncio.TimerHandle | None = None
        self._cuts = 0

    async def acquire(self) -> int:
        """Wait for a place. Returns the ticket that `slow_down` takes."""
        if self._has_room() and not self._waiting:
            self._active += 1
            return self._cuts
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.release()
            raise
        return self._cuts

    def release(self) -> None:
        self._active -= 1
        self._admit()

    def speed_up(self) -> None:
        self._window = min(self._limit, self._window + 1 / self._window)

    def slow_down(self, ticket: int, pause_s: float) -> None:
        # Requests that were already out when the window was cut say nothing about the new one.
        if ticket == self._cuts:
            self._cuts += 1
            self._window = max(1.0, min(self._window, self._active) / 2)
        loop = asyncio.get_running_loop()
        until = loop.time() + pause_s
        if self._pause:
            until = max(until, self._pause.when())
            self._pause.cancel()
        self._pause = loop.call_at(until, self._resume)

    def _resume(self) -> None:
        self._pause = None
        self._admit()

    def _has_room(self) -> bool:
        return self._pause is None and self._active + 1 <= self._window

    def _admit(self) -> None:
        while self._waiting and self._has_room():
            turn = self._waiting.popleft()
            if not turn.cancelled():
                self._active += 1
                turn.set_result(None)
