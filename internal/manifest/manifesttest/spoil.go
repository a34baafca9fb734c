// Package manifesttest helps to test code that reads manifests.
package manifesttest

// Spoil puts values of every wrong type in each place of a decoded manifest in
// turn, and calls check each time. It leaves the manifest as it was.
func Spoil(value any, check func()) {
	try := func(original any, set func(any)) {
		for _, wrong := range []any{
			nil, "", "prefs", true, int64(1), 0.5,
			[]any{nil, []any{}, "prefs"}, map[string]any{}, map[string]any{"name": []any{}},
		} {
			set(wrong)
			check()
		}
		set(original)
		Spoil(original, check)
	}
	switch v := value.(type) {
	case map[string]any:
		for key, child := range v {
			try(child, func(x any) { v[key] = x })
		}
	case []any:
		for i, child := range v {
			try(child, func(x any) { v[i] = x })
		}
	}
}
