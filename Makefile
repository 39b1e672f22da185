PYTHONS := python3.11 python3.12 python3.13 python3
IS_SUPPORTED := -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' 2>/dev/null
PYTHON ?= $(or $(shell for x in $(PYTHONS); do $$x $(IS_SUPPORTED) && echo $$x && break; done),\
	$(error Found no Python 3.11 to 3.13. Install one, or name it: make PYTHON=/path/to/python))
BIN := .venv/bin
INSTALLED := .venv/installed
STYLES := neutral positive negative romantic humorous
MODEL := senti_attend
# oneDNN is off by default on processors without VNNI, where it also trains faster.
PYTHON_TO_TRAIN := TF_ENABLE_ONEDNN_OPTS=1 $(BIN)/python
PRESET := keras_stylecap/presets/$(MODEL)
GROUNDED := $(filter %_grounded,$(MODEL))
HELD_OUT := --config scripts/configs/results.yaml
UPDATE := --update docs/results.md --update docs/paper-checks.md --update docs/speed.md
REPORT := $(HELD_OUT) --model $(MODEL) --keep runs/report \
	$(UPDATE) --update README.md --update $(PRESET)/README.md
# Files go in name order: by number of tests, the few long ones would run last, on one core.
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: text-vectors int8-statistics install demo test test-slow test-all preset detector results benchmarks all-results

install: $(INSTALLED)

$(INSTALLED): setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[test]'
	touch $@

demo: $(INSTALLED)
	@$(BIN)/stylecap caption --model $(MODEL) $(STYLES:%=--style %) -- "$${PHOTO:-docs/flower.jpg}"

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(PYTEST) -m 'not slow'

test-slow: $(INSTALLED)
	$(PYTEST) -m slow

test-all: test test-slow

# Each step resumes, so rerun this after an interruption.
preset: $(INSTALLED) $(if $(GROUNDED),detector)
	$(PYTHON_TO_TRAIN) scripts/train_$(MODEL:_grounded=).py --config scripts/configs/$(MODEL).yaml
	cd runs/$(MODEL)/best && cp *.json vocabulary.txt *.safetensors $(CURDIR)/$(PRESET)
	$(MAKE) results

# After a change to text/concepts.tsv.
text-vectors: $(INSTALLED)
	$(PYTHON_TO_TRAIN) scripts/build_text_vectors.py --config scripts/configs/senti_attend.yaml

int8-statistics: $(INSTALLED)
	$(BIN)/python scripts/build_int8_statistics.py --config scripts/configs/senti_attend.yaml

detector: $(INSTALLED)
	$(PYTHON_TO_TRAIN) scripts/train_detector.py --config scripts/configs/detector.yaml

# Every measured table of docs/. It takes hours, and the timings need an idle machine.
all-results: $(INSTALLED)
	for model in senti_attend style_seqcvae style_seqcvae_grounded; do \
		$(MAKE) results MODEL=$$model || exit; \
	done
	$(BIN)/python scripts/report_metrics.py $(HELD_OUT) --keep runs/report $(UPDATE)
	$(BIN)/python scripts/report_precision.py $(HELD_OUT) $(UPDATE)
	$(PYTHON_TO_TRAIN) scripts/report_ablations.py $(UPDATE)
	$(PYTHON_TO_TRAIN) scripts/report_finetune.py $(UPDATE)
	$(MAKE) benchmarks

benchmarks: $(INSTALLED)
	$(BIN)/pip install --quiet -c constraints.txt -e '.[benchmark]'
	$(BIN)/python scripts/benchmark.py $(UPDATE)
	$(BIN)/python scripts/benchmark_command.py $(UPDATE)
	$(BIN)/python scripts/benchmark_growth.py $(UPDATE)
	$(BIN)/python scripts/benchmark_serving.py $(HELD_OUT) $(UPDATE)

results: $(INSTALLED)
ifeq ($(GROUNDED),)
	$(BIN)/python scripts/report_results.py $(REPORT) --plot docs/diversity.png
else
	$(BIN)/python scripts/report_grounded.py $(REPORT)
endif
