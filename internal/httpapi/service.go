package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/clouddriver/clouddriver/api"
	"github.com/clouddriver/clouddriver/internal/fault"
)

type healthReply struct {
	Status string `json:"status"`
}

func (s *server) serviceRoutes() []route {
	metrics := s.Metrics.Handler()
	return []route{
		{http.MethodGet, "/health", open, constant(healthReply{"UP"})},
		{http.MethodGet, "/ready", open, s.ready},
		{http.MethodGet, "/version", open, constant(s.Build)},
		{http.MethodGet, "/metrics", open, constant(sender(func(c *call) error {
			metrics.ServeHTTP(c.w, c.req)
			return nil
		}))},
		{http.MethodGet, "/openapi.yaml", anyUser, constant(sender(func(c *call) error {
			c.sendBytes(http.StatusOK, "application/yaml", api.Document())
			return nil
		}))},
	}
}

func (s *server) ready(c *call) (any, error) {
	ctx, cancel := context.WithTimeout(c, 2*time.Second)
	defer cancel()
	if err := s.Store.Ping(ctx); err != nil {
		return nil, fault.New(fault.Unavailable, "not ready: %w", err)
	}
	return healthReply{"UP"}, nil
}
