PYTHON ?= python3.11
BIN := .venv/bin
INSTALLED := .venv/installed
STYLES := neutral positive negative romantic humorous
MODEL := senti_attend
# oneDNN is off by default on AMD processors, where it also trains faster.
PYTHON_TO_TRAIN := TF_ENABLE_ONEDNN_OPTS=1 $(BIN)/python
PRESET := keras_stylecap/presets/$(MODEL)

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
	$(PYTHON_TO_TRAIN) scripts/train_$(MODEL).py --config scripts/configs/$(MODEL).yaml
	cd runs/$(MODEL)/best && cp config.json vocabulary.txt weights.safetensors $(CURDIR)/$(PRESET)
	$(MAKE) results

# Grounding is measured against senti_attend's recipe under the paper's random rule.
results: $(INSTALLED)
	mkdir -p runs
	sed 's/rule: photo/rule: random/' scripts/configs/senti_attend.yaml > runs/random_rule.yaml
	$(PYTHON_TO_TRAIN) scripts/train_senti_attend.py --config runs/random_rule.yaml
	$(BIN)/python scripts/report_results.py --config scripts/configs/results.yaml \
		--model $(MODEL) --baseline runs/random_rule/best --keep runs/report \
		--plot docs/diversity.png \
		--update docs/results.md --update README.md --update $(PRESET)/README.md
