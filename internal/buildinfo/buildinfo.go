// Package buildinfo says which release this binary is.
package buildinfo

import (
	"cmp"
	"runtime/debug"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Set by the Makefile, from git.
var version, commit string

// Untagged is the version of a build whose commit has no release tag.
const Untagged = "untagged"

// Get describes this build. `go install` leaves its record in the binary.
func Get() apiv1.Build {
	build := apiv1.Build{Version: version, Commit: commit}
	if info, ok := debug.ReadBuildInfo(); ok {
		installed := info.Main.Version
		if revision, err := module.PseudoVersionRev(installed); err == nil {
			build.Commit = cmp.Or(build.Commit, revision)
		} else if semver.IsValid(installed) && semver.Build(installed) == "" {
			build.Version = cmp.Or(build.Version, installed)
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				build.Commit = cmp.Or(build.Commit, setting.Value)
			}
		}
	}
	build.Version, build.Commit = cmp.Or(build.Version, Untagged), cmp.Or(build.Commit, "unknown")
	return build
}
