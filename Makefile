PYTHON ?= python3.11
BIN := .venv/bin
INSTALLED := .venv/installed
STYLES := neutral positive negative romantic humorous
DATA ?= $(STYLECAP_DATA)
CONFIG := scripts/configs/senti_attend
PRESET := keras_stylecap/presets/senti_attend

.PHONY: install demo test preset results

install: $(INSTALLED)

$(INSTALLED): setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[test]'
	touch $@

# The default photo is one that scikit-learn ships.
demo: $(INSTALLED)
	@$(BIN)/stylecap caption $(STYLES:%=--style %) -- \
		"$${PHOTO:-$$(echo .venv/lib/python*/site-packages/sklearn/datasets/images/china.jpg)}"

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest
