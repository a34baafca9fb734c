package httpapi

// Fleet is what the routes that span accounts are served from.
type Fleet struct{}

func (s *server) fleetRoutes() []route { return nil }
