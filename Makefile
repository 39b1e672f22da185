PYTHON ?= python3.11
BIN := .venv/bin
INSTALLED := .venv/installed
STYLES := neutral positive negative romantic humorous
MODEL ?= senti_attend
CONFIG := scripts/configs/$(MODEL).yaml
# oneDNN is off by default on AMD processors, where it also trains faster.
TRAIN := TF_ENABLE_ONEDNN_OPTS=1 $(BIN)/python scripts/train_$(MODEL).py
PRESET := keras_stylecap/presets/$(MODEL)
REPORT := $(BIN)/python scripts/report_results.py --config scripts/configs/results.yaml \
	--model $(MODEL) --keep runs/report \
	--update docs/results.md --update README.md --update $(PRESET)/README.md

.PHONY: install demo test preset results

install: $(INSTALLED)

$(INSTALLED): setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[test]'
	touch $@

# The default photo is one that scikit-learn ships.
demo: $(INSTALLED)
	@$(BIN)/stylecap caption --model $(MODEL) $(STYLES:%=--style %) -- \
		"$${PHOTO:-$$(echo .venv/lib/python*/site-packages/sklearn/datasets/images/flower.jpg)}"

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

# Each step resumes, so rerun this after an interruption.
preset: $(INSTALLED)
	$(TRAIN) --config $(CONFIG)
	cd runs/$(MODEL)/best && cp config.json vocabulary.txt weights.safetensors $(CURDIR)/$(PRESET)
	$(MAKE) results

ifeq ($(MODEL),senti_attend)
# Grounding is measured against the preset's own recipe under the paper's random rule.
results: $(INSTALLED)
	mkdir -p runs
	sed 's/rule: photo/rule: random/' $(CONFIG) > runs/random_rule.yaml
	$(TRAIN) --config runs/random_rule.yaml
	$(REPORT) --baseline runs/random_rule/best
else
results: $(INSTALLED)
	$(REPORT) --plot docs/diversity.png
endif
