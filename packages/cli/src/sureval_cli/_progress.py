"""A live bar with running estimates, for a terminal."""

import sys
import threading
import time
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

_QUIET_S = 0.25
_METRICS = 6


class ProgressBar:
    """An event sink. It appears, and imports rich, only once a run has taken a moment."""

    def __init__(self) -> None:
        self._latest: dict[str, Any] = {"cases_done": 0, "cases_total": None, "metrics": []}
        self._started = time.monotonic()
        self._live: Live | None = None
        self._timer = threading.Timer(_QUIET_S, self._appear)
        self._timer.daemon = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        if self._timer.is_alive():
            self._timer.join()
        if self._live:
            self._live.stop()

    def __call__(self, event: dict[str, Any]) -> None:
        if event["type"] == "provisional_metrics":
            self._latest = event
        elif event["type"] == "run_started" and self._timer.ident is None:
            self._latest["cases_total"], self._started = event["cases"], time.monotonic()
            self._timer.start()
        elif event["type"] == "run_finished":
            self.__exit__()

    def _appear(self) -> None:
        from rich.console import Console
        from rich.live import Live

        self._live = Live(
            get_renderable=self._draw,
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=5,
            # What the system prints scrolls above the bar, unless it goes to a file.
            redirect_stdout=sys.stdout.isatty(),
        )
        self._live.start(refresh=True)

    def _draw(self) -> "RenderableType":
        from rich.console import Group
        from rich.progress_bar import ProgressBar as Bar
        from rich.table import Table
        from rich.text import Text

        from sureval_reporting.views import visible

        latest, elapsed = self._latest, time.monotonic() - self._started
        done, total = latest["cases_done"], latest["cases_total"]
        left = f", about {_clock(elapsed * (total - done) / done)} left" if done else ""
        head = Table.grid(padding=(0, 2))
        head.add_row(
            Bar(total, done, width=28), f"{done:,}/{total:,} cases", _clock(elapsed) + left
        )
        figures = Table.grid(padding=(0, 2))
        for metric in latest["metrics"][:_METRICS]:
            shown = metric["display"]
            missing = f"{metric['n_missing']:,} missing" if metric["n_missing"] else ""
            figures.add_row(
                Text(visible(metric["metric"])),
                Text(shown["estimate"], "bold"),
                Text("so far", "dim"),
                Text(missing, "yellow"),
            )
        return Group(head, figures)


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02}"
