apiVersion: v2
name: clouddriver
description: Spinnaker's Clouddriver for Kubernetes, in one binary
type: application
kubeVersion: ">=1.30.0-0"
# `make dist` replaces both with the release's tag.
version: 0.0.0-untagged
appVersion: untagged
