// Package manifestfile reads Kubernetes manifests from YAML and JSON files.
//
// Values mean what they do to kubectl. Where kubectl would lose or change what
// was written, the answer is an error with the file and the line. No error
// quotes a value, since it may be a Secret's.
package manifestfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/clouddriver/clouddriver/internal/textfile"
	"github.com/clouddriver/clouddriver/internal/yamlfile"
)

// Bounds on one file. Its size is the service's default limit on a request.
const (
	maxFileBytes = 64 << 20
	maxValues    = 4_000_000
	maxDepth     = 200
)

// Document is one object.
type Document struct {
	// Origin is where it starts: "app.yaml:12".
	Origin  string
	Content map[string]any
}

// Load reads files, folders and, for "-", stdin, in the order given. It fails if
// a path yields no object, because that is how a failed generator's output looks.
func Load(paths []string, recursive bool, stdin io.Reader) (documents []Document, err error) {
	for _, path := range paths {
		found, err := load(path, recursive, stdin)
		if err != nil {
			return nil, err
		}
		documents = append(documents, found...)
	}
	return documents, nil
}

func load(path string, recursive bool, stdin io.Reader) (documents []Document, err error) {
	hint := ""
	switch {
	case path == "-":
		path = "stdin"
		documents, err = read(path, stdin)
	case isFolder(path):
		documents, err = readFolder(path, recursive)
		if !recursive {
			hint = " (subfolders are read only with --recursive)"
		}
	default:
		documents, err = readFile(path)
	}
	if err == nil && len(documents) == 0 {
		err = fmt.Errorf("%s holds no manifest%s", path, hint)
	}
	return documents, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func readFolder(path string, recursive bool) (documents []Document, err error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		var found []Document
		switch name := entry.Name(); {
		case strings.HasPrefix(name, "."):
			// Editors, macOS and mounted volumes keep copies under such names.
		case entry.IsDir():
			if recursive {
				found, err = readFolder(filepath.Join(path, name), true)
			}
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			found, err = readFile(filepath.Join(path, name))
		}
		if err != nil {
			return nil, err
		}
		documents = append(documents, found...)
	}
	return documents, nil
}

func readFile(path string) (documents []Document, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	return read(path, file)
}

func read(name string, r io.Reader) (documents []Document, err error) {
	text, err := textfile.Read(name, r, maxFileBytes)
	if err != nil {
		return nil, err
	}
	parse := yamlfile.Parse
	if strings.EqualFold(filepath.Ext(name), ".json") {
		parse = yamlfile.ParseJSON
	}
	tops, err := parse(name, text, yamlfile.Limits{Values: maxValues, Bytes: maxFileBytes, StrictMerges: true})
	if err != nil {
		return nil, err
	}
	c := converter{file: name}
	for _, top := range tops {
		for _, node := range objectsIn(top) {
			value, err := c.value(node, nil)
			if err != nil {
				return nil, err
			}
			content, isObject := value.(map[string]any)
			switch kind, _ := content["kind"].(string); {
			case value == nil, isObject && len(content) == 0:
				// What Helm makes of a disabled template.
			case kind == "":
				return nil, c.fail(node, "this is not a Kubernetes object: it has no kind%s", yamlfile.LikelyCause(text))
			default:
				documents = append(documents, Document{fmt.Sprintf("%s:%d", name, node.Line), content})
			}
		}
	}
	return documents, nil
}

// objectsIn opens an array or a List, so that each item has a line of its own.
// The service would open a List too, as it does any other kind of list.
func objectsIn(top *yaml.Node) []*yaml.Node {
	if top.Kind == yaml.SequenceNode {
		return top.Content
	}
	kind, items := yamlfile.Lookup(top, "kind"), yamlfile.Lookup(top, "items")
	if kind != nil && kind.Value == "List" && items != nil && items.Kind == yaml.SequenceNode {
		return items.Content
	}
	return []*yaml.Node{top}
}
