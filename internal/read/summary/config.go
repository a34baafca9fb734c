package summary

import (
	"cmp"
	"maps"
	"strings"

	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/version"
)

// Config is the part that a ConfigMap or Secret has.
type Config struct {
	Digest string `json:"digest"`
	// Keys has a short digest of each value, unless there are too many.
	Keys map[string]string `json:"keys,omitzero"`
	// Edited says that it no longer has the content that was applied to it.
	Edited bool `json:"edited,omitzero"`
	// Reapplied says of a version that somebody has replaced the record of what was
	// applied, so that only the artifact store can tell whether it was edited.
	Reapplied bool `json:"reapplied,omitzero"`
	// PerAccount says that it is meant to differ between accounts.
	PerAccount bool `json:"perAccount,omitzero"`
	// The rest is set for a version. Stamps are Spinnaker's annotations, and ours.
	Stamps     map[string]string `json:"stamps,omitzero"`
	Created    int64             `json:"created,omitzero"`
	DeployedAt int64             `json:"deployedAt,omitzero"`
}

func (r Reducer) configOf(lazy *manifest.Lazy, stated bool) *Config {
	lazy.Load()
	obj := lazy.Object
	config := &Config{Digest: r.Digest(obj), Keys: r.keysOf(obj), PerAccount: manifest.Flag(obj, manifest.PerAccount, false)}
	if writer, _ := lazy.Writer(kube.IsOwnManager); stated && !kube.IsClientSideApply(writer) {
		config.Edited = r.isEdited(obj, config.Digest, writer)
	}
	config.Reapplied = isReapplied(obj)
	if _, _, isVersion := manifest.VersionOf(obj); !isVersion || obj.GetDeletionTimestamp() != nil {
		return config
	}
	config.Stamps = map[string]string{}
	config.Created = obj.GetCreationTimestamp().UnixMilli()
	config.DeployedAt = version.NotedOn(obj).Latest()
	for key := range manifest.Map(obj.Object, "metadata", "annotations") {
		if strings.Contains(key, ".spinnaker.io/") {
			config.Stamps[key] = manifest.Annotation(obj, key)
		}
	}
	return config
}

// Values returns a ConfigMap's or Secret's, by key.
func Values(obj *manifest.Object) map[string]any {
	content, values := manifest.Content(obj), map[string]any{}
	maps.Copy(values, manifest.Map(content, "data"))
	maps.Copy(values, manifest.Map(content, "binaryData"))
	return values
}

// keysOf takes each digest as of a Secret, so that it is keyed, and no value can be guessed from it.
func (r Reducer) keysOf(obj *manifest.Object) map[string]string {
	const most, length = 500, 10
	values := Values(obj)
	if len(values) > most {
		return nil
	}
	keys := make(map[string]string, len(values))
	for key, value := range values {
		alone := &manifest.Object{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "data": map[string]any{key: value}}}
		keys[key] = revision.Hash(r.Digest(alone))[:length]
	}
	return keys
}

// isEdited does not count the keys that a controller has filled in.
func (r Reducer) isEdited(live *manifest.Object, digest, writer string) bool {
	applied := manifest.LastAppliedOf(live)
	if applied == nil || r.Digest(applied) == digest {
		return false
	}
	has := Values(live)
	for key, value := range Values(applied) {
		if text, _ := value.(string); text != "" && has[key] != text {
			return true
		}
	}
	return kube.IsHandEdit(writer)
}

// isReapplied goes by the record of what was applied: a deploy's names the application, and is no copy of a live object.
func isReapplied(live *manifest.Object) bool {
	_, _, isVersion := manifest.SplitVersion(live.GetName())
	applied := manifest.Annotation(live, manifest.LastApplied)
	if !isVersion || applied == "" && manifest.Annotation(live, manifest.MonikerApplication) != "" {
		return false
	}
	return !strings.Contains(applied, manifest.MonikerApplication) ||
		strings.Contains(applied, `"resourceVersion":`) || strings.Contains(applied, `"uid":`)
}

// latestVersions returns, by plain name, the version of each config that was deployed last.
func latestVersions(objects []*Object) map[manifest.Ref]*Object {
	latest := map[manifest.Ref]*Object{}
	for _, o := range objects {
		if o.Config == nil || o.Config.Stamps == nil {
			continue
		}
		name, number, _ := manifest.SplitVersion(o.Name)
		if other := latest[o.Named(name)]; other != nil {
			_, otherNumber, _ := manifest.SplitVersion(other.Name)
			if cmp.Or(cmp.Compare(o.Config.DeployedAt, other.Config.DeployedAt), cmp.Compare(number, otherNumber)) < 0 {
				continue
			}
		}
		latest[o.Named(name)] = o
	}
	return latest
}
