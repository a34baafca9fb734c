package version

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
)

// Deploy is when an application last deployed a version, and when it last did
// so on its own, with no workload beside it. Times are milliseconds since 1970, or 0.
type Deploy struct {
	At       int64 `json:"at"`
	OnItsOwn int64 `json:"alone,omitempty"`
}

// History holds a version's deploys by application.
type History map[string]Deploy

// maxHistory is the most bytes that the store's column holds.
const maxHistory = 8000

func decodeHistory(text string) History {
	var history History
	if json.Unmarshal([]byte(text), &history) != nil || history == nil {
		return History{}
	}
	return history
}

// Encode leaves out the oldest deploys if they do not all fit.
func (h History) Encode() string {
	text := manifest.Encode(h)
	if len(text) <= maxHistory {
		return string(text)
	}
	newest := slices.SortedFunc(maps.Keys(h), func(a, b string) int { return cmp.Compare(h[b].At, h[a].At) })
	fewer := History{}
	for _, application := range newest[:len(newest)*3/4] {
		fewer[application] = h[application]
	}
	return fewer.Encode()
}

// Latest returns the time of the last deploy.
func (h History) Latest() (at int64) {
	for _, deploy := range h {
		at = max(at, deploy.At)
	}
	return at
}

// LatestOnItsOwn returns the time of the last deploy with no workload beside it, or 0.
func (h History) LatestOnItsOwn() (at int64) {
	for _, deploy := range h {
		at = max(at, deploy.OnItsOwn)
	}
	return at
}

// Merge returns a history that has the later of each time.
func (h History) Merge(other History) History {
	merged := History{}
	maps.Copy(merged, h)
	for application, deploy := range other {
		merged[application] = Deploy{max(deploy.At, h[application].At), max(deploy.OnItsOwn, h[application].OnItsOwn)}
	}
	return merged
}

// Notes returns the annotations that hold the history.
func (h History) Notes() map[string]string {
	return map[string]string{manifest.Deploys: h.Encode(), manifest.DeployedAt: store.Time(h.Latest()).Format(time.RFC3339Nano)}
}

// HistoryOf returns the successful deploys that a row records.
func HistoryOf(row store.Version) History {
	switch {
	case row.DeployedAt == 0:
		return History{}
	case row.Deploys == "":
		return History{row.Application: {row.DeployedAt, row.OnItsOwnAt}}
	}
	return decodeHistory(row.Deploys)
}

// NotedOn returns the deploys that a live object records, whether or not their
// tasks succeeded. One that another Clouddriver made counts from its creation.
func NotedOn(live *manifest.Object) History {
	history := decodeHistory(manifest.Annotation(live, manifest.Deploys))
	at := notedAt(live)
	if at == 0 && len(history) == 0 {
		at = live.GetCreationTimestamp().UnixMilli()
	}
	if at <= history.Latest() {
		return history
	}
	return history.Merge(History{manifest.ApplicationOf(live): {At: at}})
}

// notedAt returns when a task last deployed the object, or 0 if it does not say.
func notedAt(live *manifest.Object) int64 {
	at, err := time.Parse(time.RFC3339, manifest.Annotation(live, manifest.DeployedAt))
	if err != nil {
		return 0
	}
	return at.UnixMilli()
}
