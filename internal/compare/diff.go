// Package compare sets two Clouddrivers' answers about one application side by side.
//
// Each answer is cut down to the facts that Gate, Deck or Orca act on, so order,
// timestamps and unread fields never count. A Secret's values are in no fact. A
// read that fails is reported as failed, and never as equal or as empty.
package compare

import (
	"cmp"
	"maps"
	"slices"
)

// Object names what a fact is about. An account has only its Account.
type Object struct {
	Account   string `json:"account,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

func (o Object) compare(other Object) int {
	return cmp.Or(cmp.Compare(o.Account, other.Account), cmp.Compare(o.Namespace, other.Namespace),
		cmp.Compare(o.Name, other.Name))
}

// fields hold one object's facts as text. An absent field is an empty one.
type fields map[string]string

// facts are what matters of one answer.
type facts map[Object]fields

// Difference is one fact on which the two disagree.
type Difference struct {
	// Read names the kind of answer, such as "server groups".
	Read string `json:"read"`
	Object
	// Field is "exists" for an object that only one of them has.
	Field  string `json:"field"`
	Ours   string `json:"ours"`
	Theirs string `json:"theirs"`
}

// keysOf returns the keys that either map has, each once.
func keysOf[K comparable, V any](a, b map[K]V, order func(K, K) int) []K {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.SortFunc(keys, order)
	return slices.Compact(keys)
}

func diff(read string, ours, theirs facts) (differences []Difference) {
	for _, object := range keysOf(ours, theirs, Object.compare) {
		our, weHave := ours[object]
		their, theyHave := theirs[object]
		if weHave != theyHave {
			differences = append(differences, Difference{read, object, "exists", yesOrNo(weHave), yesOrNo(theyHave)})
			continue
		}
		for _, field := range keysOf(our, their, cmp.Compare) {
			if our[field] != their[field] {
				differences = append(differences, Difference{read, object, field, our[field], their[field]})
			}
		}
	}
	return differences
}

func yesOrNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}
