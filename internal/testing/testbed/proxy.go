package testbed

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

// Call is one request that reached a Proxy.
type Call struct {
	Method, Path string
	Query        url.Values
	// DryRun says that the call is a write which is only rehearsed.
	DryRun bool
	At     time.Time
	// Answered is when the API server's answer began to arrive.
	Answered time.Time
	// Status is the API server's own answer. It is 0 until there is one, and
	// stays so for a call that was never passed on.
	Status int
}

// Match selects calls.
type Match func(Call) bool

// Any matches every call.
func Any(Call) bool { return true }

// Writes matches every call that is neither a read nor a dry run.
func Writes(c Call) bool { return c.Method != http.MethodGet && !c.DryRun }

// DryRuns matches the writes that are only rehearsed.
func DryRuns(c Call) bool { return c.DryRun }

// On matches calls with that method whose path holds the text, other than dry runs.
func On(method, text string) Match {
	return func(c Call) bool { return c.Method == method && strings.Contains(c.Path, text) && !c.DryRun }
}

// Fault is what happens to one call. The zero value passes it on.
type Fault struct {
	// Delay comes before whatever else is set.
	Delay time.Duration
	// Hang neither passes the call on nor answers it.
	Hang bool
	// Status answers in the API server's place, with a Retry-After header if
	// RetryAfter, in seconds, is set.
	Status, RetryAfter int
	// AsAPIServer sends Status as a Kubernetes Status, and not as a gateway's plain text.
	AsAPIServer bool
	// LoseReply passes the call on. The caller then gets Status or, if that is
	// not set, a broken stream.
	LoseReply bool
	// Unaggregated has a call for /api or /apis answered as an old API server
	// would, so that the caller must then ask for each group by itself.
	Unaggregated bool
	// AsDryRun has a delete confirmed and not carried out, as if a restore had undone it.
	AsDryRun bool
	// InStream has a watch open, and then end with Status as its one event.
	InStream bool

	hold *Hold
}

// Proxy stands between a client and an API server, on loopback, and counts,
// slows or breaks calls. It is safe for concurrent use.
type Proxy struct {
	// Config leads through the proxy, as the user that it was started for.
	Config *rest.Config

	server   *httptest.Server
	upstream *httputil.ReverseProxy
	closing  context.Context
	close    context.CancelFunc

	mu      sync.Mutex
	latency time.Duration
	rules   []*func(Call) Fault
	calls   []Call
}

// StartProxy starts a proxy for the API server and the token of config.
func StartProxy(config *rest.Config) (*Proxy, error) {
	upstream, err := Forwarder(config)
	if err != nil {
		return nil, err
	}
	p := &Proxy{upstream: upstream}
	p.closing, p.close = context.WithCancel(context.Background())
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2 = true
	p.server.Config.ErrorLog = upstream.ErrorLog
	p.server.StartTLS()
	p.Config = endpoint{
		Host: p.server.URL, Token: config.BearerToken,
		CA: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw}),
	}.config()
	return p, nil
}

// Proxy starts a proxy for the cluster that lasts as long as the test.
func (c *Cluster) Proxy(t testing.TB) *Proxy {
	t.Helper()
	p, err := StartProxy(c.Config)
	if err != nil {
		t.Fatalf("start a proxy for %s: %v", c.Name, err)
	}
	t.Cleanup(p.Close)
	return p
}

// Close breaks off every open call and stops listening.
func (p *Proxy) Close() {
	p.close()
	p.server.CloseClientConnections()
	p.server.Close()
}

// Cut breaks every open connection. New ones are served.
func (p *Proxy) Cut() { p.server.CloseClientConnections() }

// SetLatency adds that much time to every call, as a distant cluster would.
func (p *Proxy) SetLatency(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latency = d
}

// Inject asks choose about each call, one call at a time, until stop is called.
// Of several rules, the oldest that chooses a fault wins.
func (p *Proxy) Inject(choose func(Call) Fault) (stop func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = append(p.rules, &choose)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.rules = slices.DeleteFunc(p.rules, func(rule *func(Call) Fault) bool { return rule == &choose })
	}
}

// Fail gives the next matching calls these faults, one each.
func (p *Proxy) Fail(match Match, faults ...Fault) {
	p.Inject(func(c Call) (fault Fault) {
		if len(faults) > 0 && match(c) {
			fault, faults = faults[0], faults[1:]
		}
		return fault
	})
}

// Calls returns the matching calls so far, in the order of their arrival.
func (p *Proxy) Calls(match Match) []Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.calls), func(c Call) bool { return !match(c) })
}

// Applied counts the matching calls that the API server carried out.
func (p *Proxy) Applied(match Match) int {
	return len(p.Calls(func(c Call) bool { return match(c) && c.Status/100 == 2 }))
}

func (p *Proxy) admit(req *http.Request, body []byte) (index int, fault Fault) {
	call := Call{Method: req.Method, Path: req.URL.Path, Query: req.URL.Query(), At: time.Now()}
	call.DryRun = call.Query.Has("dryRun") || req.Method == http.MethodDelete && bytes.Contains(body, []byte(`"dryRun"`))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls = append(p.calls, call)
	for _, choose := range p.rules {
		if fault = (*choose)(call); fault != (Fault{}) {
			break
		}
	}
	fault.Delay += p.latency
	return len(p.calls) - 1, fault
}

func (p *Proxy) serve(w http.ResponseWriter, req *http.Request) {
	// A call that has arrived in full can outlive its caller.
	body, err := io.ReadAll(req.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	req.Body = io.NopCloser(bytes.NewReader(body))
	index, fault := p.admit(req, body)
	if fault.Unaggregated {
		req.Header.Set("Accept", "application/json")
	}
	if fault.AsDryRun {
		body = bytes.Replace(body, []byte("{"), []byte(`{"dryRun":["All"],`), 1)
		req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	forward := func(ctx context.Context, w http.ResponseWriter) {
		upstream := *p.upstream
		upstream.ModifyResponse = func(reply *http.Response) error {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.calls[index].Status = reply.StatusCode
			p.calls[index].Answered = time.Now()
			return nil
		}
		upstream.ServeHTTP(w, req.WithContext(ctx))
	}
	forwardUnheard := func() *httptest.ResponseRecorder {
		reply := httptest.NewRecorder()
		forward(p.closing, reply)
		return reply
	}

	time.Sleep(fault.Delay)
	if fault.LoseReply {
		forwardUnheard()
	}
	switch {
	case fault.hold != nil:
		fault.hold.serve(p.closing, w, forwardUnheard)
	case fault.Status != 0:
		if fault.RetryAfter > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(fault.RetryAfter))
		}
		refuse(w, fault)
	case fault.Hang:
		select {
		case <-req.Context().Done():
		case <-p.closing.Done():
		}
		panic(http.ErrAbortHandler)
	case fault.LoseReply:
		panic(http.ErrAbortHandler)
	case req.Method == http.MethodGet:
		forward(req.Context(), w)
	default:
		// A write is seen through, so that its status is known.
		forward(p.closing, w)
	}
}

func refuse(w http.ResponseWriter, fault Fault) {
	if !fault.AsAPIServer && !fault.InStream {
		http.Error(w, "injected fault", fault.Status)
		return
	}
	reason := strings.ReplaceAll(http.StatusText(fault.Status), " ", "")
	code := fault.Status
	body := fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","message":"injected fault","reason":%q,"code":%d}`, reason, code)
	if fault.InStream {
		code, body = http.StatusOK, `{"type":"ERROR","object":`+body+"}\n"
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	// The caller may have gone.
	_, _ = io.WriteString(w, body)
}
