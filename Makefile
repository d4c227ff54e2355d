PYTHON ?= python3
PEERS_PYTHON ?= python3.12
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test quick faults oldest lint benchmark bytecode compiled schemas reference docs

demo: .venv/installed
	$(BIN)/demoreel demo

# Most tests spend half of their time waiting for the disk. Those in a browser play in real time.
# EXCEPT names tiers to leave out.
test: compiled
	$(BIN)/pytest --numprocesses 4 --dist loadgroup -m "not browser$(EXCEPT:%= and not %)"
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m browser tests/web

# The core: what is written, recorded and served. To test another part, give pytest its folder.
quick: compiled
	cd tests && ../$(BIN)/pytest --numprocesses 2 -m "not slow" schemas sim/world dataset/test_*.py \
		dataset/writing/test_writer.py dataset/frames/test_video.py test_surface.py \
		$(addprefix collect/test_,recorder.py rollout.py gates.py chunks.py) \
		$(addprefix dataset/loading/test_,masks.py rates.py texts.py normalizing.py)

faults: .venv/installed-dev bytecode
	DEMOREEL_FAULTS=long $(BIN)/pytest --numprocesses 2 tests/faults

# Tests the lower bounds of pyproject.toml. PYTHON must be 3.11, for which those releases were built.
oldest: .venv-oldest/installed
	.venv-oldest/bin/pytest -p oldest --numprocesses 2 --dist loadgroup \
		-m "not (browser or thorough or java or docs or models or faults or games)"

lint: .venv/installed-dev node_modules/installed docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	node_modules/.bin/biome ci --error-on-warnings
	node_modules/.bin/tsc

benchmark: .venv/installed-dev .venv-peers/installed bytecode
	$(BIN)/python benchmarks/recording.py --footage "$(or $(FOOTAGE),$(error Give FOOTAGE=<a folder of mp4 clips>))"
	$(BIN)/python benchmarks/loading.py --footage "$(FOOTAGE)" --peers .venv-peers/bin/python
	$(BIN)/python benchmarks/cameras.py --footage "$(FOOTAGE)" --peers .venv-peers/bin/python \
		--robot "$(or $(ROBOT),$(error Give ROBOT=<a LeRobot v3.0 dataset>))"
	$(BIN)/python benchmarks/samples.py --footage "$(FOOTAGE)"
	$(BIN)/python benchmarks/vectors.py
	$(BIN)/python benchmarks/pusht.py --source "$(or $(PUSHT),$(error Give PUSHT=<its Zarr folder>))"
	$(BIN)/python benchmarks/selecting.py --source "$(PUSHT)" --keep "$$(mktemp -d)"
	$(BIN)/python benchmarks/searching.py
	$(BIN)/python benchmarks/masks.py
	$(BIN)/python benchmarks/writing.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/world.py
	$(BIN)/python benchmarks/expert.py
	$(BIN)/python benchmarks/replaying.py
	$(BIN)/python benchmarks/curating.py
	$(BIN)/python benchmarks/reviewing.py
	$(BIN)/python benchmarks/bridge.py
	$(BIN)/python benchmarks/importing.py --footage "$(FOOTAGE)"
	$(BIN)/python benchmarks/exporting.py --footage "$(FOOTAGE)"
	$(BIN)/python benchmarks/hcraft_recording.py
	$(BIN)/python benchmarks/hcraft_learning.py
	tests/simulators/run robosuite -- --collect-only --quiet
	.venv-simulators/robosuite/bin/python benchmarks/robots.py
	$(BIN)/python benchmarks/workers.py
	$(BIN)/python benchmarks/object_storage.py --footage "$(FOOTAGE)"
	$(BIN)/python benchmarks/labels.py
	$(BIN)/python benchmarks/publishing.py
	$(BIN)/python benchmarks/learning.py
	$(BIN)/python benchmarks/labelling.py --keep "$$(mktemp -d)"
	$(BIN)/python benchmarks/milestones.py "$$(mktemp -d)"
	$(BIN)/python benchmarks/latency.py
	$(BIN)/python benchmarks/startup.py

# pip does this for any install but an editable one. Without it, where PYTHONDONTWRITEBYTECODE is set,
# as in many containers, each process that a test or a benchmark starts compiles the source again.
bytecode: .venv/installed
	$(BIN)/python -m compileall -q collect dataset replay schemas sim src tests/support

# Or each of the processes that run the tests would compile the world and the expert for itself.
compiled: .venv/installed-dev bytecode
	$(BIN)/demoreel eval expert --env demoreel/Wood-v0 --episodes 1 >/dev/null

# The peers need torchvision, and so a torch of their own. LeRobot also needs FFmpeg's libraries.
.venv-peers/installed: benchmarks/peers.txt
	$(PEERS_PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement benchmarks/peers.txt
	@touch $@

.venv-oldest/installed: pyproject.toml tests/support/oldest.py
	$(PYTHON) -m venv --clear .venv-oldest
	$(PYTHON) tests/support/oldest.py >.venv-oldest/requirements.txt
	.venv-oldest/bin/pip install --quiet --disable-pip-version-check \
		--requirement .venv-oldest/requirements.txt --editable .
	@touch $@

# The pages' formatter, linter and type checker. Nothing that a user installs needs Node.js.
node_modules/installed: package.json
	npm install --no-package-lock --no-audit --no-fund --no-update-notifier --ignore-scripts
	@touch $@

schemas: .venv/installed
	$(BIN)/python -m demoreel.json_schemas

# Run this after changing a public name, a docstring or a command's help.
reference: .venv/installed-dev
	$(BIN)/python tests/support/reference.py

docs: .venv/installed-dev
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else \
		"demoreel needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(PIP) torch
	$(PIP) --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(PIP) --editable '.[dev]'
	@touch $@
