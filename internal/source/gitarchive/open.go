// Package gitarchive gives what "git archive" would, from a remote repository.
//
// It runs no program and touches no disk: one commit's pack is held in memory,
// and files go from there into the archive. A symbolic link is archived as a
// link and never followed. Of a repository's attributes only export-ignore has
// any effect.
package gitarchive

import (
	"cmp"
	"context"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/safe"
)

// Request says what to archive.
type Request struct {
	// Version is a branch, a tag, a full ref or a commit, which may be shortened.
	Version string
	// SubPath keeps only what lies under it. It is not stripped from the names.
	SubPath string
	Memory  *Budget
	// MaxBytes bounds the archive before it is compressed.
	MaxBytes int64
}

var (
	// plainName is Java's alphabet for versions and paths, and the plus sign of
	// semantic versions.
	plainName = regexp.MustCompile(`^[A-Za-z0-9/_.][A-Za-z0-9/_.+-]*$`)
	// plainPath needs no quoting between the single quotes of an SSH command.
	plainPath = regexp.MustCompile(`^/?[A-Za-z0-9_.~][A-Za-z0-9/_.~+@% -]*$`)
	plainUser = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]*$`)
	// scpLike is git's short form of an SSH address: git@host:path.
	scpLike = regexp.MustCompile(`^([^@/:]+)@([^@/:]+):(.+)$`)
)

// Check refuses a version or a sub-path that could be taken for anything else.
func (r Request) Check() error {
	const rule = "may hold only letters, digits and /_.+-, with no leading hyphen and no \"..\""
	if !plainName.MatchString(r.Version) || strings.Contains(r.Version, "..") {
		return fault.New(fault.Invalid, "the version %q %s", r.Version, rule)
	}
	if r.SubPath != "" && (!plainName.MatchString(r.SubPath) || hasParent(r.SubPath)) {
		return fault.New(fault.Invalid, "the sub-path %q %s", r.SubPath, rule)
	}
	return nil
}

func hasParent(path string) bool { return slices.Contains(strings.Split(path, "/"), "..") }

// ParseURL reads a clone URL. The short form of SSH comes back with the scheme
// ssh and its path as it was given, which may be relative. An error does not
// quote the text, which may hold a password.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if m := scpLike.FindStringSubmatch(text); m != nil {
		u, err = &url.URL{Scheme: "ssh", User: url.User(m[1]), Host: m[2], Path: m[3]}, nil
	}
	if err != nil || !slices.Contains([]string{"http", "https", "ssh", "git"}, u.Scheme) || u.Hostname() == "" {
		return nil, fault.New(fault.Invalid, "the reference must be an http, https, ssh or git URL, or git@HOST:PATH")
	}
	if !isPlainURL(u) {
		return nil, fault.New(fault.Invalid,
			"the reference has a query, a \"..\", a leading hyphen or a character that a clone URL may not have")
	}
	return u, nil
}

func isPlainURL(u *url.URL) bool {
	if u.RawQuery != "" || u.Fragment != "" || hasParent(u.Path) || strings.HasPrefix(u.Host, "-") {
		return false
	}
	if strings.HasPrefix(u.Scheme, "http") {
		return true
	}
	user := u.User.Username()
	return plainPath.MatchString(u.Path) && (user == "" || plainUser.MatchString(user))
}

// Open fetches the version, and returns it as a gzipped tar with no wrapping
// directory. Every directory precedes what it holds, as Rosco requires.
func Open(ctx context.Context, remote Remote, r Request) (io.ReadCloser, error) {
	if err := r.Check(); err != nil {
		return nil, err
	}
	held := &lease{budget: r.Memory}
	a, err := prepare(ctx, remote, r, held)
	if err != nil {
		held.release()
		return nil, err
	}

	reader, writer := io.Pipe()
	done := make(chan struct{})
	safe.Go(func() {
		defer close(done)
		defer held.release()
		// A reader that has stopped without closing must not pin the pack.
		stop := safe.AfterDone(ctx, func() { writer.CloseWithError(ctx.Err()) })
		defer stop()
		writer.CloseWithError(safe.Call(func() error { return a.write(writer) }))
	})
	return &piped{reader, done}, nil
}

func prepare(ctx context.Context, remote Remote, r Request, held *lease) (*archive, error) {
	objects, commit, err := fetch(ctx, remote, r.Version, held)
	if err != nil {
		// A cancelled connection reports itself as closed, which explains nothing.
		return nil, cmp.Or(ctx.Err(), err)
	}
	return newArchive(ctx, objects, commit, r, held)
}

// piped gives the pack's memory back before Close returns.
type piped struct {
	*io.PipeReader
	done <-chan struct{}
}

func (p *piped) Close() error {
	err := p.PipeReader.Close()
	<-p.done
	return err
}
