package refs

import "slices"

// row says that the strings at a path are references.
type row struct {
	typ         Type
	path        path
	namespace   string            // the sibling field that holds the namespace
	when        map[string]Values // what sibling fields must hold
	lists       bool              // the path may end at a list of names
	essential   bool
	boundByJava bool
	protectOnly bool
}

// scope is what the surroundings of a row add to its sites.
type scope struct {
	container   string
	namespace   string
	boundByJava bool // Java looks at this part of this kind
	protectOnly bool
}

// finder collects the sites of one object.
type finder struct {
	walker
	sites []Site
}

func (f *finder) rows(at slot, rows []row, in scope) {
	for i := range rows {
		r := &rows[i]
		match := func(found slot) { f.match(found, r, in) }
		if r.lists {
			f.followEach(at, r.path, match)
		} else {
			f.follow(at, r.path, match)
		}
	}
}

func (f *finder) match(at slot, r *row, in scope) {
	name, _ := at.value.(string)
	if name == "" {
		return
	}
	for sibling, allowed := range r.when {
		if !slices.Contains(allowed, scalar(at.owner[sibling])) {
			return
		}
	}
	site := Site{
		Type:        r.typ,
		Name:        name,
		Container:   in.container,
		BoundByJava: r.boundByJava && in.boundByJava,
		ProtectOnly: r.protectOnly || in.protectOnly,
		slot:        at,
	}
	if r.typ != Image {
		site.Optional, _ = at.owner["optional"].(bool)
		site.Namespace = in.namespace
		if own := stringAt(at.owner, r.namespace); own != "" && r.namespace != "" {
			site.Namespace = own
		}
	}
	site.Essential = r.essential && !site.Optional && !site.ProtectOnly
	f.add(site)
}

// add records a site at the value in hand.
func (f *finder) add(site Site) {
	site.Path, site.Key = f.trail.text(false), f.trail.text(true)
	f.sites = append(f.sites, site)
}
