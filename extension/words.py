"""Write the words that the extension colours, from the language's own lists: `python -m extension.words`."""

import json
from pathlib import Path

from axon_nb.language import keywords
from axon_nb.language.checking.fitting import BUILT_IN

FILE = Path(__file__).parent / "src/words.json"


def text():
    words = {
        "declarations": (keywords.DECLARATIONS - {"import", "let", "run"} - keywords.MODES) | {"step"},
        "keywords": keywords.CORE | keywords.STATEMENTS | keywords.CONNECTIVES | keywords.OUTSIDE_CORE,
        "types": BUILT_IN,
    }
    return json.dumps({kind: sorted(found) for kind, found in words.items()}) + "\n"


if __name__ == "__main__":
    FILE.write_text(text(), encoding="utf-8")
