"""What every workflow needs: the session, and the policies."""

from axon_nb import Policy, Session, checks
from benchmarks.evaluation import task

SOURCES = Policy("sources", [lambda source: task.signed_contract(source.text)])
CHECKS = [checks.citation_exists, checks.quotes_in_source, checks.numbers_in_grounds, checks.source_allowed(SOURCES)]
GROUNDED = Policy("grounded", CHECKS)
SUPPORTED = Policy("supported", [*CHECKS, checks.supported])


def open_session(folder, model):
    return Session(folder / "axon.duckdb", model, notebook="contracts", concurrency=1)
