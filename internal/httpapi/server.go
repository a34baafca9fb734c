// Package httpapi is the service's HTTP edge: routes, decoding, who may call
// what, and the status that each error gets. It is the only importer of gin.
package httpapi

import (
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
	"golang.org/x/sync/semaphore"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/change/dispatch"
	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/hold"
	"github.com/clouddriver/clouddriver/internal/metrics"
	"github.com/clouddriver/clouddriver/internal/read/deck"
	"github.com/clouddriver/clouddriver/internal/read/fleet"
	"github.com/clouddriver/clouddriver/internal/read/history"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/internal/read/orca"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/internal/source"
	"github.com/clouddriver/clouddriver/internal/source/docker"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/task"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Options are what the routes are served from. Every field is required.
type Options struct {
	Config     *config.Config
	Build      apiv1.Build
	Log        *slog.Logger
	Metrics    *metrics.Metrics
	Identities *auth.Authenticator
	Auth       *auth.Authorizer
	Accounts   *account.Registry
	Store      *store.Store
	Queue      *task.Queue
	Dispatcher *dispatch.Dispatcher
	Live       *orca.Reader
	Waits      *orca.Waits
	Holds      *hold.Budget
	Versions   *fleet.Versions
	Sources    *source.Sources
	Registries *docker.Accounts
	Fleet      *fleet.Fleet
	History    *history.Reader
	Screens    *deck.Reader
	Index      *index.Index
	// OnLoopback says that only this machine can connect.
	OnLoopback bool
}

type server struct {
	Options
	// inFlight is the budget, in bytes, for the bodies of all open requests and
	// what is decoded from them.
	inFlight *semaphore.Weighted
	// plans counts the plans being made.
	plans   *semaphore.Weighted
	origins http.CrossOriginProtection
}

// route is one entry of the API. It cannot be declared without its access.
type route struct {
	method, path string
	access       access
	handle       handler
}

// handler returns what to send as JSON, or a reply that sends itself.
type handler func(*call) (any, error)

func (s *server) routes() []route {
	return slices.Concat(
		s.serviceRoutes(), s.taskRoutes(), s.manifestRoutes(), s.jobRoutes(), s.credentialRoutes(),
		s.definitionRoutes(), s.providerRoutes(), s.sourceRoutes(), s.storeRoutes(), s.fleetRoutes(), s.screenRoutes(),
		s.revisionRoutes(), s.accountRoutes(),
	)
}

var quietGin = sync.OnceFunc(func() { gin.SetMode(gin.ReleaseMode) })

// New returns the handler of the whole API.
func New(opts Options) http.Handler {
	limits := opts.Config.Service.Limits
	s := &server{
		Options:  opts,
		inFlight: semaphore.NewWeighted(limits.InFlightBytes),
		plans:    semaphore.NewWeighted(int64(limits.Plans)),
	}
	quietGin()
	router := gin.New()
	// A path is split before it is decoded, since names may hold any character.
	router.UseRawPath = true
	router.UnescapePathValues = false
	router.RedirectTrailingSlash = false
	for _, r := range s.routes() {
		router.Handle(r.method, r.path, s.serve(r))
	}
	router.NoRoute(s.serve(route{"", "unknown", open, func(c *call) (any, error) {
		if c.req.URL.Path == "/" && c.req.Method == http.MethodGet && c.acceptsHTML() {
			return sender(toPages), nil
		}
		return nil, fault.New(fault.NotFound, "there is no route %s %s", c.req.Method, c.req.URL.EscapedPath())
	}}))
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		req.URL.RawPath = canonicalPath(req.URL.EscapedPath())
		router.ServeHTTP(w, req)
	})
}

// canonicalPath drops a trailing slash, as Java does, and spells the empty
// namespace that Orca sends for a cluster-scoped object as Deck does.
func canonicalPath(path string) string {
	if len(path) > 1 {
		path = strings.TrimSuffix(path, "/")
	}
	if strings.HasPrefix(path, "/manifests/") {
		path = strings.Replace(path, "//", "/_/", 1)
	}
	return path
}

func (s *server) serve(r route) gin.HandlerFunc {
	if r.access.check == nil {
		panic(fmt.Sprintf("the route %s %s does not say who may call it", r.method, r.path))
	}
	return func(g *gin.Context) {
		started := time.Now()
		c := &call{Context: g.Request.Context(), server: s, req: g.Request, w: g.Writer, params: g.Params, routePath: r.path}
		defer func() {
			status := g.Writer.Status()
			c.release(status)
			s.Metrics.Requests.WithLabelValues(r.method, r.path, strconv.Itoa(status)).Observe(time.Since(started).Seconds())
			s.logRequest(c, r, status, time.Since(started))
		}()
		g.Header("X-Content-Type-Options", "nosniff")
		reply, err := safe.Value(func() (any, error) { return s.answer(c, r) })
		if err := c.send(reply, err); err != nil {
			c.fail(err)
		}
	}
}

// answer is the one place where a caller is checked before a handler runs.
func (s *server) answer(c *call, r route) (any, error) {
	if err := s.checkHost(c); err != nil {
		return nil, err
	}
	if err := c.authenticate(); err != nil {
		return nil, err
	}
	if err := s.origins.Check(c.req); err != nil {
		return nil, fault.New(fault.Forbidden, "a browser may not send this from another site: %w", err)
	}
	if err := s.checkReadOnly(c, r); err != nil {
		return nil, err
	}
	if err := r.access.admit(c); err != nil {
		return nil, err
	}
	reply, err := r.handle(c)
	return c.withWarnings(reply), err
}

// logRequest records who asked for each change. Reads are many, and are logged
// only for debugging.
func (s *server) logRequest(c *call, r route, status int, took time.Duration) {
	level := slog.LevelInfo
	refused := status == http.StatusUnauthorized || status == http.StatusForbidden
	if r.method == http.MethodGet && !refused || r.method == "" {
		level = slog.LevelDebug
	}
	if s.Log.Enabled(c, level) {
		s.Log.Log(c, level, "request", slices.Concat([]any{
			"method", c.req.Method, "path", c.req.URL.EscapedPath(), "status", status, "user", c.user(), "took", took,
		}, c.logged, c.proofFields())...)
	}
}
