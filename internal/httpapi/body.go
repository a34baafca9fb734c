package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"runtime/debug"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/textfile"
)

const (
	// These bound how long one caller can hold a share of the budget while it
	// sends: in all, and without sending a byte.
	bodyTimeout, stallTimeout = time.Minute, 10 * time.Second
	// roomTimeout is how long a request that has been read waits for its turn.
	roomTimeout = 5 * time.Second

	firstBufferBytes = 32 << 10
	// spareBytes lets a buffer tell that a body goes on, and asOperation work in place.
	spareBytes = 64

	// maxSmallBytes leaves room for a kubeconfig with a hundred clusters.
	maxSmallBytes = 1 << 20
	// maxSmallDecodedBytes is far below the limit for manifests, since an account's
	// settings are bound through several trees.
	maxSmallDecodedBytes, copiesOfSmall = 4 << 20, 8
)

var errBusy = fault.New(fault.Unavailable, "too many large requests are open at once (clouddriver.limits.inFlightBytes)")

// body reads the request's body, up to the general limit.
func (c *call) body() ([]byte, error) {
	limit := c.server.Config.Service.Limits.RequestBytes
	body, err := c.read(limit)
	if errors.Is(err, errTooLong) {
		return nil, fault.New(fault.TooLarge, "the body is larger than %d bytes (clouddriver.limits.requestBytes)", limit)
	}
	return body, err
}

// smallBody reads and checks JSON that holds no manifest. What names it for the caller.
func (c *call) smallBody(what string) ([]byte, error) {
	limits := c.server.Config.Service.Limits
	limit := min(limits.RequestBytes, maxSmallBytes)
	body, err := c.read(limit)
	if errors.Is(err, errTooLong) {
		return nil, fault.New(fault.TooLarge, "%s may be at most %d bytes", what, limit)
	}
	if err != nil {
		return nil, err
	}
	measured, err := request.MeasureValue(body, limits)
	if err != nil {
		return nil, err
	}
	if measured.Size > maxSmallDecodedBytes {
		return nil, fault.New(fault.Invalid, "the body holds too many values for %s", what)
	}
	return measured.Text, c.reserveDecoded(copiesOfSmall * measured.Size)
}

// operations checks a list of operations, and sets aside room for that many
// decoded copies of it.
func (c *call) operations(body []byte, copies int64) (*request.Body, error) {
	measured, err := request.Measure(body, c.server.Config.Service.Limits)
	if err != nil {
		return nil, err
	}
	measured.DryRun = request.QueryHasDryRun(c.req.URL.Query())
	return measured, c.reserveDecoded(copies * measured.Size)
}

// asOperation turns an operation's fields into a list of one operation, in place.
func asOperation(name string, body []byte) ([]byte, error) {
	if err := request.CheckJSON(body); err != nil {
		return nil, err
	}
	// Text always encodes.
	quoted, _ := json.Marshal(name)
	head := slices.Concat([]byte("[{"), quoted, []byte(":"))
	return append(slices.Insert(body, 0, head...), "}]"...), nil
}

// reserve raises this call's share of the budget, if there is room.
func (c *call) reserve(total int64) bool {
	if total > c.reserved {
		if !c.server.inFlight.TryAcquire(total - c.reserved) {
			return false
		}
		c.reserved = total
	}
	return true
}

// reserveDecoded adds to this call's share, which lasts until it has answered. A
// share stops at three quarters of the budget. So a request of any size can have
// its turn, no second large one is decoded beside it, and small ones still pass.
func (c *call) reserveDecoded(size int64) error {
	total := min(c.reserved+size, c.server.Config.Service.Limits.InFlightBytes/4*3)
	// Queueing on the semaphore would put every small request behind this one.
	ctx, cancel := context.WithTimeout(c, roomTimeout)
	defer cancel()
	pauses := poll.Backoff{First: 20 * time.Millisecond, Longest: 20 * time.Millisecond}
	if poll.Until(ctx, pauses, func() (bool, error) { return c.reserve(total), nil }) != nil {
		return errBusy
	}
	return nil
}

// release gives this call's share back. A refusal is quick, so large ones could
// leave garbage faster than it is collected; each clears its own up first.
func (c *call) release(status int) {
	const worthCollecting = 4 << 20
	if status >= http.StatusBadRequest && c.reserved >= worthCollecting {
		debug.FreeOSMemory()
	}
	c.server.inFlight.Release(c.reserved)
}

var errTooLong = errors.New("the body is too long")

// read reads the body into one buffer. It takes memory from the budget only as
// bytes arrive, and spends none on a body that says that it is too long.
func (c *call) read(limit int64) ([]byte, error) {
	if c.req.ContentLength > limit {
		return nil, errTooLong
	}
	giveUp := time.Now().Add(bodyTimeout)
	var body []byte
	for {
		if len(body) == cap(body) {
			size := nextBufferSize(int64(len(body)), c.req.ContentLength, limit)
			// The outgrown buffers stay in the share, since they stay in memory for a while.
			if !c.reserve(min(c.reserved+size, c.server.Config.Service.Limits.InFlightBytes)) {
				return nil, errBusy
			}
			body = append(make([]byte, 0, size+spareBytes), body...)
		}
		c.allowReading(min(stallTimeout, time.Until(giveUp)))
		n, err := c.req.Body.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		switch {
		case int64(len(body)) > limit:
			return nil, errTooLong
		case errors.Is(err, io.EOF):
			c.bodyRead = true
			_ = http.NewResponseController(c.w).SetReadDeadline(time.Time{})
			return c.withoutMark(body)
		case err != nil:
			return nil, fault.New(fault.Invalid, "the body could not be read to its end: %w", err)
		}
	}
}

// withoutMark decodes a body that starts with a byte order mark. JSON itself starts
// with ASCII, so any other body is spared the copy, and is checked as it is parsed.
func (c *call) withoutMark(body []byte) ([]byte, error) {
	if len(body) == 0 || body[0] < utf8.RuneSelf {
		return body, nil
	}
	// UTF-8 can be longer than UTF-16, and the decoder then outgrows its first buffer.
	if err := c.reserveDecoded(3 * int64(len(body))); err != nil {
		return nil, err
	}
	text, err := textfile.Decode("body", body)
	return text, fault.Wrap(fault.Invalid, err)
}

// nextBufferSize steps up to the length that a body declares, which is negative
// if it declares none. The steps are few, so that little is copied, but a caller
// must send a part of what it wants set aside.
func nextBufferSize(have, declared, limit int64) int64 {
	size, step := declared, int64(8)
	if declared < 0 {
		size, step = limit, 4
	}
	for size > firstBufferBytes && size/step > have {
		size /= step
	}
	return size
}

// allowReading bounds the next wait for the request's body.
func (c *call) allowReading(d time.Duration) {
	// A writer that cannot set deadlines is a test's, and needs none.
	_ = http.NewResponseController(c.w).SetReadDeadline(time.Now().Add(d))
}
