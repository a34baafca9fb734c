package refs

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Mention is a place that seems to name something, but that no site covers.
type Mention struct {
	Name, Path string
}

var (
	// freeFormMaps are the only places, besides a container's arguments and
	// environment, where a built-in kind has room for a reference we don't know.
	freeFormMaps = setOf(`parameters volumeAttributes options`)

	// otherThings are words that, in a field, flag or variable name, say that
	// the value is not a ConfigMap or Secret.
	otherThings = setOf(`account addr address alert app application backend bucket claim class cluster
		component container daemonset database db deploy deployment dir domain election endpoint gateway
		group host hostname id image ingress instance job key kind label lease mount n namespace ns path
		pod port prefix queue record release role route server service statefulset subdomain subject svc
		tag template topic type uri url user username version volume webhook`)

	// otherKinds are what kubectl writes before a slash.
	otherKinds = setOf(`cronjob daemonset deploy deployment ds job pod service statefulset sts svc`)
)

// Mentions finds where the object seems to name one of the given ConfigMaps or
// Secrets outside any site, in path order. It is a guess that feeds a warning,
// and real manifests give one name to a Service, a volume and a ConfigMap
// alike, so it passes over whatever is evidently something else.
func (t *Table) Mentions(obj *unstructured.Unstructured, typ Type, names []string) []Mention {
	if obj == nil || len(names) == 0 {
		return nil
	}
	gk := obj.GroupVersionKind().GroupKind()
	if gk.Group == "" && (gk.Kind == "ConfigMap" || gk.Kind == "Secret") || gk.Kind == "CustomResourceDefinition" {
		return nil
	}
	s := mentionSearch{typ: typ, names: names, custom: !Builtin(gk), prometheus: gk.Group == "monitoring.coreos.com"}
	s.search(slot{value: obj.Object})
	if s.prometheus && gk.Kind == "Alertmanager" {
		s.defaultAlertmanagerSecret(obj)
	}
	if len(s.found) == 0 {
		return nil
	}

	covered := map[string]bool{}
	for _, site := range t.Find(obj) {
		covered[site.Path] = true
	}
	found := slices.DeleteFunc(s.found, func(m Mention) bool { return covered[m.Path] })
	if len(found) == 0 {
		return nil
	}
	slices.SortFunc(found, func(a, b Mention) int {
		return cmp.Or(comparePaths(a.Path, b.Path), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(found)
}

type mentionSearch struct {
	walker
	typ        Type
	names      []string
	custom     bool
	prometheus bool
	found      []Mention
}

func (s *mentionSearch) wanted(name string) bool {
	return name != "" && slices.Contains(s.names, name)
}

func (s *mentionSearch) report(name string) {
	s.found = append(s.found, Mention{Name: name, Path: s.trail.text(false)})
}

func (s *mentionSearch) search(at slot) {
	text, isText := at.value.(string)
	if !isText {
		s.children(at, func(child slot) {
			if !s.bookkeeping(child) && !holdsLabels(child) {
				s.search(child)
			}
		})
		return
	}
	if !slices.ContainsFunc(s.names, func(name string) bool { return strings.Contains(text, name) }) {
		return
	}
	if s.prometheus {
		s.prometheusMount(text)
	}
	switch {
	case at.list != nil && (at.key == "args" || at.key == "command"):
		if at.index > 0 {
			s.words(text, scalar(at.list[at.index-1]))
		} else if at.key == "args" || !s.wanted(text) {
			// The first word of a command is the program.
			s.words(text, "")
		}
	case at.key == "value" && s.trail.keyBack(1) == "env":
		s.words(text, stringAt(at.owner, "name"))
	case s.wanted(text) && s.wholeValue(at):
		s.report(text)
	}
}

// holdsLabels reports whether a value is labels, or selects by them. Some
// operators call a reference a secretSelector or secretKeySelector.
func holdsLabels(at slot) bool {
	if _, isText := at.value.(string); isText {
		return false
	}
	switch at.key {
	case "labels", "annotations", "selector", "matchExpressions", "affinity", "tolerations":
		return true
	}
	for _, suffix := range []string{"Labels", "Annotations", "Metadata", "elabelings", "Selector"} {
		if strings.HasSuffix(at.key, suffix) {
			return suffix != "Selector" || stringAt(at.value, "name") == ""
		}
	}
	return false
}

// wholeValue judges a field that holds nothing but the name.
func (s *mentionSearch) wholeValue(at slot) bool {
	if len(s.trail) == 1 && (at.key == "kind" || at.key == "apiVersion") {
		return false
	}
	if !s.custom {
		return freeFormMaps[s.trail.keyBack(1)] && s.plausible(at.key)
	}
	if at.key == "value" {
		return s.plausible(stringAt(at.owner, "name"))
	}
	if at.key != "name" {
		return s.plausible(at.key)
	}
	if kind := stringAt(at.owner, "kind"); kind != "" {
		return typeHinted(kind) == s.typ
	}
	parent := s.trail.keyBack(1)
	if n := len(s.trail); n >= 2 && s.trail[n-2].entry {
		// A list entry's name is its own, unless the list is one of references.
		return typeHinted(parent) == s.typ || strings.HasSuffix(parent, "Refs") && s.plausible(parent)
	}
	return s.plausible(parent)
}

// words searches a command line or a variable's value. A word is judged by its
// label: the flag in "--flag=x" and "--flag x", or the kind in "get secret x".
func (s *mentionSearch) words(text, label string) {
	if strings.Contains(label, "=") {
		label = ""
	}
	isBreak := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(";\"'`[]", r) }
	labelled := true
	for word := range strings.FieldsFuncSeq(text, isBreak) {
		if equals := strings.LastIndexByte(word, '='); equals >= 0 {
			label, labelled = word[:equals], true
			word = word[equals+1:]
			if word == "" {
				continue // the value is quoted, and so is the next word
			}
			s.items(word, label, labelled)
			label, labelled = "", false
			continue
		}
		s.items(word, label, labelled)
		if !strings.HasSuffix(word, ",") {
			// Any other word of a script is likelier prose, or a host to call.
			label, labelled = word, word[0] == '-' || typeHinted(word) != ""
		}
	}
}

// items searches a comma-separated list of name, namespace/name or kind/name.
// More slashes, or a leading one, make a file path or a URL.
func (s *mentionSearch) items(word, label string, labelled bool) {
	for item := range strings.SplitSeq(strings.TrimRight(word, ")"), ",") {
		qualifier, name, qualified := strings.Cut(item, "/")
		if !qualified {
			qualifier, name = "", item
		}
		switch {
		case !s.wanted(name), qualified && strings.Trim(qualifier, ".~") == "", otherKinds[qualifier]:
		case typeHinted(qualifier) != "":
			if typeHinted(qualifier) == s.typ {
				s.report(name)
			}
		case labelled && s.plausible(label):
			s.report(name)
		}
	}
}

// plausible reports whether a value labelled hint can be of the type sought.
func (s *mentionSearch) plausible(hint string) bool {
	words := splitWords(hint)
	if hinted := typeHinted(hint); hinted != "" {
		// SECRET_NAMESPACE and secretKey describe a Secret without naming it.
		last := words[len(words)-1]
		return hinted == s.typ && last != "namespace" && last != "key"
	}
	// The last noun says what the value is: serviceName, but appConfig.
	for _, word := range slices.Backward(words) {
		if word != "name" && word != "names" && word != "ref" && word != "refs" {
			return !otherThings[word] && !otherThings[strings.TrimSuffix(word, "s")]
		}
	}
	return true
}

// typeHinted returns the type that a field, flag or variable is named after.
func typeHinted(hint string) Type {
	words := splitWords(hint)
	joined := strings.Join(words, "")
	switch {
	case strings.Contains(joined, "configmap"), slices.Contains(words, "cm"):
		return ConfigMap
	case strings.Contains(joined, "secret"):
		return Secret
	}
	return ""
}

// splitWords splits camelCase, SNAKE_CASE and --kebab-case into lower-case words.
func splitWords(text string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range text {
		if !unicode.IsLetter(r) || unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		if unicode.IsLetter(r) {
			spaced.WriteRune(unicode.ToLower(r))
		}
		previous = r
	}
	return strings.Fields(spaced.String())
}

// prometheusMount finds paths into what the Prometheus operator mounts. It
// names each directory after the object, so a new version moves the files.
func (s *mentionSearch) prometheusMount(text string) {
	directory := "/secrets/"
	if s.typ == ConfigMap {
		directory = "/configmaps/"
	}
	for _, name := range s.names {
		for _, root := range []string{"/etc/prometheus", "/etc/alertmanager"} {
			if strings.Contains(text, root+directory+name+"/") {
				s.report(name)
			}
		}
	}
}

// defaultAlertmanagerSecret reports the Secret that the operator looks for when
// the field is left out. Writing the name in that field gets it bound.
func (s *mentionSearch) defaultAlertmanagerSecret(obj *unstructured.Unstructured) {
	spec := obj.Object["spec"]
	configured := stringAt(spec, "configSecret") != "" || asMap(spec)["alertmanagerConfiguration"] != nil
	if name := "alertmanager-" + obj.GetName(); s.typ == Secret && !configured && s.wanted(name) {
		s.found = append(s.found, Mention{Name: name, Path: "spec.configSecret"})
	}
}
