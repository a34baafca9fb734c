package httpapi

import "github.com/clouddriver/clouddriver/internal/watch"

// Screens is what Deck's routes are served from.
type Screens struct {
	Caches *watch.Caches
}

func (s *server) screenRoutes() []route { return nil }
