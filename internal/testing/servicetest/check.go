package servicetest

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/clouddriver/clouddriver/internal/poll"
)

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal reports a difference. Nil and empty collections are equal.
func Equal(t testing.TB, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// Contains reports each part that text lacks.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.2000s", part, text)
		}
	}
}

// Eventually waits for something that a controller or a worker is to do. Its
// limit only ends a test that would hang.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	// A test's own context has ended by the time that its clean-ups run.
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	pauses := poll.Backoff{First: 10 * time.Millisecond, Longest: 250 * time.Millisecond}
	if poll.Until(ctx, pauses, func() (bool, error) { return done(), nil }) != nil {
		t.Fatalf("gave up waiting for %s", what)
	}
}

// Parse reads YAML documents, and skips empty ones.
func Parse(t testing.TB, yaml string) []Fields {
	t.Helper()
	documents, reader := []Fields{}, utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(yaml)))
	for {
		text, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents
		}
		Must(t, err)
		var document Fields
		if Must(t, utilyaml.Unmarshal(text, &document)); document != nil {
			documents = append(documents, document)
		}
	}
}

// Field returns the value at a path such as "spec.containers.0.image", or nil.
// Numbers are int64. A key that holds dots must come last.
func Field(value any, path string) any {
	for path != "" {
		key, rest, _ := strings.Cut(path, ".")
		switch v := value.(type) {
		case Fields:
			if whole, ok := v[path]; ok {
				return whole
			}
			value = v[key]
		case []any:
			i, err := strconv.Atoi(key)
			if err != nil || i >= len(v) {
				return nil
			}
			value = v[i]
		default:
			return nil
		}
		path = rest
	}
	return value
}
