package request

import "slices"

var (
	commonKeys = []string{"account", "credentials", "moniker", "application", "app", "options", stableKey}
	targetKeys = []string{"manifestName", "location", "criteria", "mode"}
	offerKeys  = []string{"enableArtifactBinding", "requiredArtifacts"}
)

// operationKeys lists what each operation's decoder reads beside commonKeys. The
// rest of a stage's context is never built, however large it is.
var operationKeys = map[string][]string{
	"deployManifest": slices.Concat(offerKeys, []string{
		"optionalArtifacts", "manifests", "manifest", "namespaceOverride", "versioned", "services", "enableTraffic",
		"labelSelectors", "allowNothingSelected", "skipSpecTemplateLabels", "strategy", optionsKey,
	}),
	"runJob":                 slices.Concat(offerKeys, []string{"optionalArtifacts", "manifest", "namespace"}),
	"cleanupArtifacts":       {"manifests"},
	"deleteManifest":         {"manifestName", "location", "kinds", "labelSelectors"},
	"patchManifest":          slices.Concat(targetKeys, offerKeys, []string{"allArtifacts", "patchBody"}),
	"scaleManifest":          slices.Concat(targetKeys, []string{"replicas"}),
	"resizeServerGroup":      {"serverGroupName", "region", "capacity"},
	"undoRolloutManifest":    slices.Concat(targetKeys, []string{"numRevisionsBack", "revision"}),
	"pauseRolloutManifest":   targetKeys,
	"resumeRolloutManifest":  targetKeys,
	"rollingRestartManifest": targetKeys,
	"enableManifest":         slices.Concat(targetKeys, []string{"loadBalancers"}),
	"disableManifest":        slices.Concat(targetKeys, []string{"loadBalancers"}),
	RedeployOperation:        {"revision", "revisions", "only", "namespaceOverride", "keep", optionsKey},
	rebindOperation:          {"manifestName", "location"},
	PruneOperation:           {"namespace", "minAge", "leftovers"},
}

func isRead(operation, key string) bool {
	return slices.Contains(commonKeys, key) || slices.Contains(operationKeys[operation], key) || isDryRunKey(key)
}
