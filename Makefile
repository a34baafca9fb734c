# Each target installs what it needs into .tools/bin; see .ci/tools.
SHELL := bash
export CGO_ENABLED := 0
export PATH := $(CURDIR)/.tools/bin:$(PATH)

MODULE  := github.com/clouddriver/clouddriver
VERSION := $(shell git diff --quiet HEAD 2>/dev/null && git describe --tags --exact-match --match 'v*' 2>/dev/null)
COMMIT  := $(shell git rev-parse HEAD 2>/dev/null)
LDFLAGS := -s -w -X $(MODULE)/internal/buildinfo.version=$(VERSION) -X $(MODULE)/internal/buildinfo.commit=$(COMMIT)
CLUSTER := etcd kube-apiserver kube-controller-manager

.PHONY: build run demo test lint

build: ## Build bin/clouddriver
	go build -ldflags '$(LDFLAGS)' -o bin/clouddriver ./cmd/clouddriver

run: build ## Serve the contexts of your own kubeconfig
	bin/clouddriver serve --log-format text $(ARGS)

demo: build ## Deploy to two throw-away clusters; ARGS=--stay keeps them up
	@.ci/tools $(CLUSTER)
	@go run ./internal/cmd/demo --binary bin/clouddriver $(ARGS)

test: ## Run the tests, on two shared control planes and MySQL
	@.ci/tools $(CLUSTER) mysqld
	go run ./internal/cmd/testbed -- go test $(or $(ARGS),./...)

lint: ## Run golangci-lint, go vet and go build
	@.ci/tools golangci-lint
	golangci-lint run
	go vet ./...
	go build ./...
