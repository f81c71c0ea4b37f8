"""A process that reviews and publishes, and is killed on the way: SIDE FOLDER MODEL TAPE MOMENT."""

import os
import signal
import sys
from pathlib import Path

from benchmarks.evaluation.meter import Meter
from benchmarks.evaluation.sides import SIDES

REPORT = "report.md"


def publish(app) -> str:
    app.review()
    app.accept()
    return app.prepare(app.folder / REPORT)()


def _fatal(move, moment: str):
    """Either side puts its report in place with a rename or a link."""

    def moving(source, target, **options):
        if Path(target).name != REPORT:
            return move(source, target, **options)
        if moment == "after the write":
            move(source, target, **options)
        os.kill(os.getpid(), signal.SIGKILL)

    return moving


if __name__ == "__main__":
    side, folder, model, tape, moment = sys.argv[1:]
    os.replace, os.link = _fatal(os.replace, moment), _fatal(os.link, moment)
    publish(SIDES[side](Path(folder), Meter(model, Path(tape), kill_after=int(moment) if moment.isdigit() else None)))
