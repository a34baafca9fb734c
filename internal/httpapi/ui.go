package httpapi

import (
	"net/http"
	"strings"

	"github.com/clouddriver/clouddriver/internal/httpapi/ui"
	"github.com/clouddriver/clouddriver/internal/read/index"
)

// pageRoutes answer every error with a page. Those that list something also give it as CSV.
func (s *server) pageRoutes() []route {
	const get, account = http.MethodGet, "/ui/accounts/:account"
	return []route{
		{get, "/ui", byContent, asList(s.matrixPage, ui.GroupSheet, s.matrixRows)},
		{get, "/ui/workload", byContent, asList(s.workloadPage, ui.GroupSheet, s.workloadRows)},
		{get, "/ui/releases", byContent, asList(s.releasesPage, ui.ReleaseSheet, s.releaseRows)},
		{get, "/ui/find", byContent, asList(s.findPage, ui.WorkloadSheet, everyPage(s.foundWorkloads))},
		{get, "/ui/compare", byContent, asList(s.comparePage, ui.DriftSheet, everyPage(s.accountDifferences))},
		{get, "/ui/config-diff", byContent, asPage(s.configDiffPage)},
		{get, "/ui/timeline", byContent, asList(s.timelinePage, ui.EventSheet, everyPage(s.applicationEvents))},
		{get, "/ui/accounts", byContent, asList(s.accountsPage, ui.AccountSheet, s.accountRows)},
		{get, account + "/workload", readAccount, asPage(s.statusPage)},
		{get, account + "/timeline", readAccount, asList(s.objectTimelinePage, ui.EventSheet, everyPage(s.objectEvents))},
		{get, account + "/artifacts/:name", readAccount, asList(s.artifactPage, ui.ArtifactSheet, everyPage(s.versions))},
		{get, "/ui/artifacts", byContent, asList(s.artifactsPage, ui.ArtifactSheet, everyPage(s.filteredArtifacts))},
		{get, "/ui/tasks", byContent, asList(s.tasksPage, ui.TaskSheet, everyPage(s.filteredTasks))},
		{get, "/ui/tasks/:id", byContent, asPage(s.taskPage)},
		{get, "/ui/revisions/:id", byContent, asPage(s.revisionPage)},
	}
}

func isUnderUI(path string) bool { return path == "/ui" || strings.HasPrefix(path, "/ui/") }

func (c *call) acceptsHTML() bool { return strings.Contains(c.req.Header.Get("Accept"), "text/html") }

// wantsPage reports whether an error should be a page.
func (c *call) wantsPage() bool {
	return isUnderUI(c.routePath) || isUnderUI(c.req.URL.Path) && c.acceptsHTML()
}

// toPages sends a browser that has asked for the root on to the first page.
func toPages(c *call) error {
	http.Redirect(c.w, c.req, "/ui", http.StatusFound)
	return nil
}

// asPage tells the page how old the accounts are that were read for it.
func asPage(build func(*call) (ui.Page, error)) handler {
	return func(c *call) (any, error) {
		var covered func() index.Coverage
		c.Context, covered = index.WithReport(c.Context)
		page, err := build(c)
		page.Coverage = covered()
		page.Warnings = c.warnings
		return sender(func(c *call) error { return c.sendPage(http.StatusOK, page) }), err
	}
}

func (c *call) sendPage(status int, page ui.Page) error {
	body, err := page.Render(c.req.URL)
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Security-Policy", ui.ContentSecurityPolicy)
	c.w.Header().Set("Cache-Control", "no-store")
	c.w.Header().Set("Referrer-Policy", "no-referrer")
	c.sendBytes(status, "text/html; charset=utf-8", body)
	return nil
}

func (c *call) sendErrorPage(status int, message string) error {
	user := ""
	if status == http.StatusForbidden {
		user = c.user()
	}
	return c.sendPage(status, ui.Error(http.StatusText(status), message, user))
}

// filter reads a parameter by the rule that all pages share.
func (c *call) filter(name string) ui.Filter {
	return ui.ParseFilter(strings.Join(c.queryAll(name), ","))
}
