package version

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestWhatObservingAnObjectMakesOfItsRow(t *testing.T) {
	by := Observer{Account: "east", TaskID: strings.Repeat("1", 36), Now: time.UnixMilli(99), Digest: func(obj *manifest.Object) string {
		return manifest.String(obj.Object, "data", "value")
	}}
	object := func(uid, value string, at int64, notes ...string) *manifest.Object {
		obj := &manifest.Object{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"value": value}}}
		obj.SetAnnotations(History{"cart": {At: at}}.Notes())
		obj.SetName("prefs-v000")
		manifest.Map(obj.Object, "metadata")["uid"] = uid
		manifest.Annotate(obj, manifest.ArtifactName, "prefs")
		manifest.Annotate(obj, manifest.ArtifactVersion, "v000")
		for _, note := range notes {
			manifest.Annotate(obj, note, by.TaskID)
		}
		return obj
	}
	// A row from before versions had a history, whose deploy at 7 failed.
	row := store.Version{UID: "a", Digest: "same", Application: "cart", DeployedAt: 5, OnItsOwnAt: 5, WrittenAt: 7}
	for name, tc := range map[string]struct {
		live        *manifest.Object
		want        string
		corrections int
	}{
		"as the store has it":        {object("a", "same", 7), "a {5 5}", 0},
		"absent":                     {nil, "", 1},
		"deployed behind its back":   {object("a", "same", 8), "a {8 5}", 1},
		"written by this very task":  {object("a", "same", 8, manifest.ChangedBy), "a {5 5}", 0},
		"restored with a new UID":    {object("b", "same", 3), "b {5 5}", 2},
		"other content has the name": {object("b", "other", 3), "b {3 0}", 2},
		"made by this very task":     {object("b", "other", 8, manifest.WrittenBy), "b {0 0}", 1},
	} {
		f := NewFamily(manifest.Ref{Name: "prefs"}, []store.Version{row})
		f.Observe(by, 0, tc.live)
		got := ""
		if v, ok := f.Version(0); ok {
			got = fmt.Sprint(v.UID, " ", HistoryOf(v)["cart"])
		}
		if got != tc.want || len(f.Corrections) != tc.corrections {
			t.Errorf("%s: the version is %q, with the corrections %+v", name, got, f.Corrections)
		}
	}
}

func TestAHistoryThatIsTooLongLosesItsOldestDeploys(t *testing.T) {
	history := History{}
	for i := range 500 {
		history[fmt.Sprint("application-", i)] = Deploy{At: int64(i + 1)}
	}
	text := history.Encode()
	if kept := decodeHistory(text); len(text) > maxHistory || kept.Latest() != 500 || kept["application-400"].At == 0 {
		t.Errorf("%d bytes hold %d deploys", len(text), len(kept))
	}
}

func TestTheStoreAgreesOnWhichVersionIsCurrent(t *testing.T) {
	testbed.Databases(t, func(t *testing.T, url string) {
		db, err := store.Open(t.Context(), store.Options{URL: url, Log: slog.New(slog.DiscardHandler)})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = db.Close() })
		random, want := rand.New(rand.NewPCG(1, 0)), map[string]bool{}
		var all []store.Version
		var uids []string
		for family := range 100 {
			var rows []store.Version
			for number := range 4 {
				key := store.VersionKey{Account: "east", Name: fmt.Sprint("prefs-", family), Kind: manifest.ConfigMap, Number: number}
				rows = append(rows, store.Version{VersionKey: key, UID: key.Reference(), DeployedAt: random.Int64N(3), DeletedAt: random.Int64N(2)})
				uids = append(uids, key.Reference())
			}
			if current, ok := Current(NewFamily(manifest.Ref{}, rows).Versions); ok {
				want[current.UID] = true
			}
			all = append(all, rows...)
		}
		if err := db.SaveVersions(t.Context(), all); err != nil {
			t.Fatal(err)
		}
		got, err := db.CurrentFor(t.Context(), uids)
		for _, uid := range uids {
			if (got[uid] != "") != want[uid] {
				t.Errorf("%s is current for %q in SQL, and %v in Go (%v)", uid, got[uid], want[uid], err)
			}
		}
	})
}
