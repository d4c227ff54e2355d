"""Finds the user's own code by the name that they gave."""

import importlib
import importlib.util
import sys
import traceback
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from demoreel.dataset.storage.disk import new_id
from demoreel.schemas.errors import InputError, RolloutError, choices, describe


def blame(culprit: str, error: Exception) -> RolloutError:
    """Describe an exception from the user's code, with the file and line that raised it."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{Path(frame.filename).name}, line {frame.lineno}"
    return RolloutError(f"{culprit} raised {describe(error).rstrip('.')} ({where}).")


def find_named(name: str) -> Any:
    """Return the object that MODULE:NAME refers to. NAME may contain dots."""
    module_name, _, dotted = name.rpartition(":")
    if not (module_name and dotted):
        raise InputError(f"{name!r} is not MODULE:NAME, as in my_model:act or my_model.py:act.")
    found: Any = import_users_module(module_name)
    for attribute in dotted.split("."):
        if not hasattr(found, attribute):
            public = [key for key in dir(found) if key[0] != "_"]
            remedy = choices(attribute, public) if public else "Check the name."
            raise InputError(f"{module_name} has no {dotted!r}. {remedy}")
        found = getattr(found, attribute)
    return found


def import_users_module(name: str) -> ModuleType:
    """Import an installed module, a module in the current folder, or a .py file."""
    is_file = name.endswith(".py")
    if is_file and not Path(name).is_file():
        raise InputError(f"There is no file {name}. Check the path.")
    folder = Path(name).resolve().parent if is_file else Path.cwd()
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # Last, so that it hides no installed package.
    try:
        return _import_file(Path(name).resolve()) if is_file else importlib.import_module(name)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise InputError(
                f"There is no module {name!r} in {folder} or among the installed ones."
            ) from error
        raise blame(f"Importing {name}", error) from error


@cache
def _import_file(path: Path) -> ModuleType:
    # Prefer the module's ordinary name, since pickled models refer to their modules by name.
    usual = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
    if usual and usual.origin == str(path):
        return importlib.import_module(path.stem)
    spec = importlib.util.spec_from_file_location(f"module_{new_id()}", path)
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    cloudpickle.register_pickle_by_value(module)  # No worker could import it by that name.
    return module
