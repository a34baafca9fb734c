package health

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	opEqual    = "EQ"
	opNotEqual = "NE"
)

// Check compares one field of an object's status with a value.
type Check struct {
	// FieldPath is dotted, starts below status, and passes through maps only.
	FieldPath string `json:"fieldPath"`
	// ComparedValue is a string, a number or a boolean.
	ComparedValue any `json:"comparedValue"`
	// Operator is EQ or NE, in any case.
	Operator string `json:"operator"`
	// Fatal makes a mismatch a failure and lets an absent field pass. Without
	// it, both are waited out.
	Fatal bool `json:"fatal,omitempty"`
}

// Rule says what to wait for in a kind that would otherwise be stable at once.
type Rule struct {
	// Kind is Kind.group, or Kind for that kind in any group. Case is ignored.
	Kind string `json:"kind"`
	// Conditions waits on observedGeneration, Ready, Reconciling and Stalled.
	Conditions   bool    `json:"conditions"`
	StatusChecks []Check `json:"statusChecks"`
}

// Rules is a checked set of rules. It is immutable and safe for concurrent use.
type Rules struct {
	byKind map[string]Rule
}

// NewRules checks the rules. Those that spell their kind alike add up, and one
// for Kind.group replaces one for the bare Kind.
func NewRules(rules ...Rule) (*Rules, error) {
	r := &Rules{byKind: map[string]Rule{}}
	for i, rule := range rules {
		key := strings.ToLower(rule.Kind)
		if key == "" || strings.ContainsAny(key, "/ ") || strings.Trim(key, ".") != key {
			return nil, fmt.Errorf("stability rule %d: kind must be Kind or Kind.group, not %q", i+1, rule.Kind)
		}
		merged := r.byKind[key]
		merged.Conditions = merged.Conditions || rule.Conditions
		for j, check := range rule.StatusChecks {
			check.Operator = strings.ToUpper(check.Operator)
			if err := check.validate(); err != nil {
				return nil, fmt.Errorf("stability rule for %s: statusChecks[%d]: %w", rule.Kind, j, err)
			}
			check.ComparedValue = plainNumber(check.ComparedValue)
			merged.StatusChecks = append(merged.StatusChecks, check)
		}
		r.byKind[key] = merged
	}
	return r, nil
}

func (c Check) validate() error {
	if slices.Contains(strings.Split(c.FieldPath, "."), "") {
		return fmt.Errorf("fieldPath %q is not a dotted path below status", c.FieldPath)
	}
	if c.Operator != opEqual && c.Operator != opNotEqual {
		return fmt.Errorf("operator %q is not EQ or NE", c.Operator)
	}
	switch c.ComparedValue.(type) {
	case string, bool, int, int64, float64, json.Number:
		return nil
	case nil:
		// No value equals null, so NE asks only that the field be there.
		if c.Operator == opNotEqual || c.Fatal {
			return nil
		}
	}
	return errors.New("comparedValue must be a string, a number or a boolean")
}

// plainNumber turns a json.Number into what an object would hold, and leaves any other value.
func plainNumber(value any) any {
	number, ok := value.(json.Number)
	if !ok {
		return value
	}
	if n, err := number.Int64(); err == nil {
		return n
	}
	if n, err := number.Float64(); err == nil {
		return n
	}
	return number.String()
}

func (r *Rules) ruleFor(gk schema.GroupKind) Rule {
	if r == nil || len(r.byKind) == 0 {
		return Rule{}
	}
	if rule, ok := r.byKind[strings.ToLower(gk.String())]; ok {
		return rule
	}
	return r.byKind[strings.ToLower(gk.Kind)]
}

// ParseCustomKinds reads go-clouddriver's custom kinds file, sorted by kind.
// The file keeps the meaning that it had there: every check is Fatal, and one
// with no path or an unknown operator always passes, so it is left out.
func ParseCustomKinds(data []byte) ([]Rule, error) {
	var kinds map[string]struct {
		StatusChecks []Check `json:"statusChecks"`
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&kinds); err != nil {
		return nil, fmt.Errorf("read custom kinds: %w", err)
	}
	if len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		return nil, errors.New("read custom kinds: there is more after the first JSON value")
	}

	var rules []Rule
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		rule := Rule{Kind: kind}
		for _, check := range kinds[kind].StatusChecks {
			check.Operator, check.Fatal = strings.ToUpper(check.Operator), true
			check.ComparedValue = plainNumber(check.ComparedValue)
			if check.FieldPath != "" && (check.Operator == opEqual || check.Operator == opNotEqual) {
				rule.StatusChecks = append(rule.StatusChecks, check)
			}
		}
		rules = append(rules, rule)
	}
	return rules, nil
}
