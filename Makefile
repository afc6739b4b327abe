# Every target makes the environment that it needs. Environments stay out of the plugin's folder.
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/terrain-smith
ENV := $(CACHE)/env
PEERS := $(CACHE)/peers
# Named by content, so that another checkout of the same list shares the environment.
READY := $(ENV)/.ready-$(firstword $(shell cksum environment.yml))
IN_ENV := $(CONDA) run $(if $(filter conda,$(notdir $(CONDA))),--no-capture-output) -p "$(ENV)"
HEADLESS := QT_QPA_PLATFORM=offscreen PYTHONPATH=tests $(IN_ENV)
SHIPPED := __init__.py plugin processing_algorithms

.PHONY: demo test check qgis package bench calibrate samples pictures

demo: $(READY)
	$(HEADLESS) python -m tools.demo build/demo

test: $(READY)
	$(HEADLESS) python -m pytest $(ARGS)

check: $(READY)
	$(IN_ENV) ruff check .
	$(IN_ENV) ruff format --check .
	rm -rf "$(CACHE)/typed" && mkdir -p "$(CACHE)/typed/terrain_smith"
	cp -R $(SHIPPED) "$(CACHE)/typed/terrain_smith"
	cd "$(CACHE)/typed" && $(IN_ENV) mypy --config-file "$(CURDIR)/pyproject.toml" -p terrain_smith
	$(IN_ENV) bandit -q -r $(SHIPPED)

qgis: $(READY)
	PYTHONPATH=tests $(IN_ENV) python -m tools.desktop "$(CACHE)/profile"

package:
	mkdir -p build
	git archive --prefix=terrain_smith/ --output=build/terrain_smith.zip HEAD

bench: $(READY) $(PEERS)/bin/grass
	PEERS="$(PEERS)" $(HEADLESS) python -m benchmarks $(ARGS)

calibrate samples pictures: $(READY)
	$(HEADLESS) python -m tools.$@ $(ARGS)

$(READY):
	@test -n "$(CONDA)" || { echo "Install micromamba, mamba or conda first."; exit 1; }
	rm -rf "$(ENV)"
	$(CONDA) env create --yes --quiet -p "$(ENV)" -f environment.yml
	touch "$@"

$(PEERS)/bin/grass:
	$(CONDA) create --yes --quiet -p "$(PEERS)" --override-channels -c conda-forge grass
