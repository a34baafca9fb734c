package account

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/clouddriver/clouddriver/internal/textfile"
	"github.com/clouddriver/clouddriver/internal/yamlfile"
)

// A file may hold a whole fleet. Contents may come from a caller, and hold one account.
const maxFileValues, maxContentsValues = 2_000_000, 200_000

// ReadKubeconfig reads a file, and makes the paths in it absolute. No error
// quotes a credential.
func ReadKubeconfig(path string) (*clientcmdapi.Config, error) {
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	loaded, err := parseKubeconfig(path, text, maxFileValues)
	if err != nil {
		return nil, err
	}
	for _, cluster := range loaded.Clusters {
		cluster.LocationOfOrigin = path
	}
	for _, user := range loaded.AuthInfos {
		user.LocationOfOrigin = path
	}
	return loaded, clientcmd.ResolveLocalPaths(loaded)
}

// DecodeKubeconfig is ReadKubeconfig for contents that are in no file. Name is for errors.
func DecodeKubeconfig(name string, contents []byte) (*clientcmdapi.Config, error) {
	text, err := textfile.Decode(name, contents)
	if err != nil {
		return nil, err
	}
	return parseKubeconfig(name, text, maxContentsValues)
}

// parseKubeconfig checks the text as any other YAML is checked, and then lets
// client-go say what it means, so that it means what it does to kubectl.
func parseKubeconfig(name string, text []byte, maxValues int) (*clientcmdapi.Config, error) {
	limits := yamlfile.Limits{Values: maxValues, Bytes: len(text) + 4<<20, Estimate: true, Lenient: true}
	tops, err := yamlfile.Parse(name, text, limits)
	if err != nil {
		return nil, err
	}
	loaded, err := clientcmd.Load(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not a kubeconfig: %s", name, causeOf(err, tops, text))
	}
	return loaded, nil
}

// causeOf words client-go's error afresh, since that may quote a token.
func causeOf(err error, tops []*yaml.Node, text []byte) string {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Sprintf("%s has a value of the wrong type; text such as 123 or no needs quotes", wrong.Field)
	}
	if _, ok := errors.AsType[base64.CorruptInputError](err); ok && len(tops) > 0 {
		return cmp.Or(findBadBase64(tops[0]), "a certificate or a key") + " is not base64"
	}
	switch message := err.Error(); {
	case strings.Contains(message, "duplicate name"):
		return "two clusters, users or contexts have the same name"
	case len(tops) > 0 && tops[0].Kind != yaml.MappingNode:
		return "it must be keys and values, such as clusters and contexts, and not a list or one value" + yamlfile.LikelyCause(text)
	case strings.Contains(message, "is registered for version"), strings.Contains(message, "version/kind"),
		strings.Contains(message, "GroupVersion"):
		return "its kind must be Config, and its apiVersion v1"
	}
	return "it holds a key, a number or an escape that kubectl cannot read" + yamlfile.LikelyCause(text)
}

// findBadBase64 names the field and the entry, which client-go does not, or returns "".
func findBadBase64(top *yaml.Node) string {
	for _, field := range []struct{ entry, key string }{
		{"cluster", "certificate-authority-data"}, {"user", "client-certificate-data"}, {"user", "client-key-data"},
	} {
		for _, entry := range child(top, field.entry+"s").Content {
			value := child(child(entry, field.entry), field.key)
			if _, err := base64.StdEncoding.DecodeString(value.Value); err != nil && value.ShortTag() == "!!str" {
				return fmt.Sprintf("the %s of the %s %q, on line %d,", field.key, field.entry, child(entry, "name").Value, value.Line)
			}
		}
	}
	return ""
}

// child returns an empty node for a key that is absent.
func child(y *yaml.Node, key string) *yaml.Node {
	return cmp.Or(yamlfile.Lookup(y, key), &yaml.Node{})
}

// mergeKubeconfigs reads those of the files that exist. As in kubectl, the first
// to give a name or a current context wins.
func mergeKubeconfigs(paths []string) (*clientcmdapi.Config, error) {
	merged := clientcmdapi.NewConfig()
	for _, path := range slices.Backward(paths) {
		loaded, err := ReadKubeconfig(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		maps.Copy(merged.Clusters, loaded.Clusters)
		maps.Copy(merged.AuthInfos, loaded.AuthInfos)
		maps.Copy(merged.Contexts, loaded.Contexts)
		merged.CurrentContext = cmp.Or(loaded.CurrentContext, merged.CurrentContext)
	}
	return merged, nil
}
