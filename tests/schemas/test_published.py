import json

import jsonschema
import pytest

from demoreel.json_schemas import FOLDER, json_schemas


def test_the_published_schemas_are_current():
    for file, text in json_schemas().items():
        assert json.loads(file.read_text()) == json.loads(text), "run `make schemas`"


def test_a_real_log_conforms_and_a_path_for_an_id_does_not(stamped):
    schema = json.loads((FOLDER / "log-entry.schema.json").read_text())
    entries = [json.loads(file.read_text()) for file in sorted(stamped.glob("log/*.json"))]
    assert len(entries) == 4
    for entry in entries:
        jsonschema.validate(entry, schema)
    entries[1]["commit"]["add"][0]["id"] = "../../etc"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(entries[1], schema)
