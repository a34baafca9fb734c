package gitarchive

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/clouddriver/clouddriver/internal/fault"
)

const (
	// maxEntries also ends a tree that holds itself many times over.
	maxEntries    = 500_000
	maxPathBytes  = 4096
	tarBlock      = 512
	bytesPerEntry = 128
)

// archive lists all that will be written, so that a missing object, a bad name
// or too large a size is found before the first byte.
type archive struct {
	objects  *pack
	modified time.Time
	entries  []entry

	subPath  string
	maxBytes int64
	held     *lease
	bytes    int64
	visited  int
	found    bool
}

type entry struct {
	// name is one segment in a tree, and the whole path in an archive.
	name string
	mode filemode.FileMode
	hash plumbing.Hash
	size int64
}

// newArchive lists the commit with that hash, or the one that a tag with that hash leads to.
func newArchive(ctx context.Context, objects *pack, hash plumbing.Hash, r Request, held *lease) (*archive, error) {
	for objects.objects[hash].kind == plumbing.TagObject {
		tag, err := objects.text(plumbing.TagObject, hash)
		if err != nil {
			return nil, err
		}
		hash = plumbing.NewHash(header(tag, "object"))
	}
	commit, err := objects.text(plumbing.CommitObject, hash)
	if err != nil {
		return nil, err
	}
	// The commit's own time makes the same commit give the same bytes.
	committer := header(commit, "committer")
	stamp, _, _ := strings.Cut(strings.TrimSpace(committer[strings.LastIndexByte(committer, '>')+1:]), " ")
	seconds, _ := strconv.ParseInt(stamp, 10, 64)

	a := &archive{
		objects: objects, modified: time.Unix(seconds, 0),
		subPath: path.Clean("/" + r.SubPath)[1:], maxBytes: r.MaxBytes, held: held,
	}
	if err := a.walk(ctx, plumbing.NewHash(header(commit, "tree")), "", attributes{}); err != nil {
		return nil, err
	}
	if a.subPath != "" && !a.found {
		return nil, fault.New(fault.NotFound, "there is no path %s to archive", a.subPath)
	}
	return a, nil
}

// header returns a field of a commit or a tag.
func header(object, name string) string {
	fields, _, _ := strings.Cut(object, "\n\n")
	for line := range strings.SplitSeq(fields, "\n") {
		if value, ok := strings.CutPrefix(line, name+" "); ok {
			return value
		}
	}
	return ""
}

// walk adds what a tree holds. dir is empty, or ends in a slash.
func (a *archive) walk(ctx context.Context, tree plumbing.Hash, dir string, attrs attributes) error {
	entries, err := a.readTree(tree, dir)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.name == ".gitattributes" && e.isFile() }); i >= 0 {
		if attrs, err = attrs.with(a.objects, entries[i].hash, dir); err != nil {
			return err
		}
	}
	for _, e := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		e.name = dir + e.name
		inside := a.subPath == "" || strings.HasPrefix(e.name+"/", a.subPath+"/")
		onTheWay := e.mode == filemode.Dir && strings.HasPrefix(a.subPath, e.name+"/")
		if !inside && !onTheWay || attrs.ignores(e.name, e.isDir()) {
			continue
		}
		a.found = a.found || inside
		if err := a.add(e); err != nil {
			return err
		}
		if e.mode == filemode.Dir {
			if err := a.walk(ctx, e.hash, e.name+"/", attrs); err != nil {
				return err
			}
		}
	}
	return nil
}

// isDir is true of a submodule too, which is archived as an empty directory.
func (e entry) isDir() bool  { return e.mode == filemode.Dir || e.mode == filemode.Submodule }
func (e entry) isFile() bool { return !e.isDir() && e.mode != filemode.Symlink }

func (a *archive) add(e entry) error {
	if !e.isDir() {
		var err error
		if e.size, err = a.objects.size(plumbing.BlobObject, e.hash); err != nil {
			return err
		}
	}
	if len(e.name) > maxPathBytes || e.mode == filemode.Symlink && e.size > maxPathBytes {
		return fault.New(fault.Invalid, "a path or a link under %.100q is too long", e.name)
	}
	a.bytes += tarBlock + e.size
	if a.bytes > a.maxBytes {
		return fault.New(fault.TooLarge, "the files are larger than %d bytes (clouddriver.limits.artifactBytes)", a.maxBytes)
	}
	a.entries = append(a.entries, e)
	return a.held.take(int64(bytesPerEntry + len(e.name)))
}

// readTree refuses the names that git itself would not check out. Only a forged
// tree has them, and they would lead out of wherever the archive is unpacked.
func (a *archive) readTree(hash plumbing.Hash, dir string) ([]entry, error) {
	rest, err := a.objects.text(plumbing.TreeObject, hash)
	if err != nil {
		return nil, err
	}
	var entries []entry
	seen := map[string]bool{"": true, ".": true, "..": true}
	for rest != "" {
		a.visited++
		if a.visited > maxEntries {
			return nil, fault.New(fault.TooLarge, "there are more than %d files", maxEntries)
		}
		var described string
		described, rest, _ = strings.Cut(rest, "\x00")
		mode, name, _ := strings.Cut(described, " ")
		e := entry{name: strings.Clone(name)}
		e.mode, err = filemode.New(mode)
		badName := seen[name] || strings.Contains(name, "/") || strings.EqualFold(name, ".git")
		if err != nil || badName || len(rest) < len(e.hash) {
			return nil, fault.New(fault.Invalid, "the directory /%s has a malformed entry %.100q", dir, name)
		}
		copy(e.hash[:], rest)
		rest = rest[len(e.hash):]
		seen[name] = true
		entries = append(entries, e)
	}
	return entries, nil
}

func (a *archive) write(w io.Writer) error {
	// gzip writes in small pieces, and each write to a pipe is a hand-over.
	buffered := bufio.NewWriterSize(w, chunkBytes)
	zipped := gzip.NewWriter(buffered)
	out := tar.NewWriter(zipped)
	for _, e := range a.entries {
		if err := a.writeEntry(out, e); err != nil {
			return err
		}
	}
	if err := out.Close(); err != nil {
		return err
	}
	if err := zipped.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// writeEntry uses the modes and the owner that git archive does.
func (a *archive) writeEntry(out *tar.Writer, e entry) error {
	h := &tar.Header{Name: e.name, ModTime: a.modified, Uname: "root", Gname: "root"}
	var err error
	switch {
	case e.isDir():
		h.Typeflag, h.Mode, h.Name = tar.TypeDir, 0o775, e.name+"/"
	case e.mode == filemode.Symlink:
		h.Typeflag, h.Mode = tar.TypeSymlink, 0o777
		h.Linkname, err = a.objects.text(plumbing.BlobObject, e.hash)
	case e.mode&0o100 != 0:
		h.Typeflag, h.Mode, h.Size = tar.TypeReg, 0o775, e.size
	default:
		h.Typeflag, h.Mode, h.Size = tar.TypeReg, 0o664, e.size
	}
	if err != nil {
		return err
	}
	if err := out.WriteHeader(h); err != nil || !e.isFile() {
		return err
	}
	return a.objects.copyTo(out, e.hash)
}
