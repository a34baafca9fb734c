// Package version says which versions of a name exist, which is current, and
// whether one still holds what was deployed. It does no I/O.
//
// The cluster is the truth. A version's own stamps say all that binding needs,
// and the store's row adds only who made it and whether that task succeeded.
package version

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
)

// Digester fingerprints an object's content.
type Digester func(*manifest.Object) string

// Found is a version whose object has been read.
type Found struct {
	store.Version
	Live *manifest.Object
}

// Describe makes a row from a live object's own stamps, if it is a version.
func Describe(account string, live *manifest.Object, digest Digester) (store.Version, bool) {
	name, number, ok := manifest.VersionOf(live)
	if !ok {
		return store.Version{}, false
	}
	ref, history := manifest.RefOf(live), NotedOn(live)
	return store.Version{
		VersionKey:  store.VersionKey{Account: account, Name: name, Kind: ref.Kind, Namespace: ref.Namespace, Number: number},
		UID:         string(live.GetUID()),
		Digest:      digest(manifest.AsSubmitted(live)),
		Application: manifest.ApplicationOf(live),
		TaskID:      manifest.TaskIn(live, manifest.WrittenBy),
		CreatedAt:   live.GetCreationTimestamp().UnixMilli(),
		DeployedAt:  history.Latest(), WrittenAt: history.Latest(), Deploys: history.Encode(),
	}, true
}

// Gone returns the row that records that a version's object has been deleted.
func Gone(row store.Version, at time.Time) store.Version {
	// The store keeps its own record of the deploys.
	row.DeployedAt, row.WrittenAt, row.Deploys, row.SeenAt = 0, 0, "", 0
	row.DeletedAt = at.UnixMilli()
	return row
}

// Intact reports whether live has the content that the row records. Keys that
// a controller has filled in since do not count as a change.
func Intact(row store.Version, live *manifest.Object, digest Digester) bool {
	if !row.Kind.IsConfig() {
		return true
	}
	if now := digest(live); now == row.Digest || now == row.StoredDigest {
		return true
	}
	submitted := manifest.LastAppliedOf(live)
	return submitted != nil && digest(submitted) == row.Digest && manifest.StillHolds(live, submitted)
}

// newestFirst is the order of versions: by their last successful deploy.
func newestFirst(a, b store.Version) int {
	return cmp.Or(cmp.Compare(b.DeployedAt, a.DeployedAt), b.Number-a.Number)
}

// Current returns the one of a family's live versions that a successful task deployed last.
func Current(versions []store.Version) (current store.Version, ok bool) {
	for _, v := range versions {
		if v.DeployedAt > 0 && newestFirst(v, current) < 0 {
			current, ok = v, true
		}
	}
	return current, ok
}

func hash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}

// Label returns the value of manifest.FamilyLabel for the versions of a name,
// which may itself be too long for a label.
func Label(name string) string { return hash(name) }

// ReservationKey names a family to every account that reaches its cluster at that address.
func ReservationKey(server string, name manifest.Ref) string {
	return hash(server, name.Namespace, string(name.Kind), name.Name)
}
