import copy
import hashlib
import json
import random
import time
from contextlib import suppress

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridges import golden
from demoreel.json_schemas import FOLDER
from demoreel.sim.minecraft.bridge import protocol as bridge
from demoreel.sim.minecraft.bridge.session import Session
from demoreel.sim.minecraft.bridge.transitions import from_reply
from demoreel.sim.minecraft.bridge.wire import DEEPEST, GarbledError, checksum, parse, signed, typed
from demoreel.sim.minecraft.controls import CONTROL_NAMES
from demoreel.sim.minecraft.world.backend import WorldBackend

TRICKY = st.text(st.sampled_from('[]{}"\\ \n\x00\x7f/é\u2028\uff21🌲'), max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | TRICKY,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TRICKY, inner, max_size=4),
)
ODD = [None, True, -1, 0, 2**31, 2**64, -(10**400), 1e38, 1e300, 0.5, "", "é" * 300, [], [[]], {}]


def read_reply(kind, body, after):
    def read(size):
        if size > len(after):
            raise EOFError
        return bytearray(after[:size])

    if kind == "transition":
        return from_reply(parse(body), bridge.Image(2, 2), read)[0]
    kinds = {"hello": bridge.Greeting, "done": bridge.Done, "error": bridge.Refusal}
    return typed(parse(body), kinds[kind])


def validator(name):
    return jsonschema.Draft202012Validator(
        json.loads((FOLDER / f"bridge/{name}.schema.json").read_text())
    )


def mutated(text, chance):
    """With a few bytes changed, or with one value at any depth replaced."""
    if chance.random() < 0.4:
        data = bytearray(text.encode())
        for _ in range(chance.randint(1, 3)):
            at, piece = chance.randrange(len(data)), chance.choice([b"[", b'"', b"\\", b"e9", b""])
            data[at : at + chance.randint(0, 3)] = chance.choice([piece, chance.randbytes(1)])
        return bytes(data)
    whole = part = json.loads(text)
    while True:
        key = chance.choice(list(part) if isinstance(part, dict) else range(len(part)))
        if not (isinstance(part[key], dict | list) and part[key] and chance.random() < 0.8):
            part[key] = copy.deepcopy(chance.choice(ODD))
            return json.dumps(whole).encode()
        part = part[key]


@pytest.mark.parametrize("case", golden("checksums"), ids=lambda case: case["name"])
def test_golden_checksums(case):
    assert hashlib.sha256(case["canonical"].encode()).hexdigest() == case["sha256"]
    assert checksum(case["text"].encode()) == case["sha256"]


@given(st.dictionaries(TRICKY, VALUES, min_size=1))
def test_the_checksum_is_that_of_minecraft_gyms_client(request):
    canonical = json.dumps(request, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    assert checksum(json.dumps(request).encode()) == hashlib.sha256(canonical.encode()).hexdigest()
    ours = signed(request)
    assert json.loads(ours) == request | {"payload_sha256": checksum(ours)}


@given(st.integers(DEEPEST - 2, DEEPEST + 2), st.lists(TRICKY, min_size=1))
def test_nesting_is_counted_outside_strings(depth, texts):
    value = texts
    for level in range(depth - 2):
        value = {texts[level % len(texts)]: value} if level % 2 else [*texts, value]
    body = json.dumps({"a": value}).encode()
    if depth <= DEEPEST:
        assert parse(body) == {"a": value}
    else:
        with pytest.raises(GarbledError, match="nested more than 32 deep"):
            parse(body)


@pytest.mark.parametrize("piece", [b"[", b'{"a":', b'\\"', b'"[', b"9"])
def test_megabytes_of_one_thing_are_refused_at_once(piece):
    started = time.process_time()
    with pytest.raises(GarbledError):
        parse(b'{"a":' + b"[]," * 40 + piece * 2**20)
    assert time.process_time() - started < 5  # Quadratic work would take hours.


@pytest.mark.parametrize("case", golden("replies"), ids=lambda case: case["name"])
def test_golden_replies(case):
    arguments = case["kind"], case["text"].encode(), bytes.fromhex(case["after"])
    if not case["valid"]:
        with pytest.raises((GarbledError, EOFError)):
            read_reply(*arguments)
        return
    validator(case["kind"]).validate(json.loads(case["text"]))
    read = read_reply(*arguments)
    if case["kind"] == "transition":
        assert read.observation.rgb.ravel().tolist() == list(range(12))
        assert read.info["privileged_context"]["nearest_hostile_distance"] is None


def test_the_request_schema_agrees_with_the_golden_conversations():
    schema = validator("request")
    for case in golden("conversations"):
        for exchange in case["exchanges"]:
            request = json.loads(exchange["text"])
            if exchange["code"] is None:  # A schema says what to write, which is no null.
                schema.validate(parse(exchange["text"].encode()))
            elif exchange["code"] == "bad_request" and request.get("image", {}).get("width", 0) < 3:
                assert not schema.is_valid(request), request


def test_an_action_has_the_16_controls():
    assert bridge.Action.__struct_fields__ == CONTROL_NAMES


def test_fuzzed_replies_are_read_or_refused():
    chance, cases, taken = random.Random(0), golden("replies"), 0
    for _ in range(6000):
        case = chance.choice(cases)
        with suppress(GarbledError, EOFError):
            read_reply(case["kind"], mutated(case["text"], chance), bytes.fromhex(case["after"]))
            taken += 1
    assert 300 < taken < 3000


def test_fuzzed_requests_are_answered_and_a_refused_one_changes_nothing():
    chance, world, codes = random.Random(0), WorldBackend(), set()
    session = Session(world, "session:golden")
    texts = [each["text"] for case in golden("conversations") for each in case["exchanges"]]
    options = {
        "biome": "plains",
        "time": 5,
        "weather": "rain",
        "break_speed": 2,
        "keep_world": True,
    }
    reset = {"type": "reset", "protocol_version": 1, "seed": 0, "image": {"width": 2, "height": 2}}
    texts += [json.dumps(reset | {"options": options})] * 10
    world.reset(seed=0, options={}, width=2, height=2)
    for _ in range(2500):
        before = world.state_hash()
        try:
            reply = json.loads(session.answer(mutated(chance.choice(texts), chance))[0])
        except GarbledError:
            reply = {"ok": False, "code": "bad_message"}
        codes.add(reply.get("code"))
        assert reply["ok"] or world.state_hash() == before
    assert {None, "bad_message", "bad_version", "bad_checksum", "bad_request"} <= codes
    assert "game_failed" not in codes
