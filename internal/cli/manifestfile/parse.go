package manifestfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/clouddriver/clouddriver/internal/textfile"
)

// parseYAML returns the top node of each document.
func parseYAML(name string, text []byte) ([]*yaml.Node, error) {
	tops, err := decodeYAML(text)
	if err == nil {
		return tops, nil
	}
	problem := errorPrefix.ReplaceAllString(err.Error(), "")
	if strings.HasPrefix(problem, "unknown anchor") {
		// The name may be a password that starts with a star.
		problem = "an alias names no anchor; put text that starts with * in quotes"
	}
	return nil, fmt.Errorf("%s:%d: %s%s", name, faultyLine(text, err), problem, textfile.LikelyCause(text))
}

var errorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

func decodeYAML(text []byte) (tops []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return tops, nil
		} else if err != nil {
			return nil, err
		}
		tops = append(tops, document.Content[0])
	}
}

// faultyLine finds the first line after which the text fails as the whole does.
// The parser's own line may be missing, one short, or where the block began.
func faultyLine(text []byte, fault error) int {
	ends := []int{0}
	for line := range bytes.Lines(text) {
		ends = append(ends, ends[len(ends)-1]+len(line))
	}
	return sort.Search(len(ends)-1, func(lines int) bool {
		_, err := decodeYAML(text[:ends[lines]])
		return err != nil && err.Error() == fault.Error()
	})
}

// parseJSON returns each of a run of JSON values as the nodes that YAML has for it.
func parseJSON(name string, text []byte) (tops []*yaml.Node, err error) {
	// Checking first bounds the depth, and places an error exactly.
	for checker := json.NewDecoder(bytes.NewReader(text)); ; {
		start := int(checker.InputOffset())
		err := checker.Decode(new(json.RawMessage))
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			end := len(text)
			if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text[start:], new(json.RawMessage))); ok {
				end = start + int(syntax.Offset)
			}
			return nil, fmt.Errorf("%s:%d: this is not valid JSON: %w", name, textfile.LineAt(text, max(0, end-1)), err)
		}
	}
	p := &jsonParser{decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1}
	p.decoder.UseNumber()
	for p.decoder.More() {
		top, err := p.node()
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, p.line, err)
		}
		tops = append(tops, top)
	}
	return tops, nil
}

type jsonParser struct {
	decoder *json.Decoder
	text    []byte
	// line is that of the byte at offset.
	line   int
	offset int64
}

func (p *jsonParser) node() (*yaml.Node, error) {
	token, err := p.decoder.Token()
	if err != nil {
		return nil, err
	}
	p.line += bytes.Count(p.text[p.offset:p.decoder.InputOffset()], []byte("\n"))
	p.offset = p.decoder.InputOffset()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line}
	switch token := token.(type) {
	case json.Delim:
		if node.Kind = yaml.SequenceNode; token == '{' {
			node.Kind = yaml.MappingNode
		}
		for p.decoder.More() {
			child, err := p.node()
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = p.decoder.Token()
	case string:
		node.Style, node.Value = yaml.DoubleQuotedStyle, token
	case nil:
		node.Value = "null"
	default:
		node.Value = fmt.Sprint(token)
	}
	return node, err
}
