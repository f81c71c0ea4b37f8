"""`%axon` and `%%axon`. Everything else is imported on first use, so that `%load_ext axon_nb` is quick."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import traitlets
from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand
from traitlets.config import Config

from axon_nb import ambient
from axon_nb.commands import arguments
from axon_nb.errors import StoreError
from axon_nb.records import CONCURRENCY, MAX_CALLS

if TYPE_CHECKING:
    from axon_nb.commands.line import Commands
    from axon_nb.session import Session


@magics_class
class AxonMagics(Magics):
    store = traitlets.Unicode("", help="The DuckDB file. By default AXON_STORE, else axon.duckdb.").tag(config=True)
    model = traitlets.Any(None, help="A model's name, or a callable. By default AXON_MODEL, else local.").tag(
        config=True
    )
    embedding = traitlets.Unicode("", help='The model of Find, such as "multilingual".').tag(config=True)
    widgets = traitlets.Bool(True, help="False shows static pictures only.").tag(config=True)
    max_calls = traitlets.Int(MAX_CALLS, min=1, help="Model calls that one run may make.").tag(config=True)
    concurrency = traitlets.Int(CONCURRENCY, min=1, help="Steps that may run at once.").tag(config=True)

    _session: Session | None = None
    _commands: Commands | None = None
    _settings: tuple[Any, ...] = ()

    @property
    def session(self) -> Session:
        """The notebook's session. When a setting that it was opened with changes, a new one takes its place."""
        from axon_nb.session import Session, engine_of

        settings = (self.store, self.embedding, self.max_calls, self.concurrency)
        old = self._session
        if old is not None and settings == self._settings and not engine_of(old).closed:
            return old
        new = Session(
            self.store, self.model, embedding=self.embedding, max_calls=self.max_calls, concurrency=self.concurrency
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
        """Define and run AXON flows (`%%axon`), and work with their evidence and judgments (`%axon`).

        `%axon help` lists the commands, and `%%axon --help` the options of a cell.
        """
        try:
            if cell is None:
                return self._line(line)
            options = arguments.cell_parser().read(line)
        except arguments.HelpShown:
            return None
        from axon_nb.commands.cell import run_cell

        with self._then_fold():
            run_cell(self.session, self.shell, options, cell)
        return None

    def _line(self, line: str) -> Any:
        name, options = arguments.read_line(line)
        from IPython.display import display

        from axon_nb.commands.line import Commands

        session = self.session
        self._commands = self._commands or Commands(session, self.shell)
        with self._then_fold():
            result = getattr(self._commands, name)(options)
        if not options.into:
            return result
        self.shell.user_ns[options.into] = result  # type: ignore[union-attr]
        if result is not None and name not in ("sql", "session"):
            display(result)  # type: ignore[no-untyped-call]
        return None

    @contextmanager
    def _then_fold(self) -> Iterator[None]:
        """After a cell, other programs find what it recorded in the DuckDB file."""
        from axon_nb.session import engine_of, flush

        session = self.session
        stamp = engine_of(session).ledger.stamp
        try:
            yield
        except BaseException as error:
            from axon_nb.runtime.record.tracebacks import users_part

            with suppress(StoreError):  # the first failure is the one to report
                flush(session)
            error.__traceback__ = users_part(error)
            raise
        if engine_of(session).ledger.stamp != stamp:
            flush(session)


def load(shell: Any) -> None:
    # `%reload_ext` keeps the session and its definitions.
    magics = shell.magics_manager.registry.get("AxonMagics") or AxonMagics(shell)
    shell.register_magics(magics)

    def engine() -> object:
        from axon_nb.session import engine_of

        return engine_of(magics.session)

    ambient.of_notebook[:] = [engine]
