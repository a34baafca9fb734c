package cache

import (
	"strings"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

// index holds the objects of one kind. The zero value is empty.
type index struct {
	byNamespace   groups[string, string]
	byApplication groups[string, *Object]
	byOwner       groups[manifest.Ref, *Object]
	size          int64
}

type groups[G, K comparable] map[G]map[K]*Object

func (g *groups[G, K]) put(group G, key K, o *Object) {
	if *g == nil {
		*g = groups[G, K]{}
	}
	if (*g)[group] == nil {
		(*g)[group] = map[K]*Object{}
	}
	(*g)[group][key] = o
}

func (g groups[G, K]) remove(group G, key K) {
	delete(g[group], key)
	if len(g[group]) == 0 {
		delete(g, group)
	}
}

func (x *index) put(o *Object) {
	x.remove(o.Namespace, o.Name)
	x.size += o.bytes()
	x.byNamespace.put(o.Namespace, o.Name, o)
	x.byApplication.put(strings.ToLower(o.Moniker.App), o, o)
	for _, owner := range o.Owners {
		x.byOwner.put(manifest.Ref{Kind: owner.Kind, Namespace: o.Namespace, Name: owner.Name}, o, o)
	}
}

func (x *index) remove(namespace, name string) {
	o := x.byNamespace[namespace][name]
	if o == nil {
		return
	}
	x.size -= o.bytes()
	x.byNamespace.remove(namespace, name)
	x.byApplication.remove(strings.ToLower(o.Moniker.App), o)
	for _, owner := range o.Owners {
		x.byOwner.remove(manifest.Ref{Kind: owner.Kind, Namespace: namespace, Name: owner.Name}, o)
	}
}
