from machine import PROJECT, python


def test_the_benchmarks_find_all_that_they_import():
    scripts = {path.stem for path in PROJECT.glob("benchmarks/*.py")}
    ours = sorted(scripts - {"peers", "camera_peers"})  # Those run in the peers' environment.
    code = f"import {', '.join(ours)}; print(callable(scale.main))"
    assert python(code, cwd=PROJECT / "benchmarks").stdout.split()[-1] == "True"
