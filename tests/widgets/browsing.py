"""A JupyterLab on loopback and a Chromium to drive it, for the tests and the benchmark."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

PATIENCE = 90_000  # milliseconds; only a failing test waits this long
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
QUIET += ["--disable-background-networking", "--disable-component-update"]
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
    "docmanager-extension/plugin": {"autosave": False},
}
PANEL = "window.jupyterapp.shell.currentWidget"


def chromium():
    names = [os.environ.get("AXON_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def open_browser():
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium(), args=QUIET)
        yield browser
        browser.close()


@contextmanager
def open_lab(browser, folder, **environment):
    home, root, token = folder / "jupyter", folder / "work", secrets.token_hex(16)
    root.mkdir(parents=True, exist_ok=True)
    for name, values in SETTINGS.items():
        path = home / "config/lab/user-settings/@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    # This checkout's extension, ahead of any that is installed.
    shutil.copytree(Path(__file__).parents[2] / "extension/built", home / "data/labextensions/axon-nb")
    places = {f"JUPYTER_{name.upper()}_DIR": str(home / name) for name in ("config", "data", "runtime")}
    places |= {"IPYTHONDIR": str(home / "ipython"), "PYTHONPATH": str(Path(__file__).parents[2])}
    places["JUPYTER_PATH"] = places["JUPYTER_DATA_DIR"]
    places["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--ip=127.0.0.1", "--port=0", "--allow-root"),
        *(f"--ServerApp.root_dir={root}", f"--IdentityProvider.token={token}", "--expose-app-in-browser"),
        *("--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"),
        *("--LabApp.extension_manager=readonly", "--ServerApp.jpserver_extensions=jupyter_lsp=False"),
    ]
    with (home / "log").open("w") as log:
        server = subprocess.Popen(command, env={**os.environ, **places, **environment}, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + PATIENCE / 1000
        while not (found := list(home.glob("runtime/jpserver-*-open.html"))):
            assert server.poll() is None and time.monotonic() < deadline, (home / "log").read_text()
            time.sleep(0.1)
        url = json.loads(found[0].with_name(found[0].name.replace("-open.html", ".json")).read_text())["url"]
        yield Lab(browser, root, f"{url}lab?token={token}&reset")
    finally:
        server.terminate()
        try:
            server.wait(30)
        except subprocess.TimeoutExpired:
            server.kill()


class Lab:
    """One page, in which one notebook at a time is in front."""

    def __init__(self, browser, root, url, scale=1):
        self.root, self.url, self.errors = root, url, []
        self.page = browser.new_page(viewport={"width": 1400, "height": 1200}, device_scale_factor=scale)
        self.page.set_default_timeout(PATIENCE)
        self.page.on("pageerror", lambda error: self.errors.append(error.stack or error.message))
        self.page.goto(url)
        self.page.wait_for_function("window.jupyterapp")
        self.page.evaluate("window.jupyterapp.restored.then(() => window.jupyterapp.shell.collapseLeft())")

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, given]) => { await jupyterapp.commands.execute(name, given) }", [name, arguments]
        )

    def create(self, path, *cells):
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
        notebook.metadata.kernelspec = kernel
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(notebook, self.root / path)
        self.open(path)

    def open(self, path):
        self.command("docmanager:open", path=str(path))
        self.page.wait_for_function(f"{PANEL}?.context?.path === {json.dumps(str(path))}")
        self.page.evaluate(f"{PANEL}.context.ready.then(() => {PANEL}.sessionContext.ready)")
        self.page.wait_for_function(f"{PANEL}.sessionContext.session?.kernel?.connectionStatus === 'connected'")

    def cell(self, index):
        panel = self.page.evaluate(f"{PANEL}.id")  # the other notebooks' cells are in the page too
        return self.page.locator(f"[id='{panel}'] .jp-Cell").nth(index)

    def run(self, index, wait=True):
        self.page.evaluate(
            f"""async ([index, wait]) => {{
                {PANEL}.content.activeCellIndex = index;
                const done = jupyterapp.commands.execute("notebook:run-cell");
                if (wait) await done;
            }}""",
            [index, wait],
        )
        return self.cell(index)

    def explorer(self, index):
        found = self.cell(index).locator(".axon")
        found.scroll_into_view_if_needed()
        return found

    def python(self, expression, before=""):
        """The value of an expression in the kernel, by way of JSON."""
        reply = self.page.evaluate(
            f"""async ([code, value]) => {{
                const request = {{code, silent: true, user_expressions: {{value}}}};
                return (await {PANEL}.sessionContext.session.kernel.requestExecute(request).done).content;
            }}""",
            [before, f"__import__('json').dumps({expression}).encode().hex()"],
        )
        assert reply["status"] == "ok" and reply["user_expressions"]["value"]["status"] == "ok", reply
        return json.loads(bytes.fromhex(reply["user_expressions"]["value"]["data"]["text/plain"].strip("'")))

    def save(self):
        self.page.evaluate(f"{PANEL}.context.save()")

    def close(self):
        """Shut the kernel down and close the notebook, without saving."""
        self.page.evaluate(
            f"""async () => {{
                const panel = {PANEL};
                await panel.sessionContext.shutdown();
                panel.context.model.dirty = false;
                panel.dispose();
            }}"""
        )
