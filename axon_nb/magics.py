"""`%axon` and `%%axon`. Everything else is imported on first use, so that `%load_ext axon_nb` is quick."""

from __future__ import annotations

from argparse import Namespace
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import traitlets
from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand
from traitlets.config import Config

from axon_nb import ambient
from axon_nb.commands import arguments
from axon_nb.editor import hooks
from axon_nb.errors import StoreError
from axon_nb.records import CONCURRENCY, MAX_CALLS

if TYPE_CHECKING:
    from axon_nb.commands.cells import Cells
    from axon_nb.commands.line import Commands
    from axon_nb.session import Session


@magics_class
class AxonMagics(Magics):
    store = traitlets.Unicode("", help="The DuckDB file, or :memory:. By default AXON_STORE, else axon.duckdb.").tag(
        config=True
    )
    model = traitlets.Any(None, help="A model's name, or a callable. By default AXON_MODEL, else local.").tag(
        config=True
    )
    embedding = traitlets.Unicode("", help='The model of Find, such as "multilingual". Or set AXON_EMBEDDING.').tag(
        config=True
    )
    widgets = traitlets.Bool(True, help="False, or AXON_WIDGETS=0, shows static pictures only.").tag(config=True)
    max_calls = traitlets.Int(MAX_CALLS, min=1, help="Model calls that one run may make.").tag(config=True)
    concurrency = traitlets.Int(CONCURRENCY, min=1, help="Steps that may run at once.").tag(config=True)
    scheduler = traitlets.Unicode("", help="A Dask scheduler's address, for reading, indexing and local answers.").tag(
        config=True
    )

    _session: Session | None = None
    _commands: Commands | None = None
    _settings: tuple[Any, ...] = ()
    _cell_id: str | None = None  # of the cell that is running

    def __init__(self, shell: Any) -> None:
        super().__init__(shell)
        hooks.install(shell, lambda: self.cells)
        shell.events.register("pre_run_cell", self._note_cell)

    def _note_cell(self, info: Any) -> None:
        self._cell_id = getattr(info, "cell_id", None)  # Colab's IPython has none

    @cached_property
    def cells(self) -> Cells:
        from axon_nb.commands.cells import Cells

        return Cells(self.shell, lambda: self._session)

    @property
    def session(self) -> Session:
        """The notebook's session. When a setting that it was opened with changes, a new one takes its place."""
        from axon_nb.session import Session, engine_of

        settings = (self.store, self.embedding, self.max_calls, self.concurrency, self.scheduler)
        old = self._session
        if old is not None and settings == self._settings and not engine_of(old).closed:
            return old
        new = Session(
            self.store,
            self.model,
            embedding=self.embedding,
            max_calls=self.max_calls,
            concurrency=self.concurrency,
            executor=self.scheduler or None,
        )
        new.widgets &= self.widgets
        engine_of(new).resources.namespace = self.shell.user_ns  # type: ignore[union-attr]
        if old is not None:
            engine_of(new).definitions.by_name = engine_of(old).definitions.by_name
        self._session, self._commands, self._settings = new, None, settings
        return new

    def update_config(self, config: Config) -> None:
        # traitlets would copy a callable model, and a copy is neither the same model nor always possible.
        model = config.get("AxonMagics", {}).pop("model", None)
        super().update_config(config)
        if model is not None:
            self.model = model

    @traitlets.validate("model")
    def _use_model(self, proposal: Any) -> Any:
        if self._session and proposal.value is not None:
            self._session.model = proposal.value
        return proposal.value

    @traitlets.observe("widgets")
    def _use_widgets(self, change: Any) -> None:
        if self._session:
            self._session.widgets = change.new

    @no_var_expand
    @line_cell_magic
    def axon(self, line: str, cell: str | None = None) -> Any:
        try:
            if cell is None:
                name, options = arguments.read_line(line)
            elif line.split()[:1] == ["sql"]:
                name, options = arguments.read_line(f"{line}\n{cell}")
            elif line.split()[:1] == ["report"]:
                name, options = arguments.read_line(line)
                options.text = cell
            else:
                name, options = "", arguments.cell_parser().read(line)
        except arguments.HelpShown:
            return None
        from axon_nb.commands.cell import run_cell
        from axon_nb.commands.cells import Cell
        from axon_nb.runtime.record import tracebacks
        from axon_nb.session import engine_of, flush

        session = self.session
        stamp, result = engine_of(session).ledger.stamp, None
        try:
            if name or cell is None:
                result = self._command(name, options)
            else:
                # The blank line stands for the magic's own.
                run_cell(session, self.cells, Cell(line, options, f"\n{cell}", self._cell_id))
        except BaseException as error:
            with suppress(StoreError):  # the first failure is the one to report
                flush(session)
            tracebacks.shorten(error)
            raise
        if engine_of(session).ledger.stamp != stamp:
            flush(session)  # so that other programs find what the cell recorded in the DuckDB file
        return result

    axon.__doc__ = arguments.summary()

    def _command(self, name: str, options: Namespace) -> Any:
        from IPython.display import display

        from axon_nb.commands.line import Commands

        self._commands = self._commands or Commands(self.session, self.cells)
        result = getattr(self._commands, name)(options)
        if not options.into:
            return result
        self.shell.user_ns[options.into] = result  # type: ignore[union-attr]
        if result is not None and name not in ("sql", "session"):
            display(result)  # type: ignore[no-untyped-call]
        return None


def load(shell: Any) -> None:
    # `%reload_ext` keeps the session and its definitions.
    magics = shell.magics_manager.registry.get("AxonMagics") or AxonMagics(shell)
    shell.register_magics(magics)

    def engine() -> object:
        from axon_nb.session import engine_of

        return engine_of(magics.session)

    ambient.of_notebook[:] = [engine]
