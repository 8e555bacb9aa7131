# Every target first installs what it needs and the machine lacks.
SHELL := bash
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/neuron-store/tools
export PATH := $(TOOLS)/bin:$(PATH):$(or $(CARGO_HOME),$(HOME)/.cargo)/bin:$(TOOLS)/node_modules/.bin
export TOOLS

.PHONY: demo build install test test-agents conformance bench

demo: build
	scripts/demo target/release/neuron-store

build:
	scripts/setup
	cargo build --locked --release

install: build
	install -D target/release/neuron-store $(or $(PREFIX),$(HOME)/.local)/bin/neuron-store

test:
	scripts/setup test
	scripts/check

test-agents:
	scripts/setup test-agents
	scripts/test-agents $(ONLY)

conformance: build
	scripts/setup conformance
	scripts/as-user scripts/conformance target/release/neuron-store

bench:
	scripts/setup bench
	cargo bench --locked --package neuron-store --bench peers -- $(ONLY)
