# Shared by every service, in the shape that spinnaker-kustomize gives it.
spring.config.import: optional:file:/opt/spinnaker/config/*/

global:
  spinnaker:
    timezone: Etc/UTC

services:
  clouddriver:
    enabled: true
    baseUrl: http://clouddriver:7002
  fiat:
    enabled: false
    baseUrl: http://fiat:7003
  front50:
    enabled: true
    baseUrl: http://front50:8080
  gate:
    enabled: true
    baseUrl: ${GATE_ADDRESS}
  redis:
    enabled: true
    baseUrl: redis://redis:6379
