// Package api holds the OpenAPI description of the service.
package api

import (
	"embed"
	"io/fs"
	"maps"
	"sync"

	"sigs.k8s.io/yaml"
)

//go:embed *.yaml
var files embed.FS

// Document returns the description, in YAML: openapi.yaml with the paths and
// schemas of the files beside it.
var Document = sync.OnceValue(func() []byte {
	type document = map[string]any
	read := func(name string) (doc document) {
		content, _ := files.ReadFile(name)
		if err := yaml.Unmarshal(content, &doc); err != nil {
			panic(name + ": " + err.Error())
		}
		return doc
	}
	whole := read("openapi.yaml")
	names, _ := fs.Glob(files, "*.yaml")
	for _, name := range names {
		part := read(name)
		paths, _ := part["paths"].(document)
		for path, item := range paths {
			if known, ok := whole["paths"].(document)[path].(document); ok {
				maps.Copy(item.(document), known)
			}
			whole["paths"].(document)[path] = item
		}
		components, _ := part["components"].(document)
		for kind, entries := range components {
			maps.Copy(whole["components"].(document)[kind].(document), entries.(document))
		}
	}
	merged, _ := yaml.Marshal(whole)
	return merged
})
