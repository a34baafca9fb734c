package deploy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
)

// stamps are the annotations and labels that Java Clouddriver writes. Ours must
// match them to the letter, or the first deploy after a move restarts every pod.
type stamps struct {
	// artifact says what the object is. The others yield to the manifest's own.
	artifact, moniker map[string]any
	app, managedBy    string
	sequence          string
}

func (p *planner) stampsOf(s *step) stamps {
	kind, m := s.Target.Ref().Kind, p.stageOf(s).Moniker
	st := stamps{
		artifact:  map[string]any{manifest.ArtifactType: kind.ArtifactType(), manifest.ArtifactLocation: s.location, manifest.ArtifactVersion: ""},
		moniker:   map[string]any{manifest.MonikerCluster: cmp.Or(m.Cluster, manifest.Ref{Kind: kind, Name: s.BaseName}.FullName())},
		app:       m.App,
		managedBy: p.ManagedBy,
	}
	if !s.Generated {
		st.artifact[manifest.ArtifactName] = s.BaseName
	}
	if m.App != "" {
		st.moniker[manifest.MonikerApplication] = m.App
	}
	if m.Stack != nil {
		st.moniker[manifest.MonikerStack] = *m.Stack
	}
	if m.Detail != nil {
		st.moniker[manifest.MonikerDetail] = *m.Detail
	}
	switch {
	case s.Version != nil:
		st.sequence = strconv.Itoa(s.Version.Number)
		st.artifact[manifest.ArtifactVersion] = manifest.FormatVersion(s.Version.Number)
		st.artifact[manifest.MonikerSequence] = st.sequence
	case m.Sequence != nil:
		st.sequence = strconv.Itoa(*m.Sequence)
		st.moniker[manifest.MonikerSequence] = st.sequence
	}
	return st
}

// annotate stamps a metadata map. Stale artifact stamps, as an exported manifest
// has, are corrected only if overwrite is set.
func (st stamps) annotate(metadata map[string]any, overwrite bool) {
	annotations := manifest.EnsureMap(metadata, "annotations")
	addMissing(annotations, st.moniker)
	addMissing(annotations, st.artifact)
	if overwrite {
		maps.Copy(annotations, st.artifact)
	}
}

// label stamps a metadata map, leaving alone the keys in selected.
func (st stamps) label(metadata map[string]any, selected []string) error {
	if st.managedBy == "" {
		return nil
	}
	labels := manifest.EnsureMap(metadata, "labels")
	set := func(key, value string) {
		if value != "" && !slices.Contains(selected, key) {
			labels[key] = value
		}
	}
	set(manifest.ManagedByLabel, st.managedBy)
	set(manifest.MonikerSequence, st.sequence)
	if labels[manifest.NameLabel] != nil {
		return nil
	}
	if len(validation.IsValidLabelValue(st.app)) > 0 {
		return fault.New(fault.Invalid, "the application's name, %q, cannot be the value of the label %s, which takes up to 63 letters, digits, "+
			"and inner '-', '_' or '.'; rename the application, or set that label in the manifest", st.app, manifest.NameLabel)
	}
	set(manifest.NameLabel, st.app)
	return nil
}

func addMissing(to, from map[string]any) {
	for key, value := range from {
		if _, ok := to[key]; !ok {
			to[key] = value
		}
	}
}

// selectedLabels returns the template's labels that obj's own selector tests.
func selectedLabels(obj *manifest.Object) (keys []string) {
	selector := manifest.Map(obj.Object, "spec", "selector")
	expressions := manifest.Maps(selector, "matchExpressions")
	for key := range manifest.Map(manifest.Template(obj), "metadata", "labels") {
		tests := func(expression map[string]any) bool { return expression["key"] == key }
		if selector[key] != nil || manifest.Map(selector, "matchLabels")[key] != nil || slices.ContainsFunc(expressions, tests) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (p *planner) stamp(s *step) error {
	obj, st := s.object(), p.stampsOf(s)
	st.annotate(manifest.Map(s.Manifest, "metadata"), true)
	if err := st.label(manifest.Map(s.Manifest, "metadata"), nil); err != nil {
		return fmt.Errorf("%s: %w", s.Target, err)
	}
	if s.Version == nil && !s.Recreate && stampedByGoClouddriver(s.follows) {
		if kept, err := p.keepTemplateStamps(s, s.follows); kept || err != nil {
			return err
		}
	}
	metadata := manifest.Map(manifest.Template(obj), "metadata")
	if metadata == nil {
		return nil
	}
	st.annotate(metadata, s.Version != nil)
	if p.stageOf(s).SkipSpecTemplateLabels {
		return nil
	}
	if err := st.label(metadata, selectedLabels(obj)); err != nil {
		return fmt.Errorf("the pod template of %s: %w", s.Target, err)
	}
	return nil
}

// stampedByGoClouddriver tells by the version annotation, which Java writes on
// every template, though empty, and go-clouddriver only on a versioned one.
func stampedByGoClouddriver(live *manifest.Object) bool {
	if live == nil || manifest.Annotation(live, manifest.ArtifactType) == "" {
		return false
	}
	metadata := manifest.Map(manifest.Template(live), "metadata")
	return metadata != nil && manifest.Map(metadata, "annotations")[manifest.ArtifactVersion] == nil
}

// keepTemplateStamps gives the step's template the live one's stamps, if the
// template would then stay as it is. Only the cluster can tell that for sure,
// since it fills in defaults, so it is asked with a dry run.
func (p *planner) keepTemplateStamps(s *step, live *manifest.Object) (kept bool, err error) {
	liveMetadata := manifest.Map(manifest.Template(live), "metadata")
	app := manifest.String(liveMetadata, "annotations", manifest.MonikerApplication)
	if manifest.Template(s.object()) == nil || app != "" && app != p.req.Moniker.App {
		return false, nil
	}
	candidate := s.object().DeepCopy()
	carry := func(field string, keys ...string) {
		for _, key := range keys {
			if value, ok := manifest.Map(liveMetadata, field)[key]; ok {
				manifest.EnsureMap(manifest.Template(candidate), "metadata", field)[key] = value
			}
		}
	}
	if manifest.Map(liveMetadata, "annotations")[manifest.ArtifactType] != nil {
		carry("annotations", manifest.ArtifactType, manifest.ArtifactName, manifest.ArtifactLocation)
		carry("annotations", manifest.MonikerApplication, manifest.MonikerCluster)
		carry("labels", manifest.ManagedByLabel)
		if manifest.String(manifest.Template(candidate), "metadata", "labels", manifest.NameLabel) == "" {
			carry("labels", manifest.NameLabel)
		}
	}

	desired := s.desired()
	desired.Object = candidate
	after := live
	write, err := kube.Apply(desired, live)
	if write != nil {
		after, err = p.facts.Trial(write)
	}
	switch {
	case errors.Is(err, kube.ErrChanged):
		return false, fmt.Errorf("%s has just changed: %w", s.Target, execute.ErrStale)
	case fault.Is(err, fault.Invalid), kube.Refused(err) && !fault.Is(err, fault.Unavailable):
		// That is for the step itself to meet, and to report.
		return false, nil
	case err != nil || !reflect.DeepEqual(manifest.Template(after), manifest.Template(live)):
		return false, err
	}
	s.Manifest = candidate.Object
	return true, nil
}
