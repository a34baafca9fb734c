package app

// wireFleet builds what is served from watch caches.
func (a *App) wireFleet() {}
