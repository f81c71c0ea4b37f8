from pathlib import PurePath

from axon_nb.language import analyse, limits

TEA = "type Verdict { a: String } type Unused flow Helper() { } flow Grade() -> Verdict { run Helper() }"


def importing(source, files):
    return analyse(source, path="/home/p/main.axon", load=lambda path: files.get(PurePath(path).as_posix()))


def codes(analysis):
    return [(found.code, found.severity) for found in analysis.diagnostics]


def test_an_import_brings_what_its_names_need():
    analysis = importing("import lib.tea.{Grade} run Grade()", {"/home/lib/tea.axon": TEA, "/lib/tea.axon": "oops"})
    assert analysis.diagnostics == []
    assert set(analysis.definitions) == {"Grade", "Helper", "Verdict"}
    assert PurePath(analysis.definitions["Grade"].path) == PurePath("/home/lib/tea.axon")


def test_a_module_imports_from_its_own_folder():
    files = {"/home/p/lib/a.axon": "import b.{B} type A { b: B }", "/home/p/lib/b.axon": "type B"}
    assert set(importing("import lib.a.{A}", files).definitions) == {"A", "B"}


def test_a_cycle_ends():
    files = {"/home/p/a.axon": "import b.{B} type A { b: B }", "/home/p/b.axon": "import a.{A} type B { a: A? }"}
    analysis = importing("import a.{A} import b.{B}", files)
    assert (analysis.diagnostics, set(analysis.definitions)) == ([], {"A", "B"})


def test_an_endless_chain_is_refused():
    files = {f"/home/p/m{n}.axon": f"import m{n + 1}.{{T{n + 1}}} type T{n}" for n in range(limits.IMPORT_DEPTH + 5)}
    assert codes(importing("import m0.{T0}", files)) == [("limit", "error")]


def test_what_is_missing_is_one_warning():
    assert codes(importing("import lib.tea.{Grade} run Grade()", {})) == [("unknown-module", "warning")]
    (found,) = importing("import tea.{Grde}", {"/home/p/tea.axon": TEA}).diagnostics
    assert "Did you mean 'Grade'?" in found.message


def test_an_error_in_a_module_points_into_it():
    for module in ("\nflow A() { step }", "\nflow A() { break }"):
        (found,) = importing("import a.{A}", {"/home/p/a.axon": module}).diagnostics
        assert (found.severity, PurePath(found.path).name, found.line) == ("error", "a.axon", 2)


def test_an_unreadable_module():
    def load(path):
        raise PermissionError("denied")

    assert codes(analyse("import a.{A}", load=load)) == [("unreadable-module", "error")]


def test_name_clashes():
    files = {"/home/p/tea.axon": TEA}
    assert codes(importing("import tea.{Grade} type Grade", files)) == [("duplicate-name", "error")]
    assert codes(importing("import tea.{Grade} type Verdict", files)) == [("shadowed-name", "warning")]
    assert codes(importing("import tea.{Grade} import tea.{Grade, Verdict}", files)) == []
