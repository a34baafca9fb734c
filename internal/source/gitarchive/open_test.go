package gitarchive

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/outbound"
	"github.com/clouddriver/clouddriver/internal/source/sourcetest"
)

const mib = 1 << 20

func TestCloneURLs(t *testing.T) {
	for text, want := range map[string]string{
		"https://me@git.example/shop/web.git":   "https git.example /shop/web.git",
		"https://git.example/My%20Shop/_git/w":  "https git.example /My Shop/_git/w",
		"git@git.example:shop/web.git":          "ssh git.example shop/web.git",
		"ssh://git@git.example:7999/~me/w.git":  "ssh git.example:7999 /~me/w.git",
		"git://git.example/web":                 "git git.example /web",
		"":                                      "",
		"/srv/web.git":                          "",
		"../web":                                "",
		"file:///srv/web.git":                   "",
		"file://localhost/srv/web.git":          "",
		"ext::sh -c id":                         "",
		"--upload-pack=id":                      "",
		"ssh://-oProxyCommand=id/web":           "",
		"git@-oProxyCommand=id:web":             "",
		"-o@git.example:web":                    "",
		"git@git.example:-web":                  "",
		"git@git.example:web';id'":              "",
		"ssh://git.example/web%27%3Bid%27":      "",
		"git://git.example/web%00host=other":    "",
		"https://git.example/shop/%2e%2e/other": "",
		"https://me:hunter2@git.example/w?x=1":  "",
	} {
		var got string
		u, err := ParseURL(text)
		if err == nil {
			got = fmt.Sprint(u.Scheme, " ", u.Host, " ", u.Path)
		} else if !fault.Is(err, fault.Invalid) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("ParseURL(%q): %v", text, err)
		}
		if got != want {
			t.Errorf("ParseURL(%q) = %q, want %q", text, got, want)
		}
	}
}

func serve(t *testing.T, r *sourcetest.Repository) Remote {
	t.Helper()
	server := httptest.NewServer(r.Handler())
	t.Cleanup(server.Close)
	address, err := ParseURL(server.URL + "/shop/web.git")
	if err != nil {
		t.Fatal(err)
	}
	return OverHTTP(outbound.NewClient(outbound.Within()), address, nil)
}

func wantRefusal(t *testing.T, remote Remote, version string, memory *Budget, code fault.Code, mention string) {
	t.Helper()
	before := memory.used.Load()
	archive, err := Open(t.Context(), remote, Request{Version: version, Memory: memory, MaxBytes: 64 * mib})
	if err == nil {
		_ = archive.Close()
	}
	if !fault.Is(err, code) || !strings.Contains(err.Error(), mention) {
		t.Errorf("%s: got %v, want code %d and a mention of %q", version, err, code, mention)
	}
	if kept := memory.used.Load() - before; kept != 0 {
		t.Errorf("%s: %d bytes were not given back", version, kept)
	}
}

func TestForgedTreesAreRefused(t *testing.T) {
	r := sourcetest.NewRepository(t)
	remote := serve(t, r)
	write := func(kind, text string) string {
		return strings.TrimSpace(r.Pipe(text, "hash-object", "-w", "--literally", "--stdin", "-t", kind))
	}
	tree := func(mode, target string, names ...string) string {
		raw, _ := hex.DecodeString(target)
		var text string
		for _, name := range names {
			text += mode + " " + name + "\x00" + string(raw)
		}
		return write("tree", text)
	}
	publish := func(root string) {
		r.Git("update-ref", "refs/heads/master", r.Git("commit-tree", "-m", "Forge", root))
	}

	blob := write("blob", "text")
	for _, names := range [][]string{{".."}, {"../up"}, {".GIT"}, {"twice", "twice"}} {
		publish(tree("100644", blob, names...))
		wantRefusal(t, remote, "master", NewBudget(mib), fault.Invalid, "malformed entry")
	}

	// Ten trees that stand for a billion files.
	letters := strings.Split("abcdefgh", "")
	root := tree("100644", blob, letters...)
	for range 9 {
		root = tree("40000", root, letters...)
	}
	publish(root)
	wantRefusal(t, remote, "master", NewBudget(256*mib), fault.TooLarge, "larger than")
}

func TestFetchesShareABudgetOfMemory(t *testing.T) {
	r := sourcetest.NewRepository(t)
	remote := serve(t, r)
	noise := make([]byte, mib)
	_, _ = rand.Read(noise)
	r.Git("tag", "zeros", r.Commit(map[string]string{"file": string(make([]byte, 4*mib))}))
	r.Commit(map[string]string{"file": string(noise)})

	wantRefusal(t, remote, "master", NewBudget(mib/2), fault.TooLarge, "memory")
	// The pack is tiny, and what it unpacks to is not.
	memory := NewBudget(3 * mib)
	wantRefusal(t, remote, "zeros", memory, fault.TooLarge, "memory")

	// That master fits at all shows that its history was left behind.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	unread, err := Open(ctx, remote, Request{Version: "master", Memory: memory, MaxBytes: 64 * mib})
	if err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, remote, "master", memory, fault.Unavailable, "other git fetches")
	cancel()
	<-unread.(*piped).done
	if _, err := io.Copy(io.Discard, unread); err == nil || memory.used.Load() != 0 {
		t.Errorf("a cancelled fetch ended with %v and holds %d bytes", err, memory.used.Load())
	}
}

func TestEndlessListOfRefsIsRefused(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		ref := strings.Repeat("1", 40) + " refs/heads/" + strings.Repeat("x", 60000)
		for line := ref + "\x00\n"; ; line = ref + "\n" {
			if _, err := fmt.Fprintf(w, "%04x%s", len(line)+4, line); err != nil {
				return
			}
		}
	}))
	defer server.Close()
	address, err := ParseURL(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	remote := OverHTTP(outbound.NewClient(outbound.Within()), address, nil)
	wantRefusal(t, remote, "master", NewBudget(mib), fault.TooLarge, "list of refs")
}

func TestADeltaIsChargedForItsResult(t *testing.T) {
	for start, want := range map[string]int64{"\x05\x80\x80\x80\x80\x04rest": 1 << 30, "\x05\x07": 7, "\x05\x80": 1<<63 - 1} {
		var p prefix
		_, _ = p.Write([]byte(start))
		if got := p.resultSize(); got != want {
			t.Errorf("resultSize(%q) = %d, want %d", start, got, want)
		}
	}
}
