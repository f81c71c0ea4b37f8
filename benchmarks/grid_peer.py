"""DocETL's side of benchmarks/review.py, which runs this in an environment of its own.

Each line of input has texts and questions, and each line of output the seconds that one `map` over them took.
"""

import contextlib
import json
import os
import sys
import time
from importlib import import_module
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any


def only_loopback(event: str, arguments: tuple[Any, ...]) -> None:
    """A download would spoil the timing, and nothing here should leave the machine."""
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect"):
        host = arguments[1][0] if event == "socket.connect" else arguments[0]
        if host != "127.0.0.1":
            raise PermissionError(f"The benchmark does not reach {host}.")


def main(url: str, folder: Path, at_once: int) -> None:
    sys.addaudithook(only_loopback)
    # tiktoken would download its vocabulary. LiteLLM ships a copy.
    shipped = distribution("litellm").locate_file("litellm/litellm_core_utils/tokenizers")
    os.environ["TIKTOKEN_CACHE_DIR"] = str(shipped)
    # LiteLLM otherwise fetches its price list, and other tables, when it is imported.
    for table in ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"):
        os.environ[f"LITELLM_LOCAL_{table}"] = "True"
    os.environ |= {"OPENAI_API_KEY": "none", "DOCETL_HOME_DIR": str(folder), "no_proxy": "127.0.0.1"}
    runner = import_module("docetl.runner").DSLRunner
    print(version("docetl"), flush=True)
    for line in sys.stdin:
        job, out = json.loads(line), folder / "out.json"
        items, questions = [{"text": text} for text in job["texts"]], job["questions"]
        prompt = "\n".join(["{{ input.text }}\n", *(f"{name}: {question}" for name, question in questions.items())])
        ask = {"name": "ask", "type": "map", "prompt": prompt, "bypass_cache": not job["cached"]}
        config = {
            "default_model": "openai/gpt-4o-mini",
            "default_lm_api_base": url,
            "datasets": {"documents": {"type": "memory", "path": items}},
            "operations": [{**ask, "output": {"schema": dict.fromkeys(questions, "string")}}],
            "pipeline": {
                "steps": [{"name": "review", "input": "documents", "operations": ["ask"]}],
                "output": {"type": "file", "path": str(out)},
            },
        }
        with contextlib.redirect_stdout(sys.stderr):
            wall, processor = time.perf_counter(), time.process_time()
            runner(config, max_threads=at_once).load_run_save()
            seconds = [time.perf_counter() - wall, time.process_time() - processor]
        assert [item[name] for item in json.loads(out.read_text()) for name in questions] == ["Ohio"] * len(
            items
        ) * len(questions)
        print(json.dumps(seconds), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
