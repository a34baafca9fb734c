package source

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/source/docker"
	"github.com/clouddriver/clouddriver/internal/source/sourcetest"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

func chart(account, name, version string) spinnaker.Artifact {
	return spinnaker.Artifact{Type: typeChart, ArtifactAccount: account, Name: name, Version: version}
}

func TestChartsFromARepositoryThatHelmBuilt(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "stable")
	older := sourcetest.PackageChart(t, dir, "web", "1.9.0")
	newer := sourcetest.PackageChart(t, dir, "web", "1.10.0-rc.1")
	sourcetest.Helm(t, "repo", "index", dir)
	repository := newServer(t, behindLogin(user, password, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".tgz") {
			w.Header().Set("Content-Encoding", "gzip")
		}
		http.FileServer(http.Dir(root)).ServeHTTP(w, r)
	})))
	settings := config.HelmAccount{Name: "charts", Repository: repository.URL + "/stable", Username: user, Password: password}
	trusting := settings
	trusting.Name, trusting.DangerouslyPassCredentials = "trusting", true
	s := newSources(t, Options{Artifacts: config.Artifacts{Helm: enabled(settings, trusting)}})

	wantContent(t, s, chart("charts", "web", "1.9.0"), readFile(t, older))
	wantContent(t, s, chart("charts", "web", ""), readFile(t, newer))
	wantContent(t, s, spinnaker.Artifact{Type: typeIndex, ArtifactAccount: "charts"}, readFile(t, filepath.Join(dir, "index.yaml")))
	wantRefusal(t, s, chart("charts", "web", "1.9"), fault.Invalid, "no version 1.9 of chart web")
	wantRefusal(t, s, chart("charts", "api", ""), fault.Invalid, "no chart named api")
	if got, err := s.Versions(t.Context(), "charts", typeChart, "web"); err != nil || !slices.Equal(got, []string{"1.10.0-rc.1", "1.9.0"}) {
		t.Errorf("Versions = %v, %v", got, err)
	}

	// A new index is seen at once. This one names another origin.
	mirror := newServer(t, http.FileServer(http.Dir(dir)).ServeHTTP)
	api := sourcetest.PackageChart(t, dir, "api", "0.1.0")
	sourcetest.Helm(t, "repo", "index", dir, "--url", mirror.URL)
	if got, err := s.Names(t.Context(), "charts", typeChart); err != nil || !slices.Equal(got, []string{"api", "web"}) {
		t.Errorf("Names = %v, %v", got, err)
	}
	wantContent(t, s, chart("charts", "api", ""), readFile(t, api))
	mirror.wantNoCredentials(t)
	fetched(t, s, chart("trusting", "api", ""))
	if _, got, _ := mirror.seen()[0].BasicAuth(); got != password {
		t.Error("the password was kept from the mirror, against the account's wish")
	}
}

func TestOddAndHostileIndexes(t *testing.T) {
	urls := "[" + strings.Repeat("u,", 999) + "u]"
	bomb := "u: &u " + urls + "\nv: &v {urls: *u}\nc: &c [" + strings.Repeat("*v,", 999) + "*v]\nentries:\n"
	for i := range 1000 {
		bomb += fmt.Sprintf("  c%d: *c\n", i)
	}
	indexes := map[string]string{
		"numeric": "entries: {web: [{version: 1.10, keywords: [use:\u00a0web], urls: [gone.tgz, /web.tgz]}]}",
		"local":   "entries: {web: [{version: '1.10', urls: ['file:///web.tgz']}]}",
		"no-urls": "entries: {web: [{version: '1.10'}]}",
		"page":    "<html>Sign in</html>",
		"bomb":    bomb,
		"long":    "v: &v " + strings.Repeat("1", 200_000) + "\nentries: {web: [" + strings.Repeat("{version: *v},", 1000) + "]}",
		"tiny":    "entries: {web: [" + strings.Repeat("{},", maxIndexValues) + "]}",
		"huge":    strings.Repeat("#", maxIndexBytes+1),
	}
	mux := http.NewServeMux()
	mux.Handle("/web.tgz", reply("chart"))
	repository := newServer(t, mux.ServeHTTP)
	accounts := []config.HelmAccount{{Name: "missing", Repository: repository.URL}}
	for name, index := range indexes {
		mux.Handle("/"+name+"/index.yaml", reply(index))
		accounts = append(accounts, config.HelmAccount{Name: name, Repository: repository.URL + "/" + name + "/"})
	}
	s := newSources(t, Options{Artifacts: config.Artifacts{Helm: enabled(accounts...)}})
	wantContent(t, s, chart("numeric", "web", "1.10"), "chart")
	wantRefusal(t, s, chart("local", "web", ""), fault.Invalid, "scheme")
	wantRefusal(t, s, chart("no-urls", "web", ""), fault.Invalid, "no usable URL")
	wantRefusal(t, s, chart("page", "web", ""), fault.Invalid, "not a chart index")
	wantRefusal(t, s, chart("bomb", "web", ""), fault.Invalid, "aliases")
	wantRefusal(t, s, chart("long", "web", ""), fault.Invalid, "aliases")
	wantRefusal(t, s, chart("tiny", "web", ""), fault.Invalid, "values")
	wantRefusal(t, s, chart("huge", "web", ""), fault.TooLarge, "index")
	wantRefusal(t, s, chart("missing", "web", ""), fault.NotFound, "index.yaml")
}

func TestVersionsSortAsInMaven(t *testing.T) {
	ascending := []string{
		"0.9", "1.0.0-alpha", "1.0.0-alpha2", "1.0.0-a10", "1.0.0-beta", "1.0.0-rc9", "1.0.0-RC10", "1.0.0-SNAPSHOT",
		"1.0.0", "1.0.0-build9", "1.0.0-build10", "1.0.0-9", "1.0.0-10", "1.0.1", "1.9.0", "1.10.0", "1.20260101000000000000000.0", "2",
	}
	for i, lower := range ascending {
		for _, higher := range ascending[i+1:] {
			if compareVersions(lower, higher) >= 0 || compareVersions(higher, lower) <= 0 {
				t.Errorf("%s does not sort below %s", lower, higher)
			}
		}
	}
	for _, same := range []string{"1", "1.0", "01.0.0", "1.0.0-final", "1-0"} {
		if compareVersions(same, "1.0.0") != 0 {
			t.Errorf("%s differs from 1.0.0", same)
		}
	}
}

func TestOCIChartsThatHelmPushed(t *testing.T) {
	server := sourcetest.NewRegistry(t)
	file := sourcetest.PackageChart(t, t.TempDir(), "web", "1.2.0+7")
	server.PushChart(file, "charts")
	settings, stranger := server.Account("oci"), server.Account("stranger")
	settings.HelmOCIRepositories, stranger.Password = []string{"charts/web"}, "wrong"
	registries, err := docker.New(config.DockerRegistry{Enabled: true, Accounts: []config.RegistryAccount{settings, stranger}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer registries.Close()
	s := newSources(t, Options{Registries: registries})
	image := func(account, name, version string) spinnaker.Artifact {
		return spinnaker.Artifact{Type: typeOCIChart, ArtifactAccount: account, Name: name, Version: version}
	}

	wantContent(t, s, image("oci", "charts/web", "1.2.0_7"), readFile(t, file))
	wantContent(t, s, image("oci", "charts/web", "1.2.0+7"), readFile(t, file))
	wantRefusal(t, s, image("oci", "charts/web", "9"), fault.NotFound, "charts/web:9")
	wantRefusal(t, s, image("oci", "charts/web", ""), fault.Invalid, "not a tag")
	wantRefusal(t, s, image("oci", "charts/web", "../../_catalog"), fault.Invalid, "not a tag")
	wantRefusal(t, s, image("oci", "../web", "1"), fault.Invalid, "not the name of a repository")
	wantRefusal(t, s, image("stranger", "charts/web", "1.2.0_7"), fault.Forbidden, "401")
	if got, err := s.Names(t.Context(), "oci", typeOCIChart); err != nil || !slices.Equal(got, []string{"charts/web"}) {
		t.Errorf("Names = %v, %v", got, err)
	}
	if got, err := s.Versions(t.Context(), "oci", typeOCIChart, "charts/web"); err != nil || !slices.Equal(got, []string{"1.2.0_7"}) {
		t.Errorf("Versions = %v, %v", got, err)
	}
}
