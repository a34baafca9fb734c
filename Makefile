# Each target installs what it needs into .tools/bin; see .ci/tools.
SHELL := bash
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# The linter caches findings with their paths, so checkouts must not share its cache.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache

# A release is a clean checkout of a tag such as v1.2.3.
VERSION := $(shell git diff --quiet HEAD 2>/dev/null && git describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null)
COMMIT  := $(shell git rev-parse HEAD 2>/dev/null)
INFO    := github.com/clouddriver/clouddriver/internal/buildinfo
LDFLAGS := -s -w -X $(INFO).version=$(VERSION) -X $(INFO).commit=$(COMMIT)
CLUSTER := etcd kube-apiserver kube-controller-manager
TESTBED := go run ./internal/testing/runbed --

.PHONY: help build run demo tools test race lint chaos bench release dist

help: ## List the targets; most pass ARGS on
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  %-8s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/clouddriver
	go build -ldflags '$(LDFLAGS)' -o bin/clouddriver ./cmd/clouddriver

run: build ## Serve the contexts of your own kubeconfig
	bin/clouddriver serve --log-format text $(ARGS)

demo: build ## Deploy to two throw-away clusters; ARGS=--stay keeps them up, ARGS=--empty only starts them
	@.ci/tools $(CLUSTER)
	@go run ./internal/testing/demo --binary bin/clouddriver $(ARGS)

tools: ## Install the programs that the tests need
	@.ci/tools $(CLUSTER) mysqld helm rclone docker-registry chromium kubectl curl jq openssl

test: tools ## Run the tests, on two shared control planes and MySQL
	$(TESTBED) go test -vet=off -parallel 4 $(or $(ARGS),./...)

SLOW_INDEX_TESTS := ARestoredCluster|Observer|DatabaseOutageAre|ReplicasShareTheAcc|Flapping|AForbiddenKindComes|WasNeverRead|EmptiedTables|OddAndHuge|ADeletedNamespaceLeaves|InMidRollout|IsInTheIndex|OwnIndexInMemory|AreOwnedUpTo

# Optimising every dependency a second time would take longer than the tests do.
# The tests left out are slow, and overlap no tasks.
race: ## Run the tests of the executor, the task queue, the caches and the index under the race detector
	@.ci/tools $(CLUSTER) mysqld
	$(TESTBED) go test -race -vet=off -gcflags='all=-N -l -dwarf=false' \
		-skip 'TestNoFailedRead|Webhook|ANamespaceThatIsGoing|LiveCountStays|AfterARestore|OutlivesARestored|$(SLOW_INDEX_TESTS)' \
		./internal/testing/e2e/core ./internal/task ./internal/read/cache ./internal/testing/e2e/index

lint: ## Run golangci-lint, go vet and go build
	@.ci/tools golangci-lint
	golangci-lint run
	go vet ./...
	go build ./...

chaos: build ## Run 2,000 operations while replicas, MySQL and API servers fail
	@.ci/tools $(CLUSTER) mysqld
	go run ./internal/testing/chaos --binary bin/clouddriver --operations 2000 $(ARGS)

bench: release ## Measure speed and memory; see docs/performance.md
	@.ci/tools $(CLUSTER) mysqld
	go run ./internal/testing/bench --binary bin/clouddriver $(ARGS)

OUT := bin/clouddriver
release: ## Build a static binary at OUT, for GOOS and GOARCH
	CGO_ENABLED=0 go build -trimpath -tags nomsgpack -ldflags '$(LDFLAGS)' -o $(OUT) ./cmd/clouddriver

dist: ## Put the archives, the chart and their checksums in dist/
	@.ci/tools helm
	.ci/dist $(VERSION)
