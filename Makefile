.PHONY: build demo test lint dependencies

build: dependencies
	swift build -c release --product zonelog

demo: build
	.build/release/zonelog demo $(ARGS)

test: dependencies
	swift test $(ARGS)

lint:
	swift format lint --strict --recursive --parallel Package.swift Sources Tests

# Each is a name for pkg-config, then for apt, then for Homebrew.
dependencies:
	@.ci/install-packages lmdb:liblmdb-dev:lmdb
