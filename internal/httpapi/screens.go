package httpapi

// Screens is what Deck's routes are served from.
type Screens struct{}

func (s *server) screenRoutes() []route { return nil }
