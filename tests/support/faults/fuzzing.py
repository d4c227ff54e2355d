"""Feeds our own readers what no writer would write, with true checksums so that they read on."""

import json
import logging
import random
import resource
import shutil
import signal
import struct
import traceback
import tracemalloc
import warnings
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

import msgspec
import psutil

import demoreel
from demoreel.dataset.storage.checksums import checksum, with_checksum
from stores import forge

MEMORY, SECONDS = 512 * 2**20, 5  # Beyond what the process had, and of CPU for each input.

_NUMBERS = [-1, 0, 1, 2, 7, 255, 2**16, 2**24, 2**27, 2**31 - 1, 2**32, 2**40, 2**48, 2**63 - 1]
_ODDITIES = [
    *(None, True, 0.5, -1e308, 2**64 - 1, "", "..", "../../x", "/", "\0", "a" * 5000, "f" * 16),
    *([], {}, [[]], [None] * 300, {"$float": "x"}, {"$int": "z"}, {"$dict": [1]}),
    *({"$array": ["<f8", [2**40], ""]}, {"$array": ["O,", [], ""]}, {"$str": "/w=="}),
]
_WORDS = """success length task tags metadata captions mode id seed .take [ ] ( ) { } , : - + ** *
1 1e999 99999999999999999999999 1j 'a' b'a' f'{id}' " ' \\ \u201c \u2019 \0 \ud800 null true ...
== < >= in is not and or lambda if else for := #""".split()  # noqa: SIM905


class OverTimeError(BaseException):
    pass


def fuzz(target, original, seed, cases):
    """In a process of its own. Gives how many inputs were refused, and each fault."""
    logging.disable()
    warnings.simplefilter("ignore")
    use(shutil.copytree(original, path := original.with_name("fuzzed")))  # This loads the modules.
    refused, faults = 0, {}
    for case in range(cases):
        shutil.rmtree(path)
        shutil.copytree(original, path)
        read = TARGETS[target](path, random.Random(f"{seed} {case}"))
        try:
            with caps():
                refused += bool(read(path))
        except (Exception, OverTimeError):  # noqa: BLE001  (the test fails, and shows it)
            last_calls = traceback.format_exc(limit=-4)
            faults.setdefault(last_calls.splitlines()[-3], f"Case {case}: {last_calls}")
    return refused, "\n".join(faults.values())


@contextmanager
def caps():
    def stop(*_):
        raise OverTimeError

    used = psutil.Process()
    limits = {
        resource.RLIMIT_DATA: used.memory_info().data + MEMORY,
        resource.RLIMIT_CPU: int(sum(used.cpu_times()[:2])) + 4 * SECONDS,  # For a loop in C.
    }
    for kind, limit in limits.items():
        resource.setrlimit(kind, (limit, resource.getrlimit(kind)[1]))
    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def use(path, *more):
    """What the readers complain of. They may raise our own errors, and no others."""
    complaints = []
    for read in (_check, _recover, _columns, _windows, _history, *more):
        try:
            complaints += read(path) or []
        except demoreel.DemoreelError as error:
            complaints.append(str(error))
    return complaints


def cost_of_using(path):
    """The most that Python and NumPy had allocated at once, and the complaints."""
    warnings.simplefilter("ignore")
    import_module("demoreel.dataset.loading.windows")
    tracemalloc.start()
    try:
        with caps():
            complaints = " ".join(use(path))
        return tracemalloc.get_traced_memory()[1], complaints
    finally:
        tracemalloc.stop()


def _recover(path):
    return demoreel.recover(path).problems


def _check(path):
    return [problem.message for problem in demoreel.check(path).problems]


def _columns(path):
    for episode in demoreel.open(path):
        for key in ("label_mask", "caption", "obs_rgb", "rewards", "info", "label_actions"):
            with suppress(demoreel.DemoreelError):
                episode[key]


def _windows(path):
    data = demoreel.WindowDataset(path, window=2)
    for at in (0, len(data) - 1):
        data[at]


def _history(path):
    demoreel.open(path, version=demoreel.history(path)[-1].number // 2 + 1)


def mutated(tree, dice):
    """With one part changed, most often to another of its kind."""
    root = [tree]
    parent, key = dice.choice(list(_parts(root)))
    was, odd = parent[key], dice.random() < 0.3
    if isinstance(was, int) and not odd:
        parent[key] = dice.choice([*_NUMBERS, was + 1, was - 1])
    elif isinstance(was, bytes) and not odd:
        parent[key] = scrambled(was, dice)
    elif isinstance(was, list) and not odd:
        parent[key] = dice.choice([was * 2, was[1:], was[::-1], was * 50])
    elif parent is not root and dice.random() < 0.2:
        del parent[key]
    else:
        parent[key] = dice.choice(_ODDITIES + _NUMBERS)
    return root[0]


def _parts(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        # Numbers are where sizes are declared.
        yield from [(tree, key)] * (5 if type(tree[key]) is int else 1)
        if isinstance(tree[key], dict | list):
            yield from _parts(tree[key])


def scrambled(data, dice):
    at, size = dice.randrange(len(data) + 1), dice.choice([1, 4, 8])
    number = (dice.choice(_NUMBERS) % 256**size).to_bytes(size, "little")
    before, after = data[:at], data[at + size :]
    return dice.choice([before + number + after, before + after, before, data + number])


def _log(path, dice):
    entries = sorted(path.glob("log/*.json"))
    entry = dice.choice(entries)
    body = json.dumps(mutated(json.loads(entry.read_bytes())["commit"], dice)).encode()
    if dice.random() < 0.1:
        body = dice.choice([scrambled(body, dice), b"[" * 100_000, b'{"a":' * 100_000])
    entry.write_bytes(b'{"checksum":"%s","commit":%s}' % (checksum(body).encode(), body))
    if dice.random() < 0.05:
        entry.rename(entry.with_stem(f"{dice.choice(_NUMBERS) % 10**12:012}"))
    return lambda path: use(path, lambda path: demoreel.repair(path).problems)


def _journal(path, dice):
    (file,) = path.glob("journal/*/*/entries")
    data, payloads = file.read_bytes(), []
    while data:
        (size,) = struct.unpack_from("<I", data)
        payloads.append(data[8 : 8 + size])
        data = data[12 + size :]
    at, how = dice.randrange(len(payloads)), dice.random()
    sizes, coding = {}, msgspec.msgpack if at else msgspec.json
    if how < 0.7:
        payloads[at] = coding.encode(mutated(coding.decode(payloads[at]), dice))
    elif how < 0.85:
        payloads[at] = scrambled(payloads[at], dice)
    elif how < 0.95:
        payloads.insert(at, dice.choice([*payloads, b"\x91" * 100_000, b"\xdd\xff\xff\xff\xff"]))
    else:
        sizes[at] = dice.choice(_NUMBERS) % 2**32
    file.write_bytes(
        b"".join(
            with_checksum(struct.pack("<I", sizes.get(at, len(payload)))) + with_checksum(payload)
            for at, payload in enumerate(payloads)
        )
    )
    return use


def _shard_index(path, dice):
    """Of the first shard. Its chunks may change too, and then every checksum is made to fit."""
    shard = json.loads((path / "log/000000000002.json").read_bytes())["commit"]["add"][0]
    (name,) = (name for name in shard["files"] if Path(name).name.startswith("c."))
    file, rows = path / "shards" / shard["id"] / name, shard["episodes"][0]["length"] + 1
    data, count = file.read_bytes(), -(-rows // shard.get("group", 1))
    spans = struct.iter_unpack("<2Q", data[-4 - 16 * count : -4])
    chunks = [data[offset : offset + size] for offset, size in spans]
    if scramble := dice.random() < 0.5:
        at = dice.randrange(count)
        head = dice.choice([16, len(chunks[at]) - 4])  # Sizes are declared at the start.
        chunks[at] = with_checksum(scrambled(chunks[at][:head], dice) + chunks[at][head:-4])
    index = [n for at in range(count) for n in (sum(map(len, chunks[:at])), len(chunks[at]))]
    if not scramble:
        at = dice.randrange(len(index))
        index[at] = dice.choice([*_NUMBERS, *index, index[at] + 1, len(data)]) % 2**64
    repeated, packed = b"".join(c[-4:] for c in chunks), struct.pack(f"<{len(index)}Q", *index)
    file.write_bytes(b"".join(chunks) + repeated + with_checksum(packed))
    listed = {"size": file.stat().st_size, "checksums": [checksum(repeated + packed)]}
    forge(path, 2, lambda commit: commit["add"][0]["files"].update({name: listed}))
    return use


def _filter(path, dice):
    def phrase():
        return dice.choice([" ", " ", ""]).join(dice.choices(_WORDS, k=dice.randint(1, 6)))

    def read(path):
        store, accepted = demoreel.open(path), 0
        for _ in range(50):
            repeated = phrase()
            times = dice.choice([0] * 20 + [3, 99_000 // len(repeated)])
            with suppress(demoreel.InputError):
                store.where(repeated * times + phrase())
                accepted += 1
        return accepted < 50

    return read


TARGETS = {"log": _log, "journal": _journal, "shard index": _shard_index, "filter": _filter}
