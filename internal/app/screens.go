package app

// wireScreens builds the watch caches, and what Deck reads from them.
func (a *App) wireScreens() {}
