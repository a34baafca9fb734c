package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/clouddriver/clouddriver/internal/textfile"
)

func parseYAML(name string, text []byte, limits Limits) ([]*yaml.Node, error) {
	if err := textfile.CheckLineEnds(name, text); err != nil && !limits.Lenient {
		return nil, err
	}
	tops, err := decodeYAML(text)
	if err == nil {
		return tops, nil
	}
	parts := parserError.FindStringSubmatch(err.Error())
	line, problem := parts[1], parts[2]
	if strings.HasPrefix(problem, "unknown anchor") {
		// The name may be a password that starts with a star.
		problem = "an alias names no anchor; put text that starts with * in quotes"
	}
	if len(text) <= maxSearchedBytes {
		line = fmt.Sprint(faultyLine(text, err))
	}
	return nil, fmt.Errorf("%s: %s%s", strings.TrimSuffix(name+":"+line, ":"), problem, LikelyCause(text))
}

var parserError = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?(.*)`)

func decodeYAML(text []byte) (tops []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return tops, nil
		}
		if err != nil {
			return nil, err
		}
		tops = append(tops, document.Content[0])
	}
}

// maxSearchedBytes keeps a refusal quick, since faultyLine parses the text many times.
const maxSearchedBytes = 512 << 10

var lineEnd = regexp.MustCompile(`\r\n?|\n`)

// faultyLine finds the first line after which the text fails as the whole does.
// The parser's own line may be missing, one short, or where the block began.
func faultyLine(text []byte, fault error) int {
	ends := lineEnd.FindAllIndex(text, -1)
	return 1 + sort.Search(len(ends), func(i int) bool {
		_, err := decodeYAML(text[:ends[i][1]])
		return err != nil && err.Error() == fault.Error()
	})
}

// Text pasted from a page or a chat has faults that the parser does not name.
var pasteFaults = []struct {
	pattern *regexp.Regexp
	name    string
}{
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence"},
	{regexp.MustCompile(`(?m)^ *// `), "is a comment that starts with //, where YAML needs #"},
	{regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`), "is indented with a tab, where YAML needs spaces"},
	{regexp.MustCompile(`(?m)^[^#\n]*\x{A0}`), "has a no-break space"},
}

// LikelyCause returns a remark to append to an error about text that makes no sense, or nothing.
func LikelyCause(text []byte) string {
	for _, fault := range pasteFaults {
		if at := fault.pattern.FindIndex(text); at != nil {
			return fmt.Sprintf(" (line %d %s)", textfile.LineAt(text, at[0]), fault.name)
		}
	}
	return ""
}

// parseJSON returns each of a run of JSON values as the nodes that YAML has for it.
func parseJSON(name string, text []byte) (tops []*yaml.Node, err error) {
	// Repeated keys are judged as YAML's are.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
	p := jsonParser{decoder: decoder, text: text, line: 1}
	for {
		top, err := p.node()
		if errors.Is(err, io.EOF) {
			return tops, nil
		}
		if err != nil {
			return nil, jsonError(name, text, err)
		}
		tops = append(tops, top)
	}
}

func jsonError(name string, text []byte, err error) error {
	at, problem := len(text), "it ends too soon"
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && !errors.Is(err, io.ErrUnexpectedEOF) {
		at, problem = int(syntax.ByteOffset), syntax.Err.Error()
	}
	if bytes.HasPrefix(text[at:], []byte(`\`)) {
		// Here the decoder would quote more than one character.
		problem = "an escape is invalid, or is half of a surrogate pair"
	}
	return fmt.Errorf("%s:%d: this is not valid JSON: %s", name, textfile.LineAt(text, at), problem)
}

type jsonParser struct {
	decoder *jsontext.Decoder
	text    []byte
	// line is that of the byte at offset.
	line   int
	offset int64
}

func (p *jsonParser) node() (*yaml.Node, error) {
	token, err := p.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	read := p.text[p.offset:p.decoder.InputOffset()]
	p.line += textfile.LineAt(read, len(read)) - 1
	p.offset += int64(len(read))
	y, end := &yaml.Node{Line: p.line}, jsontext.Kind(']')
	switch token.Kind() {
	case '"':
		return quoted(token.String(), p.line), nil
	case '{':
		y.Kind, end = yaml.MappingNode, '}'
	case '[':
		y.Kind = yaml.SequenceNode
	default:
		y.Kind, y.Value = yaml.ScalarNode, token.String()
		return y, nil
	}
	for p.decoder.PeekKind() != end {
		child, err := p.node()
		if err != nil {
			return nil, err
		}
		y.Content = append(y.Content, child)
	}
	_, err = p.decoder.ReadToken()
	return y, err
}
