from importlib.util import module_from_spec, spec_from_file_location

from machine import PROJECT

# The play page's fixtures. pytest shares those of a conftest only with the folders under it.
_spec = spec_from_file_location("web_fixtures", PROJECT / "tests/web/conftest.py")
_spec.loader.exec_module(_web := module_from_spec(_spec))
browser, tab, start = _web.browser, _web.tab, _web.start
