# Every target first installs what it needs and the machine lacks.
SHELL := bash
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/neuron-store/tools
export PATH := $(TOOLS)/bin:$(PATH):$(or $(CARGO_HOME),$(HOME)/.cargo)/bin:$(TOOLS)/node_modules/.bin
export TOOLS

.PHONY: demo build install dist test test-agents test-container test-page test-tools test-vscode test-filesystems test-kernels test-install conformance soak fuzz bench

demo: build
	scripts/demo target/release/neuron-store

build:
	scripts/setup
	cargo build --locked --release

install: build
	scripts/stage target/release/neuron-store "$(or $(PREFIX),$(HOME)/.local)"

dist:
	scripts/setup dist
	scripts/portable build
	scripts/dist

test:
	scripts/setup test
	scripts/check

test-agents:
	scripts/setup test-agents
	scripts/test-agents $(ONLY)

test-container:
	scripts/setup $(if $(filter agents,$(ONLY)),test-agents,test)
	scripts/test-container $(ONLY)

test-page:
	scripts/setup test-page
	scripts/test-page $(ONLY)

test-tools:
	scripts/setup test-tools
	scripts/test-tools $(ONLY)

test-vscode:
	scripts/setup test-vscode
	scripts/test-vscode $(ONLY)

test-filesystems:
	scripts/setup test-filesystems
	scripts/test-filesystems $(ONLY)

test-kernels:
	scripts/setup test-kernels
	$(if $(filter conformance,$(ONLY)),scripts/setup conformance)
	scripts/test-kernels $(ONLY)

test-install: dist
	scripts/setup test-install
	scripts/test-install $(ONLY)

soak: build
	NEURON_STORE_BIN=$(CURDIR)/target/release/neuron-store SOAK_MINUTES=$(or $(MINUTES),20) \
		cargo test --locked --workspace --test end_to_end -- soak:: --nocapture

fuzz:
	scripts/setup
	scripts/fuzz $(ONLY)

conformance: build
	scripts/setup conformance
	scripts/as-user scripts/conformance target/release/neuron-store

bench:
	scripts/setup bench
	cargo bench --locked --package neuron-store --bench peers -- $(ONLY)
