package source

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/source/sourcetest"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

const repositoryPath = "/shop/web.git"

func gitSources(t *testing.T, accounts ...config.GitAccount) *Sources {
	t.Helper()
	return newSources(t, Options{Artifacts: config.Artifacts{GitRepo: config.GitRepo{Enabled: true, Accounts: accounts}}})
}

func gitRepo(account, reference, version, subPath string) spinnaker.Artifact {
	return spinnaker.Artifact{Type: typeGit, ArtifactAccount: account, Reference: reference, Version: version, Location: subPath}
}

// unpack describes each entry of a gzipped tar, in order.
func unpack(t *testing.T, archive string) []string {
	t.Helper()
	unzipped, err := gzip.NewReader(strings.NewReader(archive))
	if err != nil {
		t.Fatal(err)
	}
	var entries []string
	for r := tar.NewReader(unzipped); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		data, errData := io.ReadAll(r)
		if err := errors.Join(err, errData); err != nil {
			t.Fatal(err)
		}
		if h.Typeflag != tar.TypeXGlobalHeader {
			entries = append(entries, fmt.Sprintf("%s %c %o %d %q %q", h.Name, h.Typeflag, h.Mode, h.ModTime.Unix(), h.Linkname, data))
		}
	}
}

// wantArchive compares a fetch with what git itself archives.
func wantArchive(t *testing.T, s *Sources, a spinnaker.Artifact, r *sourcetest.Repository, args ...string) {
	t.Helper()
	want := unpack(t, r.Pipe("", append([]string{"archive", "--format=tar.gz"}, args...)...))
	if diff := cmp.Diff(want, unpack(t, fetched(t, s, a))); diff != "" {
		t.Errorf("%+v differs from git archive %v:\n%s", a, args, diff)
	}
}

func TestGitRepositoriesArchiveAsGitDoes(t *testing.T) {
	r := sourcetest.NewRepository(t)
	outside := sourcetest.WriteFile(t, t.TempDir(), "private", "not part of the repository")
	script := sourcetest.WriteFile(t, r.Dir, "k8s/run.sh", "true")
	if err := errors.Join(os.Symlink(outside, filepath.Join(r.Dir, "k8s", "link")), os.Symlink("k8s", filepath.Join(r.Dir, "alias")), os.Chmod(script, 0o700)); err != nil {
		t.Fatal(err)
	}
	alike := strings.Repeat("a line that lets git store one file as a delta of another\n", 200)
	first := r.Commit(map[string]string{
		"k8s/base/web.yml": alike + "one", "k8s/prod/web.yml": alike + "two", "k8s-old/web.yml": "old", "empty": "",
		"k8s/" + strings.Repeat("long/", 30) + "naïve name.yml": "deep",
		".gitattributes":     "# A comment\n*.md export-ignore\n/tests export-ignore\ncache/ export-ignore\ndocs/**/draft* text export-ignore\nk8s/tmp/** export-ignore\n",
		"k8s/.gitattributes": "KEEP.md -export-ignore\nbase/[!w]*.yml export-ignore\n",
		"README.md":          "x", "k8s/KEEP.md": "x", "k8s/base/DROP.md": "x", "k8s/base/job.yml": "x", "tests/a": "x", "k8s/tests/a": "x",
		"k8s/cache/a": "x", "cache": "x", "docs/draft1": "x", "docs/a/b/draft2": "x", "docs/a/b/final": "x", "k8s/tmp/a": "x", "notes/only.md": "x",
	})
	r.Git("update-index", "--add", "--cacheinfo", "160000,"+first+",k8s/module")
	r.Git("commit", "--quiet", "--message=Add a submodule")
	address := newServer(t, r.Handler().ServeHTTP).URL + repositoryPath
	s := gitSources(t, config.GitAccount{Name: "git"})

	wantArchive(t, s, gitRepo("git", address, "", ""), r, "master")
	for _, subPath := range []string{"k8s", "k8s/base/", "./k8s/prod/web.yml", ".", "alias"} {
		wantArchive(t, s, gitRepo("git", address, "master", subPath), r, "master", subPath)
	}
	older := gitRepo("git", address+"/", "", "")
	older.Metadata = map[string]any{"subPath": "k8s/prod"}
	wantArchive(t, s, older, r, "master", "k8s/prod")
	for _, subPath := range []string{"k8", "alias/base", "k8s/base/web.yml/x"} {
		wantRefusal(t, s, gitRepo("git", address, "", subPath), fault.NotFound, "no path "+subPath)
	}

	small := newSources(t, Options{MaxBytes: 4096, Artifacts: config.Artifacts{GitRepo: config.GitRepo{Enabled: true, Accounts: []config.GitAccount{{Name: "git"}}}}})
	wantRefusal(t, small, gitRepo("git", address, "", ""), fault.TooLarge, "artifactBytes")
	wantArchive(t, small, gitRepo("git", address, "", "k8s-old"), r, "master", "k8s-old")
}

func TestExportIgnoreFollowsGit(t *testing.T) {
	r := sourcetest.NewRepository(t)
	files := map[string]string{
		".gitattributes": `*.key private
[attr]private export-ignore -diff
public.key -private
"two words" export-ignore
"caf\303\251" export-ignore
""
!negated export-ignore
*.txt text export-ignore
keep.txt text -export-ignore
late.txt eol=lf
**/test/data export-ignore
cache/ export-ignore
lfs[[:space:]]style export-ignore
v[![:digit:]x-z] export-ignore
a[_-]b export-ignore
c[]-]d[\]] export-ignore
\[!e] export-ignore
`,
		"sub/.gitattributes": "[attr]local export-ignore\na local\nb private\n",
	}
	for _, name := range []string{
		"a.key", "public.key", "two words", "café", "negated", "a.txt", "keep.txt", "late.txt",
		"test/x/test/data", "cache/a", "sub/a", "sub/b", "sub/cache",
		"lfs style", "lfs_style", "v1", "va", "vy", "a-b", "a_b", "a.b", "c]d]", "c-d]", "c.d]", "[!e]", "f",
	} {
		files[name] = "x"
	}
	r.Commit(files)
	address := newServer(t, r.Handler().ServeHTTP).URL + repositoryPath
	wantArchive(t, gitSources(t, config.GitAccount{Name: "git"}), gitRepo("git", address, "", ""), r, "master")
}

// Azure DevOps has escapes in its paths, and serves only a client that calls itself git and asks for multi_ack_detailed.
func TestGitSuitsAStrictHost(t *testing.T) {
	r := sourcetest.NewRepository(t)
	r.Commit(map[string]string{"web.yml": "kind: Service"})
	const path = "/My%20Shop%3F100%25%2Fall/_git/web"
	strict := newServer(t, func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		call, found := strings.CutPrefix(req.URL.EscapedPath(), path)
		asksWell := req.Method == http.MethodGet || strings.Contains(string(body), "multi_ack_detailed")
		if !found || !asksWell || !strings.HasPrefix(req.UserAgent(), "git/") {
			http.Error(w, "refused", http.StatusBadRequest)
			return
		}
		req.URL.Path, req.URL.RawPath = repositoryPath+call, ""
		req.Body = io.NopCloser(strings.NewReader(string(body)))
		r.Handler().ServeHTTP(w, req)
	})
	wantArchive(t, gitSources(t, config.GitAccount{Name: "git"}), gitRepo("git", strict.URL+path, "", ""), r, "master")
}

func TestGitVersions(t *testing.T) {
	r := sourcetest.NewRepository(t)
	gitServer := newServer(t, r.Handler().ServeHTTP)
	address := gitServer.URL + repositoryPath
	s := gitSources(t, config.GitAccount{Name: "git"})
	wantRefusal(t, s, gitRepo("git", address, "", ""), fault.NotFound, "no such branch")

	var commits []string
	for i := range 5 {
		commits = append(commits, r.Commit(map[string]string{"web.yml": strings.Repeat("replicas\n", 100) + fmt.Sprint(i)}))
	}
	r.Git("tag", "--annotate", "--message=Release", "v1.0+7", commits[0])
	r.Git("tag", "light", commits[2])
	r.Git("tag", "both", commits[0])
	for branch, commit := range map[string]string{"both": commits[2], "fix/cart": commits[2], "abcdef1": commits[2], commits[3]: commits[0]} {
		r.Git("update-ref", "refs/heads/"+branch, commit)
	}
	r.Git("update-ref", "refs/pull/7/head", commits[0])
	for version, want := range map[string]int{
		"HEAD": 4, "v1.0+7": 0, "light": 2, "both": 2, "refs/tags/both": 0, "fix/cart": 2, "abcdef1": 2, "refs/pull/7/head": 0,
		commits[4]: 4, commits[1]: 1, commits[1][:7]: 1, strings.ToUpper(commits[1][:12]): 1,
		commits[3]: 3, // A branch named like a full hash must not win.
	} {
		wantArchive(t, s, gitRepo("git", address, version, ""), r, fmt.Sprint("master~", 4-want))
	}

	r.Git("config", "uploadpack.allowReachableSHA1InWant", "true")
	gitServer.seen()
	wantArchive(t, s, gitRepo("git", address, commits[1], ""), r, commits[1])
	if got := len(gitServer.seen()); got != 2 {
		t.Errorf("one commit took %d requests", got)
	}
	for _, version := range []string{"main", "1234567", strings.Repeat("1", 40)} {
		wantRefusal(t, s, gitRepo("git", address, version, ""), fault.NotFound, version)
	}
	wantRefusal(t, s, gitRepo("git", gitServer.URL+"/shop/gone.git", "", ""), fault.NotFound, "404")
	wantRefusal(t, s, gitRepo("git", newServer(t, reply("<html>")).URL, "", ""), fault.Invalid, "not answer as a git repository")
}

func TestGitLogins(t *testing.T) {
	r := sourcetest.NewRepository(t)
	r.Commit(map[string]string{"web.yml": "kind: Service"})
	for wantUser, c := range map[string]config.GitAccount{
		"ada":   {Username: "ada", Password: password, Token: "beaten"},
		"bob":   {Username: "bob", Token: password},
		"token": {TokenFile: sourcetest.WriteFile(t, t.TempDir(), "token", password+"\n")},
	} {
		c.Name = "git"
		address := newServer(t, behindLogin(wantUser, password, r.Handler())).URL + repositoryPath
		wantArchive(t, gitSources(t, c), gitRepo("git", address, "", ""), r, "master")
	}

	g := newGitHub(t)
	g.mux.Handle(repositoryPath+"/", behindLogin("x-access-token", password, r.Handler()))
	s := gitSources(t, config.GitAccount{Name: "app", GitHubApp: g.installApp(t)}, config.GitAccount{Name: "none"})
	wantArchive(t, s, gitRepo("app", g.URL+repositoryPath, "", ""), r, "master")
	wantRefusal(t, s, gitRepo("none", g.URL+repositoryPath, "", ""), fault.Forbidden, "401")
	inURL := strings.Replace(g.URL, "//", "//x-access-token:"+password+"@", 1) + repositoryPath
	wantArchive(t, s, gitRepo("none", inURL, "", ""), r, "master")
	wantRefusal(t, s, gitRepo("none", inURL, "gone", ""), fault.NotFound, "gone")
}

func TestGitRedirectsKeepCredentialsHome(t *testing.T) {
	r := sourcetest.NewRepository(t)
	r.Commit(map[string]string{"web.yml": "kind: Service"})
	other := newServer(t, r.Handler().ServeHTTP)
	const refs = repositoryPath + "/info/refs?service=git-upload-pack"
	mux := http.NewServeMux()
	mux.Handle("GET /renamed/info/refs", http.RedirectHandler(refs, http.StatusMovedPermanently))
	mux.Handle("GET /moved/info/refs", http.RedirectHandler(other.URL+refs, http.StatusMovedPermanently))
	mux.Handle(repositoryPath+"/", behindLogin(user, password, r.Handler()))
	home := strings.Replace(newServer(t, mux.ServeHTTP).URL, "127.0.0.1", "localhost", 1)
	s := gitSources(t,
		config.GitAccount{Name: "git", Username: user, Password: password},
		config.GitAccount{Name: "fenced", Username: user, Password: password, AllowedHosts: []string{"localhost"}},
	)
	wantArchive(t, s, gitRepo("fenced", home+"/renamed", "", ""), r, "master")
	wantArchive(t, s, gitRepo("git", home+"/moved", "", ""), r, "master")
	other.wantNoCredentials(t)
	wantRefusal(t, s, gitRepo("fenced", home+"/moved", "", ""), fault.Invalid, "allowedHosts")
	wantRefusal(t, s, gitRepo("fenced", other.URL+repositoryPath, "", ""), fault.Invalid, "allowedHosts")
	other.wantUntouched(t)

	// Credentials do not come back once another origin has chosen the path.
	bounce := newServer(t, http.RedirectHandler(home+"/open"+refs, http.StatusFound).ServeHTTP)
	mux.Handle("GET /bounced/info/refs", http.RedirectHandler(bounce.URL, http.StatusFound))
	mux.HandleFunc("/open/", func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != "" {
			t.Errorf("%s %s had the credentials", req.Method, req.URL)
		}
		http.StripPrefix("/open", r.Handler()).ServeHTTP(w, req)
	})
	wantArchive(t, s, gitRepo("git", home+"/bounced", "", ""), r, "master")
}

func TestGitOverSSHAndItsOwnProtocol(t *testing.T) {
	r := sourcetest.NewRepository(t)
	first := r.Commit(map[string]string{"web.yml": "one"})
	r.Commit(map[string]string{"web.yml": "two"})
	ssh, impostor := r.SSH(), r.SSH()
	t.Setenv("HOME", t.TempDir())
	otherKey := strings.Replace(readFile(t, impostor.KnownHostsFile), impostor.Address[len("127.0.0.1"):], ssh.Address[len("127.0.0.1"):], 1)
	locked := ssh.LockedKeyFile(t)
	account := func(name, key, knownHosts string) config.GitAccount {
		return config.GitAccount{Name: name, SSHPrivateKeyFilePath: key, SSHKnownHostsFilePath: knownHosts}
	}
	s := gitSources(t,
		account("known", ssh.KeyFile, ssh.KnownHostsFile),
		account("unknown", ssh.KeyFile, ""),
		account("changed", ssh.KeyFile, sourcetest.WriteFile(t, t.TempDir(), "known_hosts", otherKey)),
		account("stranger", impostor.KeyFile, ssh.KnownHostsFile),
		account("locked", locked, ssh.KnownHostsFile),
		config.GitAccount{Name: "trusting", SSHPrivateKeyFilePath: locked, SSHPrivateKeyPassphraseCmd: "echo " + password, SSHTrustUnknownHosts: true},
		config.GitAccount{Name: "token", Token: password},
		config.GitAccount{Name: "none"},
	)

	address := "ssh://git@" + ssh.Address + repositoryPath
	wantArchive(t, s, gitRepo("known", address, first, ""), r, first)
	wantArchive(t, s, gitRepo("trusting", address, "", ""), r, "master")
	wantRefusal(t, s, gitRepo("known", address+"/gone", "", ""), fault.NotFound, "the server said")
	wantRefusal(t, s, gitRepo("unknown", address, "", ""), fault.Invalid, "not a known host")
	wantRefusal(t, s, gitRepo("changed", address, "", ""), fault.Invalid, "differs")
	wantRefusal(t, s, gitRepo("stranger", address, "", ""), fault.Forbidden, "refused")
	wantRefusal(t, s, gitRepo("locked", address, "", ""), fault.Invalid, "passphrase")
	wantRefusal(t, s, gitRepo("token", address, "", ""), fault.Invalid, "http or https")
	wantRefusal(t, s, gitRepo("none", address, "", ""), fault.Invalid, "sshPrivateKeyFilePath")
	wantRefusal(t, s, gitRepo("known", "http://"+ssh.Address, "", ""), fault.Invalid, "ssh://")

	address = "git://" + r.Daemon() + repositoryPath
	wantArchive(t, s, gitRepo("none", address, "", ""), r, "master")
	wantRefusal(t, s, gitRepo("none", address+"/gone", "", ""), fault.NotFound, "the server said")
}

func TestGitFieldsAreRefusedBeforeAnyRequest(t *testing.T) {
	gitServer := newServer(t, http.NotFound)
	s := newSources(t, Options{Artifacts: config.Artifacts{GitRepo: config.GitRepo{
		Enabled: true, ValidGitURLRegex: `.*\.git`, Accounts: []config.GitAccount{{Name: "git"}},
	}}})
	address := gitServer.URL + repositoryPath
	for _, field := range []string{"--output=x", "a;b", "$(a)", "`a`", "a b", "a\n", "../a", "a/../../b"} {
		wantRefusal(t, s, gitRepo("git", address, field, ""), fault.Invalid, "the version")
		wantRefusal(t, s, gitRepo("git", address, "", field), fault.Invalid, "the sub-path")
	}
	wantRefusal(t, s, gitRepo("git", address+".zip", "", ""), fault.Invalid, "validGitUrlRegex")
	wantRefusal(t, s, gitRepo("git", sourcetest.NewRepository(t).Dir, "", ""), fault.Invalid, "the reference must be")
	gitServer.wantUntouched(t)
}
