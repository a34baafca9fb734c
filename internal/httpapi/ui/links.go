package ui

import (
	"maps"
	"net/url"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// address leaves out the parameters that are empty.
func address(path string, query url.Values) string {
	maps.DeleteFunc(query, func(key string, _ []string) bool { return query.Get(key) == "" })
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

func inAccount(account, path string) string { return "/ui/accounts/" + url.PathEscape(account) + path }

func taskLink(id string) string { return "/ui/tasks/" + url.PathEscape(id) }

func revisionLink(id string) string { return "/ui/revisions/" + url.PathEscape(id) }

func artifactLink(account, namespace, artifactType, name string) string {
	return address(inAccount(account, "/artifacts/"+url.PathEscape(name)),
		url.Values{"namespace": {namespace}, "type": {artifactType}})
}

func objectQuery(o apiv1.Object) url.Values {
	return url.Values{"kind": {o.Kind}, "name": {o.Name}, "in": {o.Namespace}}
}

func statusLink(account string, o apiv1.Object) string {
	return address(inAccount(account, "/workload"), objectQuery(o))
}

func objectTimelineLink(account string, o apiv1.Object) string {
	return address(inAccount(account, "/timeline"), objectQuery(o))
}

func timelineLink(application string) string {
	return address("/ui/timeline", url.Values{"of": {application}})
}

func matrixLink(application, account string) string {
	query := url.Values{"account": {exactly(account)}}
	if application != "" {
		query.Set("application", exactly(application))
	}
	return address("/ui", query)
}

func releasesLink(application string) string {
	return address("/ui/releases", url.Values{"application": {exactly(application)}})
}

// configDiffLink is empty unless the viewer may read both sides, as named keys show.
func configDiffLink(d apiv1.Difference, from, to []apiv1.Value) string {
	if len(d.Keys) == 0 || len(from) != 1 || len(to) != 1 {
		return ""
	}
	return address("/ui/config-diff", url.Values{
		"config": {kindOf(d.Type) + "/" + d.Name},
		"from":   {from[0].Account}, "fromNamespace": {from[0].Namespace}, "fromReference": {from[0].Reference},
		"to": {to[0].Account}, "toNamespace": {to[0].Namespace}, "toReference": {to[0].Reference},
	})
}
