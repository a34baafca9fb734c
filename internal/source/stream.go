package source

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/clouddriver/clouddriver/internal/fault"
)

// readAhead is how much is read before a fetch counts as a success. Nearly
// every manifest and chart fits, so a cut connection or a wrong digest becomes
// an error status instead of a broken reply.
const readAhead = 1 << 20

// content is an artifact as its source opened it.
type content struct {
	io.ReadCloser
	// size is what the source announced, or zero or less if it did not.
	size int64
}

// stream hands content on, up to a limit.
type stream struct {
	head    bytes.Buffer
	rest    io.ReadCloser
	limit   int64
	read    int64
	err     error
	cancel  context.CancelFunc
	explain func(error) error
}

// newStream takes over c and cancel, also when it fails.
func newStream(c content, limit int64, cancel context.CancelFunc, explain func(error) error) (io.ReadCloser, error) {
	s := &stream{rest: c, limit: limit, cancel: cancel, explain: explain}
	if c.size > limit {
		s.err = explain(tooLarge(limit))
	}
	chunk := make([]byte, 32<<10)
	for s.err == nil && s.head.Len() <= readAhead {
		n := s.pull(chunk)
		s.head.Write(chunk[:n])
	}
	if s.err != nil && s.err != io.EOF { //nolint:errorlint // A wrapped EOF is a failure.
		return nil, errors.Join(s.err, s.Close())
	}
	return s, nil
}

func (s *stream) Read(p []byte) (int, error) {
	if s.head.Len() > 0 {
		return s.head.Read(p)
	}
	if s.err != nil {
		return 0, s.err
	}
	n := s.pull(p)
	return n, s.err
}

// pull reads from the source once, and keeps any error in s.err.
func (s *stream) pull(p []byte) int {
	n, err := s.rest.Read(p)
	s.read += int64(n)
	if s.read > s.limit {
		n, err = 0, tooLarge(s.limit)
	}
	if err != nil && err != io.EOF { //nolint:errorlint // Readers return EOF bare.
		err = s.explain(err)
	}
	s.err = err
	return n
}

func (s *stream) Close() error {
	defer s.cancel()
	return s.rest.Close()
}

func tooLarge(limit int64) error {
	return fault.New(fault.TooLarge, "the artifact is larger than %d bytes (clouddriver.limits.artifactBytes)", limit)
}
