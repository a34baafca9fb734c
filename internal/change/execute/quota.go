package execute

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

var quotaRefusal = regexp.MustCompile(`exceeded quota: \S+, requested: (\S+), used: (\S+), limited: (\S+)`)

// fitsQuotaWithout reports whether a message is a quota's refusal that will not
// be repeated once the old object has gone.
func fitsQuotaWithout(old *manifest.Object, message string) bool {
	parts := quotaRefusal.FindStringSubmatch(message)
	if parts == nil {
		return false
	}
	requested, used, limited := amounts(parts[1]), amounts(parts[2]), amounts(parts[3])
	for name, total := range requested {
		total.Add(used[name])
		total.Sub(quotaUse(old, name))
		if total.Cmp(limited[name]) > 0 {
			return false
		}
	}
	return true
}

// amounts reads a list such as "pods=1,limits.cpu=500m".
func amounts(list string) map[string]resource.Quantity {
	all := map[string]resource.Quantity{}
	for pair := range strings.SplitSeq(list, ",") {
		name, amount, _ := strings.Cut(pair, "=")
		all[name] = quantity(amount)
	}
	return all
}

// quantity is zero for what is none.
func quantity(value any) resource.Quantity {
	parsed, _ := resource.ParseQuantity(fmt.Sprint(value))
	return parsed
}

// quotaUse returns how much an object takes of one of a quota's resources. Where
// it is not exact it is too low, so that nothing is deleted on a hope.
func quotaUse(obj *manifest.Object, name string) (use resource.Quantity) {
	spec := manifest.Map(obj.Object, "spec")
	counts := []string{"pods", "services", "secrets", "configmaps", "replicationcontrollers", "resourcequotas"}
	switch {
	case strings.HasPrefix(name, "count/"), strings.HasSuffix(name, "persistentvolumeclaims"), slices.Contains(counts, name),
		name == "services.loadbalancers" && spec["type"] == "LoadBalancer":
		return quantity(1)
	case strings.HasSuffix(name, "requests.storage"):
		return quantity(manifest.Map(spec, "resources", "requests")["storage"])
	case name == "services.nodeports":
		hasNone := func(port map[string]any) bool { return port["nodePort"] == nil }
		return quantity(len(slices.DeleteFunc(manifest.Maps(spec, "ports"), hasNone)))
	}
	side := "requests"
	if strings.HasPrefix(name, "limits.") {
		side = "limits"
	}
	for _, container := range manifest.Maps(spec, "containers") {
		use.Add(quantity(manifest.Map(container, "resources", side)[strings.TrimPrefix(name, side+".")]))
	}
	return use
}
