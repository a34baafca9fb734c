package config

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// activeProfiles returns the profiles in rising precedence. Only documents
// that no profile gates can name them.
func (f *fileSet) activeProfiles() ([]string, error) {
	b, root := f.binder()
	settings := root.at("spring.profiles")
	active := []string{"test", "local"}
	if k := settings.child("active"); len(k.nodes) > 0 {
		active = read[[]string](b, k)
	}
	var profiles []string
	var add func(names []string)
	add = func(names []string) {
		for _, name := range names {
			if !slices.Contains(profiles, name) {
				profiles = append(profiles, name)
				add(read[[]string](b, settings.child("group").child(name)))
			}
		}
	}
	add(slices.Concat([]string{"composite"}, read[[]string](b, settings.child("include")), active))
	return profiles, errors.Join(b.errs...)
}

// active reports whether a document's conditions hold.
func (f *fileSet) active(document key) (bool, error) {
	var b binder
	if platform := b.text(document.at("spring.config.activate.onCloudPlatform")); platform != "" {
		here := "none"
		if f.env.get("KUBERNETES_SERVICE_HOST") != "" {
			here = "kubernetes"
		}
		if !strings.EqualFold(platform, here) {
			return false, nil
		}
	}
	gate := document.at("spring.config.activate.onProfile")
	if older := document.at("spring.profiles"); len(gate.nodes) == 0 && (older.given() || older.child("0").given()) {
		gate = older
	}
	expressions := read[[]string](&b, gate)
	active := len(expressions) == 0
	for _, expression := range expressions {
		p := profileExpression{tokens: profileToken.FindAllString(expression, maxDepth+1), profiles: f.profiles}
		tooLong := len(p.tokens) > maxDepth
		holds := p.chain()
		if tooLong || p.malformed || len(p.tokens) > 0 {
			b.fail(gate, "%q is not a profile expression such as `a | b` or `a & !(b | c)`", expression)
		}
		active = active || holds && f.profiles != nil
	}
	return active, errors.Join(b.errs...)
}

var profileToken = regexp.MustCompile(`[()&|!]|[^()&|!\s]+`)

type profileExpression struct {
	tokens, profiles []string
	malformed        bool
}

func (p *profileExpression) accept(token string) bool {
	if len(p.tokens) == 0 || p.tokens[0] != token {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

// chain reads terms joined by & or by |. Spring refuses a mix of the two
// without brackets, and here the rest of such a mix is left unread.
func (p *profileExpression) chain() bool {
	holds := p.term()
	if len(p.tokens) > 0 && p.tokens[0] == "&" {
		for p.accept("&") {
			holds = p.term() && holds
		}
		return holds
	}
	for p.accept("|") {
		holds = p.term() || holds
	}
	return holds
}

func (p *profileExpression) term() bool {
	switch {
	case p.accept("!"):
		return !p.term()
	case p.accept("("):
		holds := p.chain()
		if !p.accept(")") {
			p.malformed = true
		}
		return holds
	case len(p.tokens) == 0 || strings.ContainsAny(p.tokens[0], ")&|"):
		p.malformed = true
		return false
	}
	name := p.tokens[0]
	p.tokens = p.tokens[1:]
	return slices.Contains(p.profiles, name)
}
