package manifestfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/clouddriver/clouddriver/internal/textfile"
)

// parseYAML returns the top node of each document.
func parseYAML(name string, text []byte) (tops []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return tops, nil
		} else if err != nil {
			line, problem := locate(text, err)
			return nil, fmt.Errorf("%s:%d: %s%s", name, line, problem, textfile.LikelyCause(text))
		}
		tops = append(tops, document.Content[0])
	}
}

var (
	withLine      = regexp.MustCompile(`^line (\d+): (.*)`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
	control       = regexp.MustCompile(`[\x00-\x08\x0B\x0C\x0E-\x1F\x7F-\x84\x86-\x9F\x{FFFE}\x{FFFF}]`)
)

// locate finds the line of a syntax error, which the parser does not always give.
func locate(text []byte, err error) (line int, problem string) {
	problem = strings.TrimPrefix(err.Error(), "yaml: ")
	if anchor := unknownAnchor.FindStringSubmatch(problem); anchor != nil {
		return textfile.LineAt(text, max(0, bytes.Index(text, []byte("*"+anchor[1])))), "an alias names no anchor; put text that starts with * in quotes"
	}
	if parts := withLine.FindStringSubmatch(problem); parts != nil {
		line, _ = strconv.Atoi(parts[1])
		return line, parts[2]
	}
	if at := control.FindIndex(text); at != nil {
		return textfile.LineAt(text, at[0]), "this line holds a control character"
	}
	return 1, problem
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
