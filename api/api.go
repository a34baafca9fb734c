// Package api holds the OpenAPI description of the service.
package api

import _ "embed" // for the description

//go:embed openapi.yaml
var document []byte

// Document returns the description, in YAML. Callers must not change it.
func Document() []byte { return document }
