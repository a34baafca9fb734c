package version

import (
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
)

// Observer is who looks at a cluster's versions, and when.
type Observer struct {
	Account string
	// TaskID is the task that looks, if it is one. What it has written itself is
	// not yet a successful deploy.
	TaskID string
	Digest Digester
	Now    time.Time
}

// Family is the versions of one name in one namespace of one account. It starts
// from the store's rows, and is corrected by each object that it observes.
type Family struct {
	// Name has no version.
	Name manifest.Ref
	// Versions are believed to be live, and are in ascending order.
	Versions []store.Version
	// Reserved holds the digests that other unfinished tasks are about to create.
	Reserved map[int]string
	// Taken holds the numbers whose names exist in the cluster, as versions or not.
	Taken map[int]bool
	// Seen holds the metadata of the versions that have been observed.
	Seen map[int]*manifest.Object
	// Highest is the highest number that a version is known to have had, or -1.
	Highest int
	// Corrections are the rows that the store lacks or has wrong.
	Corrections []store.Version

	// storedCurrent is the current version before any correction, or -1.
	storedCurrent int
}

// NewFamily starts from a name's rows, of which some may be deleted.
func NewFamily(name manifest.Ref, rows []store.Version) *Family {
	f := &Family{
		Name: name, Reserved: map[int]string{}, Taken: map[int]bool{},
		Seen: map[int]*manifest.Object{}, Highest: -1, storedCurrent: -1,
	}
	f.Versions = slices.Grow(f.Versions, len(rows))
	for _, row := range rows {
		f.Highest = max(f.Highest, row.Number)
		if row.DeletedAt == 0 {
			f.Versions = append(f.Versions, row)
		}
	}
	slices.SortFunc(f.Versions, func(a, b store.Version) int { return a.Number - b.Number })
	if current, ok := Current(f.Versions); ok {
		f.storedCurrent = current.Number
	}
	return f
}

func (f *Family) index(number int) (int, bool) {
	return slices.BinarySearchFunc(f.Versions, number, func(v store.Version, n int) int { return v.Number - n })
}

// Version returns the live version with that number.
func (f *Family) Version(number int) (store.Version, bool) {
	if i, ok := f.index(number); ok {
		return f.Versions[i], true
	}
	return store.Version{}, false
}

// Observe corrects the family by the object that has that number's name. Live
// is nil only if the object is known to be absent.
func (f *Family) Observe(by Observer, number int, live *manifest.Object) {
	f.Taken[number] = live != nil
	delete(f.Seen, number)
	i, known := f.index(number)
	if known && live != nil && string(live.GetUID()) == f.Versions[i].UID {
		f.Seen[number] = manifest.MetadataOnly(live)
		f.catchUp(by, i, live)
		return
	}

	var former store.Version
	if known {
		former = f.Versions[i]
		f.Versions = slices.Delete(f.Versions, i, i+1)
		f.Corrections = append(f.Corrections, Gone(former, by.Now))
	}
	row, isVersion := Describe(by.Account, live, by.Digest)
	if !isVersion {
		return
	}
	if known && former.Digest == row.Digest {
		// A restore has made the same version again, with a new UID and creation time.
		former.UID = row.UID
		row = former
		row.Deploys = HistoryOf(former).Encode()
		row, _ = withNotedDeploys(row, live)
	}
	row.SeenAt = by.Now.UnixMilli()
	if _, reserved := f.Reserved[number]; reserved || by.TaskID != "" && row.TaskID == by.TaskID {
		// Whether it becomes current is for its own task to say.
		row.DeployedAt = 0
	} else {
		f.Corrections = append(f.Corrections, row)
	}
	f.Versions = slices.Insert(f.Versions, i, row)
	f.Seen[number] = manifest.MetadataOnly(live)
	f.Highest = max(f.Highest, number)
}

// catchUp adds the deploys that the store has not heard of: those of another
// account on the cluster, and those that a restored database has lost.
func (f *Family) catchUp(by Observer, i int, live *manifest.Object) {
	if by.TaskID != "" && manifest.TaskIn(live, manifest.ChangedBy) == by.TaskID {
		return
	}
	if row, changed := withNotedDeploys(f.Versions[i], live); changed {
		row.SeenAt = by.Now.UnixMilli()
		f.Versions[i] = row
		f.Corrections = append(f.Corrections, row)
	}
}

func withNotedDeploys(row store.Version, live *manifest.Object) (_ store.Version, changed bool) {
	at := notedAt(live)
	if at <= max(row.DeployedAt, row.WrittenAt) {
		return row, false
	}
	row.Deploys = HistoryOf(row).Merge(NotedOn(live)).Encode()
	row.DeployedAt, row.WrittenAt = at, at
	row.Application = manifest.ApplicationOf(live)
	return row, true
}

// Disputed returns the numbers on which the rows and the listed names disagree.
func (f *Family) Disputed() (numbers []int) {
	for _, v := range f.Versions {
		if !f.Taken[v.Number] {
			numbers = append(numbers, v.Number)
		}
	}
	for number, taken := range f.Taken {
		if _, known := f.index(number); taken && !known {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// LastWritten returns when any version but that one was last written.
func (f *Family) LastWritten(except int) (at int64) {
	for _, v := range f.Versions {
		if v.Number != except {
			at = max(at, v.DeployedAt, v.WrittenAt)
		}
	}
	return at
}

// Next returns the number for content that no live version has. With share, it
// may be one that another task has reserved for equal content.
func (f *Family) Next(digest string, share bool) (number int, shared bool) {
	next := f.Highest + 1
	for number, reserved := range f.Reserved {
		if share && reserved == digest && !f.Taken[number] {
			return number, true
		}
		next = max(next, number+1)
	}
	for f.Taken[next] {
		next++
	}
	return next, false
}

// Ranked returns the observed versions, the most recently deployed first, and how
// many of them lead. Those are the current version and, where another account
// has deployed since this one, all back to this one's. What is being deleted,
// and what an unfinished task is making, is left out.
func (f *Family) Ranked() (ranked []Found, leading int) {
	for _, v := range f.Versions {
		_, unfinished := f.Reserved[v.Number]
		if live := f.Seen[v.Number]; live != nil && live.GetDeletionTimestamp() == nil && !unfinished {
			ranked = append(ranked, Found{v, live})
		}
	}
	slices.SortFunc(ranked, func(a, b Found) int { return newestFirst(a.Version, b.Version) })
	ours := slices.IndexFunc(ranked, func(v Found) bool { return v.Number == f.storedCurrent })
	return ranked, min(max(ours, 0)+1, len(ranked))
}
