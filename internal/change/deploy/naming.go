package deploy

import (
	"maps"
	"slices"

	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// chooseNames leaves its plain name to config that a program may look up by name.
func (p *planner) chooseNames() error {
	var undecided []*step
	for _, s := range p.plan.Steps {
		stage := p.stageOf(s)
		told := stage.Versioned != nil || manifest.Annotation(s.object(), manifest.Versioned) != ""
		if s.versioned && s.kind().IsConfig() && !told && (stage.Options.Versioning == apiv1.VersionAuto || s.Hook != nil) {
			undecided = append(undecided, s)
		}
	}
	if len(undecided) == 0 {
		return nil
	}
	lookups := p.findLookups(undecided)
	for _, s := range undecided {
		reason, err := p.whyPlain(s, lookups[s.Target.Ref()])
		if facts.Failed(err) {
			return err
		}
		if reason != "" {
			s.versioned, s.Rolls = false, true
			s.Reason = "it keeps its plain name, because " + reason
			p.rolling[s.Target.Ref()] = p.digestOf(s)
			p.chooseStrategy(s)
		}
	}
	return nil
}

// whyPlain returns "" if the step is to be versioned. Lookup is what the request
// itself shows.
func (p *planner) whyPlain(s *step, lookup string) (string, error) {
	live, liveErr := p.facts.Usable(s.Target)
	if lookup == "" && live == nil && s.Hook == nil && !isFoundByName(s.object()) {
		return "", liveErr
	}
	family, err := p.facts.Families.Get(s.Target)
	switch {
	case err != nil || len(family.Versions) > 0:
		return "", err
	case s.Hook != nil:
		return "it is a hook", nil
	case lookup != "":
		return lookup, nil
	case isFoundByName(s.object()):
		return "Kubernetes finds its type of Secret by name", nil
	}
	return "an object of that name exists", nil
}

func isFoundByName(obj *manifest.Object) bool {
	secretType := manifest.String(obj.Object, "type")
	return secretType == "kubernetes.io/service-account-token" || secretType == "bootstrap.kubernetes.io/token"
}

// findLookups returns, for some of the config, how the request lets a program look it up.
func (p *planner) findLookups(config []*step) map[manifest.Ref]string {
	names := map[manifest.Kind][]string{}
	for _, s := range config {
		names[s.kind()] = append(names[s.kind()], s.Target.Name)
	}
	lookups := map[manifest.Ref]string{}
	for _, other := range p.plan.Steps {
		unbindable := p.namedIn(other, names, false)
		for _, s := range config {
			switch ref := s.Target.Ref(); {
			case lookups[ref] != "":
			case unbindable[ref.FullName()] != "":
				lookups[ref] = other.Target.Ref().FullName() + " names it at " + unbindable[ref.FullName()] + ", which cannot be bound"
			case grantsRead(other.object(), ref):
				lookups[ref] = other.Target.Ref().FullName() + " lets a program read it"
			}
		}
	}
	return lookups
}

// namedIn returns where a step names some config, by its full name. Unless all is
// set, it leaves out the places that are bound.
func (p *planner) namedIn(s *step, names map[manifest.Kind][]string, all bool) map[string]string {
	places := map[string]string{}
	obj := s.object()
	all = all || !manifest.Flag(obj, manifest.Bind, true)
	for _, site := range p.Binding.Table.Find(obj) {
		kind := manifest.KindOfArtifact(string(site.Type))
		if (all || site.ProtectOnly) && slices.Contains(names[kind], site.Name) {
			places[manifest.Ref{Kind: kind, Name: site.Name}.FullName()] = site.Path
		}
	}
	for kind, ofKind := range names {
		for _, mention := range p.Binding.Table.Mentions(obj, refs.Type(kind.ArtifactType()), ofKind) {
			places[manifest.Ref{Kind: kind, Name: mention.Name}.FullName()] = mention.Path
		}
	}
	return places
}

// grantsRead reports whether obj is a role that can read some config, or a binding
// to one of the cluster's own roles that can.
func grantsRead(obj *manifest.Object, config manifest.Ref) bool {
	ref := manifest.RefOf(obj)
	if !ref.Kind.Can(manifest.GrantsRights) || ref.Namespace != "" && ref.Namespace != config.Namespace {
		return false
	}
	if role := manifest.Map(obj.Object, "roleRef"); role["kind"] == "ClusterRole" {
		name := manifest.String(role, "name")
		return slices.Contains([]string{"cluster-admin", "admin", "edit"}, name) || name == "view" && config.Kind == manifest.ConfigMap
	}
	api, _ := config.Kind.API()
	return slices.ContainsFunc(manifest.Maps(obj.Object, "rules"), func(rule map[string]any) bool {
		lists := func(field string, wanted ...string) bool {
			list, _ := rule[field].([]any)
			return slices.ContainsFunc(list, func(item any) bool {
				text, isText := item.(string)
				return isText && slices.Contains(wanted, text)
			})
		}
		only, _ := rule["resourceNames"].([]any)
		return lists("apiGroups", "", "*") && lists("resources", api.Resource, "*") && lists("verbs", "get", "list", "watch", "*") &&
			(len(only) == 0 || lists("resourceNames", config.Name))
	})
}

// rollWithConfig makes a workload's pod templates change with the plain config
// that it uses, as they would with a new version.
func (p *planner) rollWithConfig(s *step) {
	if s.kind().Can(manifest.RunsOnce) || s.kind() == manifest.CronJob || s.kind() == manifest.Pod {
		return
	}
	templates := podTemplates(manifest.Map(s.Manifest, "spec"))
	if len(templates) == 0 {
		return
	}
	names := map[manifest.Kind][]string{}
	for ref := range p.rolling {
		if ref.Namespace == s.Target.Namespace {
			names[ref.Kind] = append(names[ref.Kind], ref.Name)
		}
	}
	var parts []string
	if len(names) > 0 {
		for _, fullName := range slices.Sorted(maps.Keys(p.namedIn(s, names, true))) {
			ref, _ := manifest.ParseRef(s.Target.Namespace, fullName)
			parts = append(parts, fullName, p.rolling[ref])
		}
	}
	digest := revision.Hash(parts...)
	if len(parts) == 0 {
		// A request without the config must not restart the pods by dropping the mark.
		digest = configDigestOf(s.follows)
	}
	for _, template := range templates {
		switch {
		case digest == "":
		case template["metadata"] != nil || s.kind().Can(manifest.RunsPods):
			manifest.EnsureMap(template, "metadata", "annotations")[manifest.ConfigDigest] = digest
		case len(parts) > 0:
			p.warnf("%s has a pod template with no metadata, so it is not restarted when %s changes", s.Target, parts[0])
		}
	}
}

func configDigestOf(live *manifest.Object) string {
	if live == nil {
		return ""
	}
	for _, template := range podTemplates(manifest.Map(live.Object, "spec")) {
		if digest := manifest.String(template, "metadata", "annotations", manifest.ConfigDigest); digest != "" {
			return digest
		}
	}
	return ""
}

// podTemplates finds whatever has the shape of one.
func podTemplates(value any) (found []map[string]any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			found = append(found, podTemplates(item)...)
		}
	case map[string]any:
		if len(manifest.Maps(v, "spec", "containers")) > 0 {
			return []map[string]any{v}
		}
		for _, item := range v {
			found = append(found, podTemplates(item)...)
		}
	}
	return found
}
