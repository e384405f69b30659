.PHONY: build demo test test-clients test-faults test-fuzz test-threads test-reliability format-samples \
	check-api api-baseline bench bench-server lint test-lint test-lmdb-1 test-first-release dependencies \
	cluster test-cluster bench-cluster chat install package docs test-install test-first-release-checks fuzz

PREFIX ?= /usr/local

# A test or a demo must not join the cluster that a shell is set up for.
unexport ZONELOG_POSTGRES ZONELOG_OBJECTS ZONELOG_OBJECTS_ENDPOINT

build: dependencies
	swift build -c release --product zonelog $(SWIFT_FLAGS)

# It builds nothing, so that it can run under sudo.
install:
	@test -x .build/release/zonelog || { echo "Run make build first." >&2; exit 1; }
	@.ci/install-tool "$(DESTDIR)$(PREFIX)"

# A .deb in .build/package, with Swift's libraries in it.
package: build
	@.ci/install-packages bin/dpkg-shlibdeps:dpkg-dev:dpkg
	@.ci/package

# The API reference, in .build/docs. It fails on a broken link there, or in the manual.
docs: dependencies
	@.ci/install-packages bin/python3:python3:python
	.ci/docs

demo: build
	.build/release/zonelog demo $(ARGS)

# Two users' devices in one terminal, on a server of their own.
chat: build
	swift build --package-path docs/chat --scratch-path .build/chat
	@docs/chat/run .build/release/zonelog .build/chat/debug/Chat

# PostgreSQL, an S3 server and three nodes on loopback, until Ctrl-C.
cluster: build
	@.ci/install-cluster
	@ZONELOG=.build/release/zonelog exec python3 Tests/Cluster/demo.py $(ARGS)

# ZONELOG_SEEDS=full runs the simulations on as many seeds as CI does.
test: dependencies
	@.ci/install-packages bin/python3:python3:python
	swift test $(ARGS)

# The storage and upkeep tests on LMDB 1.0, on Linux. The two versions have the same calls and structures, so the
# usual build loads the other library. Only the module that calls LMDB is compiled against the other header.
# MALLOC_PERTURB_ makes a cursor that outlives its transaction crash, as 1.0 allows none.
LMDB_TESTS = LMDBVersion|Opening|Fault|MetaPage|DamagedBlock|WriteBuffer|WriteLock|Upkeep|Export|Debugging|Migration|Sample[A-Za-z]+
test-lmdb-1: dependencies
	@.ci/install-lmdb-1
	swift build --target ZoneLogStorage --scratch-path .build/lmdb-1/swift -Xswiftc -warnings-as-errors \
		-Xcc -I$(CURDIR)/.build/lmdb-1/source
	swift build --build-tests
	ZONELOG_LMDB=1.0 LD_LIBRARY_PATH=$(CURDIR)/.build/lmdb-1/lib MALLOC_PERTURB_=165 \
		swift test --skip-build $(or $(ARGS),--filter '($(LMDB_TESTS))Tests')

# The first release's replica against this server, and this replica against its server. It needs the git history.
test-first-release: dependencies
	Tests/Compatibility/first-release/build .build/first-release
	ZONELOG_FIRST_RELEASE=$(CURDIR)/.build/first-release/.build/debug swift test --filter FirstReleaseTests

# The first release's own examples and client tests, unchanged, against this build. It needs the git history.
test-first-release-checks: build
	@.ci/install-clients
	Tests/Compatibility/first-release/run-its-checks

# What install and package leave, on Debian. With the toolchain hidden too, if this is root.
test-install: package
	@.ci/install-packages bin/python3:python3:python bin/groff:groff-base:groff bin/zsh:zsh:zsh bin/fish:fish:fish
	python3 -m unittest discover -s Tests/Install

# pyicloud and Chromium against `zonelog serve`.
test-clients: build
	@.ci/install-clients
	ZONELOG=.build/release/zonelog .build/clients/bin/python -m unittest discover -s Tests/Clients $(ARGS)

# Power cuts, kills, failed writes and flipped bits, on Linux. FAULTS=full runs them at full size.
test-faults: build
	@.ci/install-packages bin/python3:python3:python
	swift build -c release --product zonelog-test-device $(SWIFT_FLAGS)
	$(CC) -O2 -Wall -Werror -shared -fPIC -o .build/fault-shim.so Tests/Faults/shim.c
	ZONELOG=.build/release/zonelog FAULT_SHIM=.build/fault-shim.so PYTHONPATH=Tests/Clients \
		python3 -m unittest discover -s Tests/Faults $(ARGS)

# Nodes on PostgreSQL and an S3 server, on Linux. FAULTS=full runs every fault, and ZONELOG_SEED picks their order.
test-cluster: build
	@.ci/install-cluster --failover
	@.ci/install-clients
	ZONELOG=.build/release/zonelog python3 -m unittest discover -s Tests/Cluster $(ARGS)

BUILD_FUZZER = swift build --traits Fuzzing --scratch-path .build/fuzz --product zonelog-fuzz \
	-Xswiftc -sanitize=fuzzer,address -Xswiftc -use-ld=lld

# A few inputs for each parser, in the build that is quickest to make.
test-fuzz: dependencies
	$(BUILD_FUZZER)
	Tests/Fuzz/run .build/fuzz/debug/zonelog-fuzz .build/fuzz/quick $(or $(ARGS),-seed=1 -runs=1000)

# Five minutes for each parser, optimised, and then the lines that each reached. It goes on from its last corpora.
fuzz: dependencies
	$(BUILD_FUZZER) -c release -Xswiftc -enable-testing --enable-code-coverage
	Tests/Fuzz/run .build/fuzz/release/zonelog-fuzz .build/fuzz/corpora $(or $(ARGS),-max_total_time=300)
	Tests/Fuzz/coverage .build/fuzz/release/zonelog-fuzz .build/fuzz/corpora

test-threads: dependencies
	swift test --sanitize thread --scratch-path .build/threads --filter 'ConcurrencyTests|WatchTests|ServerTests|ReplicaTests'

test-reliability:
	FAULTS=full $(MAKE) test-faults
	ZONELOG_SEEDS=5 $(MAKE) test-threads
	$(MAKE) fuzz

# Writes Tests/Compatibility/format-N for the present format, which must not exist. Once a release has the format, its samples stay as they are.
format-samples: dependencies
	ZONELOG_WRITE_SAMPLES=1 swift test --filter SampleGenerator

# Fails if a change would stop a program that uses the public API from compiling.
check-api: dependencies
	@.ci/install-packages bin/python3:python3:python
	.ci/check-api

# Makes the present API the one that check-api guards. After a release, its diff should only add.
api-baseline: dependencies
	@.ci/install-packages bin/python3:python3:python
	.ci/check-api --write

bench-server: build
	@.ci/install-packages bin/python3:python3:python bin/redis-server:redis-server:redis
	@ZONELOG=.build/release/zonelog python3 Benchmarks/server/bench.py $(ARGS)

# ARGS=--tiny only checks the answers.
bench-cluster: build
	@.ci/install-cluster --failover
	@ZONELOG=.build/release/zonelog PYTHONPATH=. python3 Benchmarks/server/cluster.py $(ARGS)

# Built apart, since its trait would make the other targets rebuild.
bench: dependencies
	@.ci/install-packages rocksdb:librocksdb-dev:rocksdb
	@swift build -c release --traits Benchmarks --scratch-path .build/bench --product zonelog-bench $(SWIFT_FLAGS) >&2
	@.build/bench/release/zonelog-bench $(ARGS)

lint:
	swift format lint --strict --recursive --parallel Package.swift Sources Tests Benchmarks docs/chat
	@.ci/install-packages bin/python3:python3:python
	.ci/lint-scripts

# Checks that each linter of scripts can fail.
test-lint:
	@.ci/install-packages bin/python3:python3:python
	python3 -m unittest discover -s Tests/Lint

# Each is a name for pkg-config, then for apt, then for Homebrew.
dependencies:
	@.ci/install-packages lmdb:liblmdb-dev:lmdb libmicrohttpd:libmicrohttpd-dev:libmicrohttpd gnutls:libgnutls28-dev:gnutls \
		libcurl:libcurl4-openssl-dev:curl libpq:libpq-dev:libpq sqlite3:libsqlite3-dev:sqlite
