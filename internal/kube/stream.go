package kube

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/safe"
)

const (
	// A watch is asked for between one and two times this long, and then renewed.
	shortestWatch = 30 * time.Minute
	// After between one and two times this long it asks for a new list, in case a change was lost unnoticed.
	relistAfter = 12 * time.Hour
	// A server that sends bookmarks does so every minute, so its silence means a break.
	longestSilence = 3 * time.Minute
)

// Watch follows a stream's changes. A fleet has tens of thousands, so one that is waiting
// holds no buffer, and waits in frames small enough for its goroutine's stack to shrink.
type Watch struct {
	client *Client
	stream *Stream
	apply  func(obj *manifest.Lazy, gone bool)
	ctx    context.Context
	// Stop makes Run return.
	Stop context.CancelFunc
	// Opened, if set, is called by Run each time that the cluster accepts the watch.
	Opened func()

	version   string
	relistAt  time.Time
	body      io.ReadCloser
	renewAt   time.Time
	overdue   *time.Timer
	firstByte [1]byte
	bookmarks bool
}

// NewWatch readies a watch from a version. Apply must not keep its object.
func (c *Client) NewWatch(ctx context.Context, s *Stream, version string, apply func(obj *manifest.Lazy, gone bool)) *Watch {
	w := &Watch{
		client: c, stream: s, apply: apply, version: version,
		relistAt: time.Now().Add(relistAfter + rand.N(relistAfter)),
	}
	w.ctx, w.Stop = context.WithCancel(ctx)
	return w
}

// Run applies changes until the watch breaks or is stopped. It returns the version to
// resume from, or "" if only a new list will do.
func (w *Watch) Run() (resumeFrom string) {
	defer w.end()
	for w.open() {
		for w.await() && w.read() {
		}
		if !w.mayRenew() {
			break
		}
	}
	return w.version
}

func (w *Watch) end() {
	w.Stop()
	w.overdue.Stop()
}

func (w *Watch) open() bool {
	timeout, lasting := w.client.opts.Timeout, (shortestWatch + rand.N(shortestWatch)).Truncate(time.Second)
	w.renewAt = time.Now().Add(lasting)
	w.overdue = safe.After(timeout, w.Stop)
	var err error
	if w.body, err = w.client.openWatch(w.ctx, *w.stream, w.version, lasting); err != nil {
		w.version = ""
		return false
	}
	w.overdue.Reset(lasting + timeout)
	if w.Opened != nil {
		w.Opened()
	}
	return true
}

// mayRenew reports whether the watch has ended only because its time was up.
func (w *Watch) mayRenew() bool {
	_ = w.body.Close()
	w.overdue.Stop()
	now := time.Now()
	if now.After(w.relistAt) {
		w.version = ""
	}
	return w.version != "" && w.ctx.Err() == nil && now.After(w.renewAt)
}

func (w *Watch) await() bool {
	n, _ := w.body.Read(w.firstByte[:])
	return n > 0
}

var lineBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// read borrows a buffer for as long as events are arriving.
func (w *Watch) read() bool {
	buffer := lineBuffers.Get().(*bytes.Buffer)
	defer lineBuffers.Put(buffer)
	buffer.Reset()
	buffer.Write(w.firstByte[:])
	return drainLines(w.body, buffer, w.handle) == nil
}

func (w *Watch) handle(line []byte) error {
	change, obj, err := readEvent(line)
	if err != nil {
		w.version = ""
		return err
	}
	if change != watch.Bookmark {
		obj.SetGroupVersionKind(w.stream.Resource.GroupVersionKind)
		w.apply(obj, change == watch.Deleted)
	}
	w.bookmarks = w.bookmarks || change == watch.Bookmark
	if w.bookmarks {
		w.overdue.Reset(longestSilence)
	}
	w.version = obj.GetResourceVersion()
	return nil
}

func (c *Client) openWatch(ctx context.Context, s Stream, version string, lasting time.Duration) (io.ReadCloser, error) {
	url := s.Selector.narrow(c.url(s.target(), "")).Param("watch", "true").Param("resourceVersion", version).
		Param("timeoutSeconds", strconv.Itoa(int(lasting.Seconds())))
	// A watch of a whole kind is sent each of its changes, and so keeps a version that it can resume
	// from. Bookmarks would only cost it a wake-up every minute.
	if s.Namespace != "" || s.Selector != (Selector{}) {
		url.Param("allowWatchBookmarks", "true")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url.URL().String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", s.accept("PartialObjectMetadata"))
	// Each compressed stream would keep a window of 32 KiB.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if !succeeded(response.StatusCode) {
		return nil, errors.Join(errNoEvent, response.Body.Close())
	}
	return response.Body, nil
}

var errNoEvent = errors.New("the watch has expired, or is no watch")

func readEvent(line []byte) (change watch.EventType, obj *manifest.Lazy, err error) {
	decoder := manifest.NewDecoder(bytes.NewBuffer(line))
	err = manifest.ReadMembers(decoder, func(name string) error {
		switch name {
		case "type":
			return jsonv2.UnmarshalDecode(decoder, &change)
		case "object":
			obj = &manifest.Lazy{}
			return obj.Read(decoder)
		}
		return decoder.SkipValue()
	})
	if err != nil || obj == nil || change == watch.Error {
		return "", nil, errNoEvent
	}
	return change, obj, nil
}

// drainLines reads on until the buffer has been used up at the end of a line.
func drainLines(r io.Reader, buffer *bytes.Buffer, visit func(line []byte) error) error {
	const readSize = 32 << 10
	for searched := 0; buffer.Len() > 0; {
		if end := bytes.IndexByte(buffer.Bytes()[searched:], '\n'); end >= 0 {
			if err := visit(buffer.Next(searched + end + 1)); err != nil {
				return err
			}
			searched = 0
			continue
		}
		searched = buffer.Len()
		buffer.Grow(readSize)
		room := buffer.AvailableBuffer()[:readSize]
		n, err := r.Read(room)
		if n == 0 && err != nil {
			return err
		}
		buffer.Write(room[:n])
	}
	return nil
}
